//! Integer `//`, `%` and `fmod`. Only an array of 64-bit divisors needs an integer divide.

use super::cast::int_to_float;
use crate::ir::Op;
use crate::lanes::stand_in::convert::round_into_low_bits;
use crate::lanes::{Float, Handle, Int, Primitive, Rounding, Sign};

/// Division by zero gives zero, and the quotient of the least integer by -1 wraps.
pub(super) fn apply<'b>(op: Op, a: Int<'b>, divisor: Int<'b>) -> Int<'b> {
    let width = a.width();
    if let Some(constant @ 1..) = divisor.as_constant()
        && (constant as u128).is_power_of_two()
        && op != Op::Fmod
    {
        return if op == Op::Remainder { a & (divisor - 1) } else { a >> constant.ilog2() as u8 };
    }
    if op == Op::Fmod {
        return apply(Op::Remainder, a.magnitude(), divisor.magnitude())
            .negate_where(a.sign_mask());
    }
    if width == 8 {
        // No target multiplies or shifts bytes, so widen once and not for each step.
        return apply(op, a.resize(16), divisor.resize(16)).resize(8);
    }
    let is_zero = divisor.eq(0);
    let quotient = floor_quotient(a, divisor + is_zero.to_bit(width));
    is_zero.select(0, if op == Op::Remainder { a - quotient * divisor } else { quotient })
}

/// `a // divisor`, where the divisor is not zero.
fn floor_quotient<'b>(a: Int<'b>, divisor: Int<'b>) -> Int<'b> {
    let (width, most) = (a.width(), a.bounds().magnitude());
    let is_constant = divisor.as_constant().is_some();
    match width {
        16 | 32 if !divisor.is_uniform() => by_float_division(a, divisor),
        32 if most <= 1 << 21 => by_reciprocal(a, divisor, 32),
        32 if !is_constant => by_reciprocal(a, divisor, 64),
        _ => {
            // With the divisor made positive, `!a // d` is `!(a // d)`, and one of `a` and `!a`
            // is not negative. The test avoids negating `a`, which can wrap.
            let flip = divisor.sign_mask();
            let negative = a.rewrap((a ^ flip).lt(flip).to_int(width).value());
            let (a, divisor) = ((a.negate_where(flip) ^ negative).unsigned(), divisor.magnitude());
            let quotient = match divisor.as_constant() {
                Some(divisor) => by_constant(a, most, divisor as u128),
                None if divisor.is_uniform() => by_fixed_point_reciprocal(a, divisor),
                None => a.binary(Primitive::Divide, divisor),
            };
            quotient ^ negative
        }
    }
}

/// A fractional quotient is at least `1/a` of itself from a whole one, so in a float that holds
/// `a` with a bit to spare, rounding never makes it whole.
fn by_float_division<'b>(a: Int<'b>, divisor: Int<'b>) -> Int<'b> {
    let fits = |it: Int<'b>| it.bounds().magnitude() < 1 << 23;
    let precision = if fits(a) && fits(divisor) { 32 } else { 64 };
    floor(int_to_float(a, precision) / int_to_float(divisor, precision)).resize(a.width())
}

/// Moving `a` by a half keeps the quotient `0.5/a` of itself from any whole number, which is
/// more than two roundings can bridge if `a` leaves three bits of the `precision` spare.
fn by_reciprocal<'b>(a: Int<'b>, divisor: Int<'b>, precision: u8) -> Int<'b> {
    let divisor = int_to_float(divisor, precision);
    floor((int_to_float(a, precision) + (divisor.sign_bit() | 0.5)) * (1.0 / divisor))
}

/// The low 32 bits of the floor of `quotient`.
fn floor(quotient: Float<'_>) -> Int<'_> {
    let whole = quotient.round(Rounding::Down);
    if whole.width() == 32 { whole.to_int(32) } else { round_into_low_bits(whole).resize(32) }
}

/// The unsigned quotient. The reciprocal is rounded down, so the estimate is at most one short.
fn by_fixed_point_reciprocal<'b>(a: Int<'b>, divisor: Int<'b>) -> Int<'b> {
    let reciprocal = a.splat(-1).resize(64).binary(Primitive::Divide, divisor.resize(64));
    let estimate = a.multiply_high(reciprocal.resize(a.width()));
    estimate + (a - estimate * divisor).gt(divisor - 1).to_bit(a.width())
}

/// The unsigned quotient of `a`, which is at most `most`.
fn by_constant(a: Int<'_>, most: u128, divisor: u128) -> Int<'_> {
    debug_assert_eq!(a.sign, Sign::Unsigned);
    let (width, log) = (a.width(), divisor.ilog2() as u8);
    if divisor.is_power_of_two() {
        return a >> log;
    }
    if most < 2 * divisor {
        return a.gt((divisor - 1) as i64).to_bit(width);
    }
    // Multiplying by `ceil(2^shift / divisor)` and shifting is exact while the multiplier's
    // excess, summed over `most`, stays below one unit of the quotient.
    let multiplier = |shift: u8| {
        let multiplier = (1u128 << shift).div_ceil(divisor);
        ((multiplier * divisor - (1 << shift)) * most < 1 << shift).then_some((multiplier, shift))
    };
    if let Some((multiplier, shift)) = (log..width).find_map(multiplier)
        && multiplier * most < 1 << width
        && width > 16
    {
        return (a * multiplier as i64) >> shift;
    }
    if let Some((multiplier, shift)) = (width..=width + log).find_map(multiplier) {
        return a.multiply_high(multiplier as i64) >> (shift - width);
    }
    let twos = divisor.trailing_zeros();
    if twos > 0 {
        return by_constant(a >> twos as u8, most >> twos, divisor >> twos);
    }
    // The multiplier needs one bit more than the width. That bit adds `a` itself, by an average
    // that cannot overflow.
    let low_bits = (((2 << log) - divisor) << width) / divisor + 1;
    let product = a.multiply_high(low_bits as i64);
    (((a - product) >> 1) + product) >> log
}
