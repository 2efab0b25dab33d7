//! A JIT-compiled array expression engine.

mod array;
pub mod bench;
mod bound;
mod call;
mod cancel;
mod check;
mod codegen;
mod dtype;
mod error;
mod expression;
mod fork;
mod interp;
mod ir;
mod lanes;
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
pub use cancel::Cancel;
pub use check::{Checked, Declared};
pub use dtype::{DType, Element, Kind};
pub use error::{Error, ErrorKind, Result};
pub use expression::Expression;
pub use half::{bf16, f16};
pub use ir::Definitions;
pub use num_bigint::BigInt;
pub use num_complex::Complex;
pub use options::{Backend, Casting, Dialect, Isa, Limits, Options, Stage};
pub use runtime::{Features, Monitor, Report, features, num_threads, set_num_threads};
pub use scalar::{Number, Prototype, ScalarFunction};
pub use shortcut::Shortcut;
pub use value::{Scalar, Value};
