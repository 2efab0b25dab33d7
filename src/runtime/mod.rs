//! Runs kernels.

use crate::array::Array;
use crate::error::Result;
use crate::ir::{Graph, Scalars, Shapes};
use crate::options::{Isa, Options};
use crate::value::Value;

/// How many elements each kind of code computed, summed over a call's passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// By a 256-bit or 512-bit loop.
    pub wide: u64,
    /// By a 128-bit Cranelift loop.
    pub cranelift: u64,
    /// One at a time, at the end of a row or in a very short one.
    pub single: u64,
    /// By the slower loop for blocks that hold a rare lane, such as a huge angle.
    pub rare: u64,
    /// By the interpreter.
    pub interpreted: u64,
}

/// Compiles and runs a graph once, into new arrays.
pub(crate) fn evaluate(
    _graph: &Graph,
    _shapes: &Shapes,
    _inputs: &[Value<'_>],
    _scalars: &Scalars,
    _options: &Options,
) -> Result<(Vec<Array>, Report)> {
    todo!()
}

/// The most threads that an evaluation uses.
pub fn num_threads() -> usize {
    todo!()
}

/// Sets [`num_threads`] for the whole process.
pub fn set_num_threads(_threads: usize) {
    todo!()
}

/// What this machine offers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Features {
    /// `x86_64` or `aarch64`.
    pub architecture: &'static str,
    /// The x86_64 level in use, after `NUMFUSE_ISA`.
    pub isa: Option<Isa>,
    /// The width of the widest loop.
    pub vector_bits: usize,
    /// Whether the CPU has a fused multiply-add. Without one, math gives the same bits slowly.
    pub fma: bool,
    /// Which loop runs dense data, and why if it is not a wide one.
    pub fastest_loop: String,
}

/// Detects the [`Features`], once. An error if `NUMFUSE_ISA` is not a level.
pub fn features() -> Result<Features> {
    todo!()
}
