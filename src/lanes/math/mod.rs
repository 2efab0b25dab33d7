//! The math functions.

use super::Float;
use crate::dtype::DType;
use crate::ir::MathFunction;

/// `function` of `operands`, in their own precision.
pub(super) fn apply<'b>(_function: MathFunction, _operands: &[Float<'b>]) -> Float<'b> {
    todo!()
}

/// The most floats of `dtype` that lie between a result of `function` and the correctly rounded
/// one. For `logaddexp`, which can cancel, the unit is the spacing of floats at the largest of
/// the result, the greater operand and their difference.
pub(crate) fn bound(function: MathFunction, dtype: DType) -> u32 {
    use MathFunction::*;
    match (function, dtype) {
        (Tanh | Cbrt | Erf | Erfc | Expit | Logaddexp, DType::Float64) | (_, DType::Float32) => 2,
        _ => 1,
    }
}
