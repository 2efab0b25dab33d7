//! One AVX2 or AVX-512 loop for the dense part of a kernel.

use std::fmt;

use super::vector_loop::VectorLoop;
use crate::lanes::Target;
use crate::options::Isa;

/// Which primitives have instructions at this level.
pub(super) fn target(_isa: Isa) -> Target {
    |_, _, _| true
}

/// How a loop treats the caches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Tuning {
    /// Dense stores of 16 bytes or more bypass the caches. The first column of every row of
    /// those streams must then be aligned to 64 bytes.
    pub streaming: bool,
    /// How many bytes ahead each dense load is prefetched.
    pub prefetch: Option<usize>,
}

/// Why a loop cannot be wide.
#[derive(Clone, Debug)]
pub(super) struct Unsupported(String);

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// An [`Entry`](super::vector_loop::Entry) and its constants, to be placed at a multiple of 64.
pub(super) struct Assembly {
    pub bytes: Vec<u8>,
    pub code_length: usize,
}

impl Assembly {
    pub fn disassemble(&self) -> String {
        String::new()
    }
}

pub(super) fn assemble(
    _body: &VectorLoop,
    _isa: Isa,
    _tuning: Tuning,
) -> Result<Assembly, Unsupported> {
    Err(Unsupported("it has no instructions yet".into()))
}
