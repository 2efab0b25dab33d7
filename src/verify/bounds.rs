//! The stated accuracy of the math functions.

use crate::dtype::DType;
use crate::ir::FUNCTIONS;
use crate::lanes::math_bound;

/// The name of each math function, with the most steps between a result of the float type `dtype`
/// and the correctly rounded one.
///
/// ```
/// use numfuse::{DType, verify};
///
/// assert!(verify::math_bounds(DType::Float64).any(|bound| bound == ("exp", 1)));
/// ```
pub fn math_bounds(dtype: DType) -> impl Iterator<Item = (&'static str, u32)> {
    FUNCTIONS.iter().filter_map(move |row| Some((row.name, math_bound(row.math()?, dtype))))
}
