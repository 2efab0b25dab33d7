//! Compiled code against the interpreter, on given inputs or on random programs.
//!
//! ```
//! use numfuse::{DType, Expression, verify};
//!
//! let expression = Expression::new("exp(a) // 3")?;
//! let a = verify::random_array(DType::Float32, &[1000], 1)?;
//! let summary = verify::check(&expression, &[(&a).into()])?;
//! assert!(summary.elements >= 2000);
//! # Ok::<(), numfuse::Error>(())
//! ```

mod bounds;
mod case;
mod check;
mod generate;
mod probe;
mod program;
mod sample;
mod shrink;
mod tolerance;
mod values;

pub use bounds::math_bounds;
pub use case::{Case, Failure, check_random, compiled_backends};
pub use check::{Summary, check};
pub use sample::Sample;
pub use values::{ordinary_array, random_array};
