//! The math functions.

use super::Float;
use crate::ir::MathFunction;

/// `function` of `operands`, in their own precision.
pub(super) fn apply<'b>(_function: MathFunction, _operands: &[Float<'b>]) -> Float<'b> {
    todo!()
}
