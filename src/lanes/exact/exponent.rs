//! `ldexp` and `frexp`.

use super::power_of_two;
use crate::dtype::DType;
use crate::lanes::{Bounds, Float, Handle, Int, Sign};

/// `x * 2^exponent`. For a half, this is exact, or so small that it rounds to zero regardless.
pub(super) fn ldexp<'b>(x: Float<'b>, exponent: Int<'b>, dtype: DType) -> Float<'b> {
    // Seven bits take any `float16` out of range, and leave the power of two an `f32`.
    let enough = if dtype == DType::Float16 { 7 } else { x.width() };
    x.scale(exponent.clamp(Bounds::of(enough, Sign::Signed)).resize(x.width()))
}

/// The mantissa from 0.5 to 1, and the 32-bit exponent. Zero, infinity and NaN give themselves and 0.
pub(super) fn frexp(x: Float<'_>, dtype: DType) -> (Float<'_>, Int<'_>) {
    let fraction_bits = x.fraction_bits();
    let magnitude = x.abs();
    let is_ordinary = magnitude.lt(magnitude + magnitude);
    // As an `f32`, no `float16` is subnormal.
    let is_subnormal = magnitude.lt(x.pick(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE))
        & (dtype != DType::Float16);
    let normal = is_subnormal.select(magnitude * power_of_two(fraction_bits), magnitude).to_bits();

    let fraction = (normal & ((1 << fraction_bits) - 1)).bits_as_float();
    let mantissa = is_ordinary.select(fraction | 0.5 | x.sign_bit(), x);
    let lift = is_subnormal.select(i64::from(fraction_bits), normal.splat(0));
    let exponent = (normal.unsigned() >> fraction_bits).signed() - lift - (x.bias() - 1);
    (mantissa, is_ordinary.select(exponent, exponent.splat(0)).resize(32))
}
