//! `float16` conversions, which let the `f32` adder do the rounding.

use crate::lanes::{Float, Int};

/// The least normal `float16`.
const LEAST_NORMAL: f64 = 1.0 / 16384.0;
/// The power of two that a `float16` overflows to.
const OVERFLOW: f64 = 65536.0;
/// Takes the greatest exponent of a `float16` to that of an `f32`.
const RANGE_RATIO: f64 = (1u128 << 112) as f64;
/// The bits of an `f32` fraction that a `float16` lacks.
const DROPPED: u8 = 13;

pub(super) fn from_half(bits: Int<'_>) -> Float<'_> {
    let bits = bits.resize(32);
    // At the top of the range, infinity and NaN have the exponent that marks them.
    let raised = ((bits & 0x7fff) << DROPPED) + (224 << 23);
    let normal = raised.bits_as_float() / RANGE_RATIO;
    // A subnormal has no leading one and twice the unit. For no other is this the smaller.
    let subnormal = normal + normal - LEAST_NORMAL;
    subnormal.min_or(normal) | bits.bits_as_float().sign_bit()
}

pub(super) fn to_half(x: Float<'_>) -> Int<'_> {
    let magnitude = x.abs().min_or(OVERFLOW);
    let offset = binade(magnitude) * f64::from(1 << DROPPED);
    let units = (magnitude + offset).to_bits() - offset.to_bits();
    // The leading one among the units adds the last one to the exponent.
    let exponent = (offset.to_bits() >> DROPPED) - ((127 - 14 + i64::from(DROPPED)) << 10);
    let quiet = x.is_nan().to_int(32) & 0x200;
    let sign = (x.to_bits() >> 16) & -0x8000;
    ((exponent + units) | quiet | sign).saturate(sign.sign)
}

pub(super) fn round_to_half(x: Float<'_>) -> Float<'_> {
    let offset = binade(x).min_or(OVERFLOW) * f64::from(3 << (DROPPED - 1));
    let rounded = x + offset - offset;
    (rounded * RANGE_RATIO / RANGE_RATIO) | x.sign_bit()
}

/// The power of two that sets the spacing of `float16` values around `x`.
fn binade(x: Float<'_>) -> Float<'_> {
    (x & f64::INFINITY).max_or(LEAST_NORMAL)
}
