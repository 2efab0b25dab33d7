//! The math functions, in `f64` for every dtype.

use super::number::two_sum;
use crate::ir::MathFunction;

/// `function` of `x`, and of `y` if it takes two arguments.
pub(super) fn math(function: MathFunction, x: f64, y: f64) -> f64 {
    match function {
        MathFunction::Exp => libm::exp(x),
        MathFunction::Exp2 => libm::exp2(x),
        MathFunction::Expm1 => libm::expm1(x),
        MathFunction::Log => libm::log(x),
        MathFunction::Log2 => libm::log2(x),
        MathFunction::Log10 => libm::log10(x),
        MathFunction::Log1p => libm::log1p(x),
        MathFunction::Power => libm::pow(x, y),
        MathFunction::Sin => libm::sin(x),
        MathFunction::Cos => libm::cos(x),
        MathFunction::Tan => libm::tan(x),
        MathFunction::Arcsin => libm::asin(x),
        MathFunction::Arccos => libm::acos(x),
        MathFunction::Arctan => libm::atan(x),
        MathFunction::Arctan2 => libm::atan2(x, y),
        MathFunction::Sinh => libm::sinh(x),
        MathFunction::Cosh => libm::cosh(x),
        MathFunction::Tanh => libm::tanh(x),
        MathFunction::Arcsinh => libm::asinh(x),
        // `libm` ignores the sign of a large argument.
        MathFunction::Arccosh if x < 1.0 => f64::NAN,
        MathFunction::Arccosh => libm::acosh(x),
        MathFunction::Arctanh => libm::atanh(x),
        MathFunction::Hypot => libm::hypot(x, y),
        MathFunction::Cbrt => libm::cbrt(x),
        MathFunction::Logaddexp => logaddexp(x, y),
        MathFunction::Erf => libm::erf(x),
        MathFunction::Erfc => libm::erfc(x),
        MathFunction::Expit if x < 0.0 => libm::exp(x) / (1.0 + libm::exp(x)),
        MathFunction::Expit => 1.0 / (1.0 + libm::exp(-x)),
    }
}

fn logaddexp(x: f64, y: f64) -> f64 {
    let (lesser, greater) = if x < y { (x, y) } else { (y, x) };
    // `exp` magnifies what rounding takes from the gap, so that is put back.
    let (gap, lost) = two_sum(lesser, -greater);
    if !gap.is_finite() {
        return if x.is_nan() || y.is_nan() { f64::NAN } else { greater + 0.0 };
    }
    let ratio = libm::exp(gap);
    greater + libm::log1p(ratio + ratio * lost)
}
