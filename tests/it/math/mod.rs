//! The math functions: their bounds, their special values, and the loops that run them.

mod accuracy;
mod bounds;
mod loops;
mod special;

use accuracy::FORMATS;
use numfuse::{Array, DType, Options, Report, Value, verify};

use crate::support;

fn names() -> impl Iterator<Item = &'static str> {
    verify::math_bounds(DType::Float64).map(|(name, _)| name)
}

/// The one result of `text` on `columns`, and which code computed it.
fn run(text: &str, columns: &[Array], options: &Options) -> (Array, Report) {
    let inputs: Vec<Value<'_>> = columns.iter().map(Value::from).collect();
    let (mut results, report) = support::run(text, &inputs, options).unwrap();
    assert_eq!(report.interpreted, 0);
    (results.remove(0), report)
}

/// `count`, or fewer under emulation.
fn scaled(count: usize) -> usize {
    if support::EMULATED { count / 16 } else { count }
}
