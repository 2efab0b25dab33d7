//! NumPy 2's promotion rules, with `bfloat16` as ml_dtypes has it.

use super::InputType;
use crate::choice::Casting;
use crate::dtype::{DType, Kind};

/// Each dtype comes before all those that it converts to safely.
const LADDER: [DType; 15] = {
    use DType::*;
    [
        Bool, Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64, Float16, BFloat16, Float32,
        Float64, Complex64, Complex128,
    ]
};

/// Whether every value of `from` is a value of `to`.
pub(super) fn is_lossless(from: DType, to: DType) -> bool {
    match (from.kind(), to.kind()) {
        _ if from == to => true,
        (Kind::Bool, _) => true,
        (_, Kind::Complex) => is_lossless(from.real(), to.real()),
        (Kind::Complex, _) => false,
        (Kind::Signed, Kind::Unsigned) | (Kind::Float, Kind::Signed | Kind::Unsigned) => false,
        _ => from.size() < to.size(),
    }
}

/// Whether NumPy calls the conversion safe, as it does those of any integer to `float64`.
fn is_safe(from: DType, to: DType) -> bool {
    is_lossless(from, to) || from.is_integer() && to.real() == DType::Float64
}

/// Whether a result of type `from` may be stored into an output of type `to`.
pub(super) fn can_store(from: DType, to: DType, casting: Casting) -> bool {
    match casting {
        Casting::No | Casting::Equiv => from == to,
        Casting::Safe => is_safe(from, to),
        Casting::SameKind => {
            is_safe(from, to) || to.is_complex() || to.is_float() && !from.is_complex()
        }
        Casting::Unsafe => true,
    }
}

/// The dtype that operands of these types meet in.
pub(super) fn common(types: &[InputType]) -> DType {
    let strong = first_safe(types, |_| true);
    if types.contains(&InputType::Complex) && !strong.is_complex() {
        if strong.is_float() { strong.complex() } else { DType::Complex128 }
    } else if types.contains(&InputType::Float) && !strong.is_inexact() {
        DType::Float64
    } else if types.contains(&InputType::Int) && strong == DType::Bool {
        DType::Int64
    } else {
        strong
    }
}

/// The dtype that operands of these types meet in, for a function that is defined on floats.
pub(super) fn common_float(types: &[InputType]) -> DType {
    if types.iter().all(|operand| matches!(operand, InputType::Array(_))) {
        first_safe(types, DType::is_inexact)
    } else {
        first_safe(&[InputType::Array(common(types))], DType::is_inexact)
    }
}

/// The first `allowed` dtype that every array among `types` converts to safely.
fn first_safe(types: &[InputType], allowed: impl Fn(DType) -> bool) -> DType {
    let fits = |to| {
        types.iter().all(|&from| !matches!(from, InputType::Array(from) if !is_safe(from, to)))
    };
    LADDER.into_iter().find(|&to| allowed(to) && fits(to)).unwrap_or(DType::Float64)
}
