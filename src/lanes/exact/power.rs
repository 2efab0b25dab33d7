//! Integer powers, by squaring.

use super::integer::shift;
use crate::lanes::{Handle, Int, Primitive, Routine, Shift};

const WRAPPING_POWER: Routine = Routine { name: "wrapping_power", function: wrapping_power };

/// `base ** exponent`, wrapped. A negative exponent gives any value.
pub(super) fn power<'b>(base: Int<'b>, exponent: Int<'b>) -> Int<'b> {
    let width = base.width();
    // From the width on, the power of every base but 0 and ±1 has wrapped.
    let is_large = exponent.gt(i64::from(width) - 1);
    let exponent = exponent.unsigned();
    let one = base.splat(1);
    if width == 8 {
        // No target multiplies bytes, so widen once and not for each product.
        return power(base.resize(16), exponent.resize(16)).resize(8);
    }
    match (base.signed().as_constant(), exponent.as_constant()) {
        (_, Some(most)) => by_squaring(base, exponent, bits_in(most)),
        (Some(0), _) => exponent.eq(0).to_bit(width),
        (Some(1), _) => one,
        (Some(-1), _) => -(exponent & 1) | 1,
        (Some(2), _) => shift(Shift::Left, one, exponent),
        _ => {
            let bits = bits_in(exponent.bounds().high.min(i128::from(width) - 1));
            let rare = base.resize(64).binary(Primitive::Call(WRAPPING_POWER), exponent.resize(64));
            is_large.select_rarely(rare.resize(width), by_squaring(base, exponent, bits))
        }
    }
}

fn bits_in(number: i128) -> u8 {
    (i128::BITS - number.leading_zeros()) as u8
}

/// The power by the low `bits` of `exponent`. A constant exponent leaves only its own products.
fn by_squaring<'b>(base: Int<'b>, exponent: Int<'b>, bits: u8) -> Int<'b> {
    let (mut product, mut square) = (base.splat(1), base);
    for bit in 0..bits {
        product = product * (exponent & (1 << bit)).eq(0).select(1, square);
        square = square * square;
    }
    product
}

extern "C" fn wrapping_power(base: u64, exponent: u64) -> u64 {
    // Modulo 2^64, base^exponent is base^low * (base^(2^32))^high.
    let raised = base.wrapping_pow(1 << 16).wrapping_pow(1 << 16);
    base.wrapping_pow(exponent as u32).wrapping_mul(raised.wrapping_pow((exponent >> 32) as u32))
}
