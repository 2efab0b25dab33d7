//! The settings that users spell out by name.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, ErrorKind};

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
