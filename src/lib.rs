//! Array expressions with NumPy's answers, compiled at run time into fused SIMD loops.
//!
//! Give it text such as `b * exp(-0.5*a*a)` and your own slices. It types the text as NumPy would,
//! and generates one loop for this CPU that makes no temporary arrays. The language has
//! broadcasting, slices, reductions, statements and derivatives.
//!
//! ```
//! let expression = numfuse::Expression::new("a*b + k")?;
//! let y = expression.eval(&[(&[1.0f32, 2.0]).into(), (&[10i8, 20]).into(), 0.5.into()])?;
//! assert_eq!(y.as_slice::<f32>()?, [10.5, 40.5]);
//! # Ok::<(), numfuse::Error>(())
//! ```
//!
//! Each variable takes a [`Value`], in order of first use. An array keeps its [`DType`], and a
//! plain number is *weak*: as in NumPy, it takes the dtype of the array that it meets.
//!
//! # Ways to run
//!
//! Everything starts from an [`Expression`], which is `Send + Sync` and cheap to clone.
//!
//! | To | Use |
//! |---|---|
//! | Get new arrays | [`Expression::eval`], [`Expression::eval_all`] |
//! | Write into your own memory | [`Expression::eval_into`] |
//! | Run in a hot loop, with no lookup or allocation | [`Expression::bind`] |
//! | Compute single numbers, in registers | [`Expression::scalar_function`] |
//! | Follow the progress of a long run | [`Expression::prepare`] |
//! | Learn result dtypes and shapes before there is data | [`Expression::check`] |
//! | See the plan or the machine code | [`Expression::explain`] |
//!
//! # Your users' formulas
//!
//! An expression can only read its inputs, call the functions that you define, and write its
//! results. [`Options`] hold the [`Definitions`], the [`Limits`], the thread count and a [`Cancel`]
//! switch. They belong to each expression, so two parts of a program need not agree on them.
//!
//! ```
//! use numfuse::{ErrorKind, Expression, Options};
//!
//! let mut options = Options::default();
//! options.definitions.function("lerp", &["a", "b", "t"], "a + (b - a)*t")?;
//! options.limits.allocated_bytes = 1 << 20;
//!
//! let formula = Expression::with_options("lerp(10, 20, t*t)", options.clone())?;
//! let ease = formula.scalar_function::<fn(f64) -> f64>(&["t"])?;
//! assert_eq!(ease.call(0.5)?, 12.5);
//!
//! let greedy = Expression::with_options("x[:, None] * x", options)?;
//! assert_eq!(greedy.eval(&[(&[1.0; 1000]).into()]).unwrap_err().kind(), ErrorKind::Limit);
//! # Ok::<(), numfuse::Error>(())
//! ```
//!
//! An [`Error`] prints the text with the fault underlined, so it can go straight to the user.
//!
//! # Platforms and features
//!
//! Code is generated for x86_64 and aarch64. Where the CPU is too old or the process is denied
//! executable memory, an interpreter runs instead, and [`features`] says so.
//!
//! The Cargo feature `ndarray` adds conversions from and to that crate's arrays, and `cli` builds
//! the `numfuse` command.

mod array;
pub mod bench;
mod bound;
mod call;
mod cancel;
mod check;
mod choice;
mod codegen;
mod dtype;
mod error;
mod expression;
mod float_mode;
mod fork;
mod interp;
mod ir;
mod lanes;
mod limits;
mod options;
mod plan;
mod runtime;
mod scalar;
mod shortcut;
mod syntax;
mod value;
pub mod verify;

/// Runs the examples of the guide as tests.
#[cfg(all(doctest, feature = "ndarray"))]
#[doc = include_str!("../docs/rust.md")]
struct Guide;

pub use array::{Array, ArrayView, ArrayViewMut, Layout, pool_limit, set_pool_limit};
pub use bound::Bound;
pub use call::Call;
pub use cancel::{Cancel, Monitor};
pub use check::{Checked, Declared};
pub use choice::{Backend, Casting, Dialect, Isa, Stage};
pub use dtype::{DType, Element, Kind};
pub use error::{Error, ErrorKind, Result};
pub use expression::Expression;
pub use half::{bf16, f16};
pub use ir::Definitions;
pub use limits::Limits;
pub use num_bigint::BigInt;
pub use num_complex::Complex;
pub use options::Options;
pub use runtime::{Features, Report, features, num_threads, set_num_threads};
pub use scalar::{Number, Prototype, ScalarFunction};
pub use shortcut::Shortcut;
pub use value::{Scalar, Value};
