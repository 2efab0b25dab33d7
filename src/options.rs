//! What a caller can choose about an evaluation.

use std::fmt;
use std::str::FromStr;

use crate::cancel::Cancel;
use crate::error::{Error, ErrorKind};
use crate::ir::Definitions;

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

/// Bounds on an expression and its evaluation. Past one, the error is
/// [`ErrorKind::Limit`].
///
/// ```
/// let mut options = numfuse::Options::default();
/// options.limits.nesting = 2;
/// assert!(numfuse::Expression::with_options("((((x))))", options).is_err());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of source text.
    pub source_bytes: usize,
    /// Levels of nesting. A chain such as `a + b + c` is not nesting.
    pub nesting: usize,
    /// Nodes of the expression.
    pub nodes: usize,
    /// Variables.
    pub inputs: usize,
    /// Dimensions of any value. More than 64 are never accepted.
    pub dimensions: usize,
    /// Bits of a weak integer.
    pub integer_bits: u64,
    /// Bytes that one call allocates for results and scratch arrays.
    pub allocated_bytes: usize,
    /// Elements that one call visits, summed over its passes.
    pub visited_elements: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            source_bytes: 1 << 20,
            nesting: 500,
            nodes: 100_000,
            inputs: 1024,
            dimensions: 64,
            integer_bits: 4096,
            allocated_bytes: usize::MAX,
            visited_elements: u64::MAX,
        }
    }
}

impl Limits {
    /// Refuses a call that would allocate too many `bytes` or visit too many `elements`.
    pub(crate) fn check_call(&self, bytes: u128, elements: u128) -> Result<(), Error> {
        let demands = [
            ("allocate", "bytes", bytes, self.allocated_bytes as u128),
            ("visit", "elements", elements, self.visited_elements.into()),
        ];
        // The greatest value, which is the default, stands for no limit.
        let mut limited = demands.into_iter().filter(|&(.., limit)| limit < u64::MAX.into());
        let Some((verb, unit, amount, limit)) = limited.find(|&(.., amount, limit)| amount > limit)
        else {
            return Ok(());
        };
        let message = format!("the call would {verb} {amount} {unit}, and the limit is {limit}");
        Err(Error::new(ErrorKind::Limit, message))
    }
}

/// Declares an enum that users spell out in flags, arguments and the environment.
macro_rules! choice {
    ($(#[$meta:meta])* $choice:ident, $what:literal {
        $($(#[$variant_meta:meta])* $variant:ident = $name:literal,)*
    }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        $(#[$meta])*
        pub enum $choice {
            $($(#[$variant_meta])* $variant,)*
        }

        impl $choice {
            /// Every choice, in order.
            pub const ALL: &[$choice] = &[$($choice::$variant),*];

            /// The spelling that [`FromStr`] accepts.
            pub const fn name(self) -> &'static str {
                match self { $($choice::$variant => $name),* }
            }
        }

        impl FromStr for $choice {
            type Err = Error;

            fn from_str(name: &str) -> Result<$choice, Error> {
                $choice::ALL.iter().copied().find(|choice| choice.name() == name).ok_or_else(|| {
                    let known = [$($name),*].join(", ");
                    let message = format!("unknown {} '{name}': expected one of {known}", $what);
                    Error::new(ErrorKind::Value, message)
                })
            }
        }

        impl fmt::Display for $choice {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

choice! {
    /// What runs an expression.
    #[derive(Default)]
    Backend, "backend" {
        /// The fastest code that can run here, which is the interpreter if nothing else can.
        #[default]
        Auto = "auto",
        /// Cranelift's 128-bit loops alone, with no wide loop.
        Cranelift = "cranelift",
        /// The reference interpreter.
        Interpreter = "interpreter",
    }
}

choice! {
    /// A level of the x86_64 instruction set.
    Isa, "instruction set" {
        /// 128-bit vectors, with no AVX and no FMA.
        Sse42 = "sse4.2",
        /// 256-bit vectors, with FMA and F16C.
        Avx2 = "avx2",
        /// 512-bit vectors: AVX-512 F, BW, DQ and VL.
        Avx512 = "avx512",
    }
}

choice! {
    /// Which conversions of a result into an output of another dtype are allowed.
    #[derive(Default)]
    Casting, "casting rule" {
        /// None, and the output has the native byte order.
        No = "no",
        /// A change of byte order only.
        Equiv = "equiv",
        /// Those that NumPy calls safe.
        Safe = "safe",
        /// Safe ones, any real type into a float, and any type into a complex one.
        #[default]
        SameKind = "same_kind",
        /// Any.
        Unsafe = "unsafe",
    }
}

choice! {
    /// Whose rules say which dtype a result has.
    #[derive(Default)]
    Dialect, "dialect" {
        /// NumPy 2's.
        #[default]
        NumPy = "numpy",
        /// numexpr 2.14's, where small integers widen to `int32`.
        Numexpr = "numexpr",
    }
}

choice! {
    /// A stage of compilation that [`explain`](crate::Expression::explain) can print.
    Stage, "stage" {
        /// The typed graph.
        Types = "types",
        /// The kernels, what each reads and writes, and the loops that run it.
        Plan = "plan",
        /// Each kernel's lane program.
        Lanes = "lanes",
        /// Cranelift's IR.
        Clif = "clif",
        /// Machine code.
        Asm = "asm",
    }
}
