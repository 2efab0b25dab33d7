//! Between weak scalars and the bits of an element.

use std::cmp::Ordering;

use half::{bf16, f16};

use super::weak;
use crate::dtype::{DType, Kind};
use crate::error::{Error, ErrorKind, Result};
use crate::value::Scalar;

/// The zero-extended bits of `value` as a `dtype`, or an error if an integer type cannot hold it.
#[inline]
pub(super) fn encode(value: &Scalar, dtype: DType) -> Result<u64> {
    Ok(match dtype {
        DType::Float64 => weak::to_float(value)?.to_bits(),
        // NumPy takes an integer through `float64` on its way here.
        DType::Float32 => (weak::to_float(value)? as f32).to_bits().into(),
        DType::Float16 => f16::from_f32(round_to_odd(value)?).to_bits().into(),
        DType::BFloat16 => bf16::from_f32(round_to_odd(value)?).to_bits().into(),
        DType::Bool => weak::truth(value).into(),
        _ if matches!(value, Scalar::Complex(_)) => return Err(weak::not_real(value)),
        _ => {
            let whole = weak::clamped(value);
            if !dtype.range().contains(&whole) || matches!(value, Scalar::Float(x) if x.is_nan()) {
                return Err(does_not_fit(&weak::show(value), dtype));
            }
            truncate(whole, dtype)
        }
    })
}

pub(super) fn decode(bits: u64, dtype: DType) -> Scalar {
    let unused = 64 - dtype.bits();
    match dtype {
        DType::Bool => Scalar::Bool(bits != 0),
        DType::Float16 => Scalar::Float(f16::from_bits(bits as u16).into()),
        DType::BFloat16 => Scalar::Float(bf16::from_bits(bits as u16).into()),
        DType::Float32 => Scalar::Float(f32::from_bits(bits as u32).into()),
        DType::Float64 => Scalar::Float(f64::from_bits(bits)),
        _ if dtype.kind() == Kind::Signed => Scalar::Int((bits << unused) as i64 >> unused),
        _ => weak::integer(bits.into()),
    }
}

/// The low bits of `value` that an integer `dtype` keeps.
pub(super) fn truncate(value: i128, dtype: DType) -> u64 {
    value as u64 & u64::MAX >> (64 - dtype.bits())
}

pub(super) fn does_not_fit(what: &str, dtype: DType) -> Error {
    let (least, greatest) = dtype.range().into_inner();
    let message = format!("{what} does not fit {dtype}, which holds {least} to {greatest}");
    Error::new(ErrorKind::Overflow, message)
}

/// The neighbour with an odd last bit if `value` is no `f32`, so that a narrower float made
/// from it is rounded once.
fn round_to_odd(value: &Scalar) -> Result<f32> {
    let near = weak::to_float(value)? as f32;
    Ok(match weak::compare(value, &Scalar::Float(near.into())) {
        Some(Ordering::Less) if near.to_bits() & 1 == 0 => near.next_down(),
        Some(Ordering::Greater) if near.to_bits() & 1 == 0 => near.next_up(),
        _ => near,
    })
}
