//! One AVX2 or AVX-512 loop for the dense part of a kernel.
//!
//! There is no arithmetic here, only a choice of instructions and of registers:
//!
//! | Stage | Files | Gives |
//! |---|---|---|
//! | Selection | `table`, `select`, `access`, `mask`, `logic`, `shuffle` | A `Machine`: instructions on numbered values |
//! | Allocation | `pin`, `allocate` | The same instructions on registers and memory |
//! | Encoding | `frame`, `encode` | The loops around them, as bytes |
//!
//! Each stage takes linear time.

mod access;
mod allocate;
mod encode;
mod frame;
mod logic;
mod machine;
mod mask;
mod pin;
mod select;
mod shuffle;
mod table;
#[cfg(test)]
mod tests;

use std::fmt::{self, Write};

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

use super::vector_loop::VectorLoop;
use crate::choice::Isa;
use crate::lanes::Target;
use frame::Frame;

/// Which primitives have instructions at this level.
pub(super) fn target(isa: Isa) -> Target {
    match isa {
        Isa::Avx512 => {
            |primitive, from, to| table::recipe(primitive, from, to, Isa::Avx512).is_some()
        }
        _ => |primitive, from, to| table::recipe(primitive, from, to, Isa::Avx2).is_some(),
    }
}

/// How a loop treats the caches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Tuning {
    /// Dense stores of 16 bytes or more bypass the caches. The first column of every row of
    /// those streams must then be aligned to 64 bytes, and the caller must fence.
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
    /// One line for each instruction, in Intel's syntax, after its offset.
    pub fn disassemble(&self) -> String {
        let mut formatter = IntelFormatter::new();
        let options = formatter.options_mut();
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_uppercase_hex(false);
        options.set_branch_leading_zeros(false);
        options.set_space_after_operand_separator(true);
        options.set_use_pseudo_ops(true);

        let mut text = String::new();
        for instruction in Decoder::new(64, &self.bytes[..self.code_length], DecoderOptions::NONE) {
            _ = write!(text, "{:#6x}  ", instruction.ip());
            formatter.format(&instruction, &mut text);
            text.push('\n');
        }
        text
    }
}

/// Translates a loop that is laid out on the registers of `isa`: 32 bytes for AVX2, and 64 for
/// AVX-512.
pub(super) fn assemble(
    body: &VectorLoop,
    isa: Isa,
    tuning: Tuning,
) -> Result<Assembly, Unsupported> {
    if isa < Isa::Avx2 {
        return Err(Unsupported(format!("{isa} has no wide registers")));
    }
    let frame = Frame::new(body);
    let machine = select::select(body, &frame, isa, tuning)?;
    let allocation = allocate::allocate(&machine, &frame);
    frame.surround(&allocation)?.finish(&machine.pool)
}
