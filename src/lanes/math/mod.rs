//! The math functions, as formulas over lanes.
//!
//! They use no tables and no branches, so every lane takes the same steps, NaN and infinity
//! included. Only huge angles and subnormal operands of logarithms and roots are rare lanes.
//!
//! A [`Bound`] counts from the correctly rounded result. Rounding is monotonic, so a function
//! keeps a bound of `n` if the error before its last rounding is under `n` ULP. Most therefore end
//! by adding a small, roughly known tail to a head that is exact or nearly so.

mod arcsin;
mod arctan;
#[rustfmt::skip]
mod coefficients;
mod erf;
mod exp;
mod huge_angle;
mod hyperbolic;
mod integer_power;
mod inverse_hyperbolic;
mod log;
mod logistic;
mod power;
mod roots;
pub(super) mod toolkit;
mod trig;

use super::{Float, Handle};
use crate::dtype::DType;
use crate::ir::MathFunction;

/// Something that differs between `f32` and `f64` lanes.
#[derive(Clone, Copy)]
struct ByWidth<T> {
    single: T,
    double: T,
}

impl<T> ByWidth<T> {
    fn of(self, lanes: Float<'_>) -> T {
        lanes.pick(self.single, self.double)
    }
}

/// The most steps between a result and the correctly rounded one, over the whole domain.
type Bound = ByWidth<u32>;

/// How a function is computed, and how well.
enum Definition {
    Unary(for<'b> fn(Float<'b>) -> Float<'b>, Bound),
    Binary(for<'b> fn(Float<'b>, Float<'b>) -> Float<'b>, Bound),
}

fn definition(function: MathFunction) -> Definition {
    match function {
        MathFunction::Exp => exp::EXP,
        MathFunction::Exp2 => exp::EXP2,
        MathFunction::Expm1 => exp::EXPM1,
        MathFunction::Log => log::LOG,
        MathFunction::Log2 => log::LOG2,
        MathFunction::Log10 => log::LOG10,
        MathFunction::Log1p => log::LOG1P,
        MathFunction::Power => power::POWER,
        MathFunction::Sin => trig::SIN,
        MathFunction::Cos => trig::COS,
        MathFunction::Tan => trig::TAN,
        MathFunction::Arcsin => arcsin::ARCSIN,
        MathFunction::Arccos => arcsin::ARCCOS,
        MathFunction::Arctan => arctan::ARCTAN,
        MathFunction::Arctan2 => arctan::ARCTAN2,
        MathFunction::Sinh => hyperbolic::SINH,
        MathFunction::Cosh => hyperbolic::COSH,
        MathFunction::Tanh => hyperbolic::TANH,
        MathFunction::Arcsinh => inverse_hyperbolic::ARCSINH,
        MathFunction::Arccosh => inverse_hyperbolic::ARCCOSH,
        MathFunction::Arctanh => inverse_hyperbolic::ARCTANH,
        MathFunction::Hypot => roots::HYPOT,
        MathFunction::Cbrt => roots::CBRT,
        MathFunction::Logaddexp => logistic::LOGADDEXP,
        MathFunction::Erf => erf::ERF,
        MathFunction::Erfc => erf::ERFC,
        MathFunction::Expit => logistic::EXPIT,
    }
}

/// `function` of `operands`, in their own precision.
pub(super) fn apply<'b>(function: MathFunction, operands: &[Float<'b>]) -> Float<'b> {
    debug_assert!(operands.iter().all(|operand| operand.width() == operands[0].width()));
    match definition(function) {
        Definition::Unary(formula, _) => formula(operands[0]),
        Definition::Binary(formula, _) => formula(operands[0], operands[1]),
    }
}

/// The most steps between a result of `function` in `dtype` and the correctly rounded one. For
/// `logaddexp`, which can cancel, a step is the spacing of floats at the largest of the result,
/// the greater operand and their difference.
pub(crate) fn bound(function: MathFunction, dtype: DType) -> u32 {
    let (Definition::Unary(_, bound) | Definition::Binary(_, bound)) = definition(function);
    match dtype {
        DType::Float64 => bound.double,
        DType::Float32 => bound.single,
        // A half is a rounded `f32` result, whose own error is far below a half's spacing.
        _ => 1,
    }
}
