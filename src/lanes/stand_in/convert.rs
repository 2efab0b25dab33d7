//! Conversions between 64-bit integers and `f64`, by float arithmetic on their bits.
//!
//! From `2^52` to `2^53` an `f64` counts in ones, so its low bits are an integer. From `2^84`
//! to `2^85` it counts in units of `2^32`, so its low bits are an integer's upper half.

use crate::lanes::{Float, Handle, Int, Rounding, Sign};

const ONES: f64 = (1u64 << 52) as f64;
const UPPER: f64 = (1u128 << 84) as f64;

/// The nearest `f64` to a signed or unsigned 64-bit integer.
pub(in crate::lanes) fn to_double(a: Int<'_>) -> Float<'_> {
    let bits = |number: f64| number.to_bits() as i64;
    if a.bounds().fit(52, Sign::Signed) {
        return (a + bits(1.5 * ONES)).bits_as_float() - 1.5 * ONES;
    }
    // A signed upper half is made positive by adding 2^63 to the whole.
    let excess = if a.sign == Sign::Signed { 1 << 31 } else { 0 };
    let upper = ((a.unsigned() >> 32) ^ (bits(UPPER) + excess)).bits_as_float();
    let lower = ((a & 0xffff_ffff) | bits(ONES)).bits_as_float();
    (upper - (f64::from_bits((bits(UPPER) + excess) as u64) + ONES)) + lower
}

/// The nearest integer to `x`, which is below `2^51`, in the low 32 bits of a 64-bit lane.
pub(in crate::lanes) fn round_into_low_bits(x: Float<'_>) -> Int<'_> {
    debug_assert_eq!(x.width(), 64);
    (x + 1.5 * ONES).to_bits()
}

/// The low 64 bits of the whole part of `x`, which is below `2^82`.
pub(in crate::lanes) fn truncate(x: Float<'_>) -> Int<'_> {
    // The low bits of this offset cancel those that `1.5 * ONES` leaves in the lower half.
    let offset = f64::from_bits((1.5 * UPPER).to_bits() - ((1.5 * ONES).to_bits() >> 32));
    let whole = x.round(Rounding::TowardZero);
    let upper = whole + offset;
    (upper.to_bits() << 32) + round_into_low_bits(whole - (upper - offset))
}
