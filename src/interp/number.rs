//! Between the bits of an element and the number that they stand for.

use half::{bf16, f16};

use crate::dtype::{DType, Kind};
use crate::ir::Overflow;

/// The value of an integer or a `bool`.
pub(crate) fn integer(bits: u64, dtype: DType) -> i128 {
    let negative = dtype.kind() == Kind::Signed && bits >> (dtype.bits() - 1) == 1;
    i128::from(bits) - (i128::from(negative) << dtype.bits())
}

/// The low bits of `value`.
pub(crate) fn wrap(value: i128, dtype: DType) -> u64 {
    value as u64 & (u64::MAX >> (64 - dtype.bits()))
}

/// The value of a float, exactly.
pub(crate) fn float(bits: u64, dtype: DType) -> f64 {
    match dtype {
        DType::Float16 => f16::from_bits(bits as u16).to_f32().into(),
        DType::BFloat16 => bf16::from_bits(bits as u16).to_f32().into(),
        DType::Float32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The float nearest to `value`.
pub(crate) fn round(value: f64, dtype: DType) -> u64 {
    // `half` rounds an `f64` twice. An inexact `f32` with its last bit set cannot pass for a tie.
    let odd = || {
        let near = value as f32;
        match value - f64::from(near) {
            error if error > 0.0 && near.to_bits() & 1 == 0 => near.next_up(),
            error if error < 0.0 && near.to_bits() & 1 == 0 => near.next_down(),
            _ => near,
        }
    };
    match dtype {
        DType::Float16 => f16::from_f32(odd()).to_bits().into(),
        DType::BFloat16 => bf16::from_f32(odd()).to_bits().into(),
        DType::Float32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// The float nearest to `near + error`, where `near` is the `f64` nearest to it.
pub(super) fn round_sum(near: f64, error: f64, dtype: DType) -> u64 {
    let to_odd = dtype != DType::Float64 && near.to_bits() & 1 == 0;
    match error {
        error if error > 0.0 && to_odd => round(near.next_up(), dtype),
        error if error < 0.0 && to_odd => round(near.next_down(), dtype),
        _ => round(near, dtype),
    }
}

/// The rounded sum, and what the rounding lost. That is NaN if the sum is not finite.
pub(super) fn two_sum(x: f64, y: f64) -> (f64, f64) {
    let (large, small) = if x.abs() >= y.abs() { (x, y) } else { (y, x) };
    let sum = large + small;
    (sum, if sum.is_finite() { small - (sum - large) } else { f64::NAN })
}

/// Converts an element. `None` if it does not fit and `overflow` makes that an error.
pub(crate) fn cast(bits: u64, from: DType, to: DType, overflow: Overflow) -> Option<u64> {
    let whole = if from.is_float() {
        let value = float(bits, from);
        match (to.kind(), overflow) {
            (Kind::Float, _) => return Some(round(value, to)),
            (Kind::Bool, _) => return Some((value != 0.0).into()),
            (_, Overflow::Error) if value.is_nan() => return None,
            // `as` truncates, saturates, and turns NaN into 0.
            (_, Overflow::Wrap) => libm::fmod(value, (1u128 << 64) as f64) as i128,
            _ => value as i128,
        }
    } else {
        integer(bits, from)
    };
    match (to.kind(), overflow) {
        (Kind::Float, _) => {
            let near = whole as f64;
            Some(round_sum(near, (whole - near as i128) as f64, to))
        }
        (Kind::Bool, _) => Some((whole != 0).into()),
        (_, Overflow::Wrap) => Some(wrap(whole, to)),
        (_, Overflow::Saturate) => {
            Some(wrap(whole.clamp(*to.range().start(), *to.range().end()), to))
        }
        (_, Overflow::Error) => to.range().contains(&whole).then(|| wrap(whole, to)),
    }
}
