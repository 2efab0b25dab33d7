//! What a caller can choose about an evaluation.

use crate::cancel::Cancel;
use crate::choice::{Backend, Casting, Dialect, Isa};
use crate::ir::Definitions;
use crate::limits::Limits;
use crate::runtime::Resources;

/// How an [`Expression`](crate::Expression) is compiled and run.
///
/// ```
/// let mut options = numfuse::Options::default();
/// options.backend = numfuse::Backend::Interpreter;
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// What runs the expression.
    pub backend: Backend,
    /// Caps the x86_64 instruction set, below the CPU's own and `NUMFUSE_ISA`.
    pub isa: Option<Isa>,
    /// The most threads to use, in place of [`num_threads`](crate::num_threads). With one,
    /// no thread is started.
    pub threads: Option<usize>,
    /// Stops runs, from any thread.
    pub cancel: Option<Cancel>,
    /// Which conversions of a result into a given output are allowed.
    pub casting: Casting,
    /// Whose typing rules apply.
    pub dialect: Dialect,
    /// The host's own constants and functions.
    pub definitions: Definitions,
    /// How large an input may be.
    pub limits: Limits,
    /// Turn this off to measure what fusion gains: each operation then has a loop and a
    /// temporary array of its own.
    pub fuse: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            backend: Backend::default(),
            isa: None,
            threads: None,
            cancel: None,
            casting: Casting::default(),
            dialect: Dialect::default(),
            definitions: Definitions::default(),
            limits: Limits::default(),
            fuse: true,
        }
    }
}

impl Options {
    pub(crate) fn resources(&self) -> Resources {
        Resources { backend: self.backend, isa: self.isa, threads: self.threads }
    }
}
