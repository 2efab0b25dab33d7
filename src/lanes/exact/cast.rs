//! Conversions between dtypes. Each rounds once.

use super::{half, power_of_two, sign_of};
use crate::dtype::{DType, Kind};
use crate::ir::Overflow;
use crate::lanes::stand_in::convert::{round_into_low_bits, to_double, truncate};
use crate::lanes::{Bounds, Float, Handle, Int, Lane, Mask, Rounding, Sign, Type};

/// `value` converted between dtypes. Under `Overflow::Error` it is known to fit.
pub(in crate::lanes) fn cast(
    value: Lane<'_>,
    from: DType,
    to: DType,
    overflow: Overflow,
) -> Lane<'_> {
    let (width, sign) = (to.bits() as u8, sign_of(to));
    let int = match (value, to.kind()) {
        _ if from == to => return value,
        (Lane::Int(a), Kind::Bool) => return Lane::Bool(!a.eq(0)),
        (Lane::Float(x), Kind::Bool) => return Lane::Bool(x.ne(0.0)),
        (Lane::Bool(mask), Kind::Float) => {
            let zero = Float(mask.value().constant(Type::Float(width.max(32)), 0));
            return Lane::Float(mask.select(1.0, zero));
        }
        (Lane::Int(a), Kind::Float) => return Lane::Float(int_to_dtype(a, to)),
        (Lane::Float(x), Kind::Float) => return Lane::Float(half::round(x, to)),

        (Lane::Bool(mask), _) => mask.to_bit(width),
        (Lane::Int(a), _) if overflow == Overflow::Saturate => saturate_int(a, width, sign),
        (Lane::Int(a), _) => a.resize(width),
        (Lane::Float(x), _) => match overflow {
            Overflow::Wrap => wrap_float(x, width),
            Overflow::Saturate => saturate_float(x, width, sign),
            Overflow::Error => fitting_float(x, width, sign),
        },
    };
    Lane::Int(Int::new(int.value(), sign))
}

/// The lanes where a cast to the integer type `to` is a fault under `Overflow::Error`.
pub(in crate::lanes) fn overflows(value: Lane<'_>, from: DType, to: DType) -> Mask<'_> {
    let limits = Bounds::of(to.bits() as u8, sign_of(to));
    match value {
        Lane::Bool(mask) => mask & false,
        Lane::Int(a) => {
            let own = Bounds::of(a.width(), sign_of(from));
            a.lt(limits.low.max(own.low) as i64) | a.gt(limits.high.min(own.high) as i64)
        }
        // Both limits are powers of two or zero, and so exact.
        Lane::Float(x) => {
            !(x.round(Rounding::TowardZero).ge(limits.low as f64) & x.lt((limits.high + 1) as f64))
        }
    }
}

fn int_to_dtype(a: Int<'_>, to: DType) -> Float<'_> {
    let most = a.bounds().magnitude();
    match to {
        DType::Float32 | DType::Float64 => int_to_float(a, to.bits() as u8),
        DType::Float16 if most <= 1 << 11 => int_to_float(a, 32),
        DType::BFloat16 if most <= 1 << 8 => int_to_float(a, 32),
        DType::BFloat16 if most > 1 << 24 => half::round(odd_double(a), to),
        // An integer that an `f32` would round is infinite as a `float16`.
        _ => half::round_result(int_to_float(a, 32), to),
    }
}

/// The nearest `f32` or `f64`.
pub(super) fn int_to_float(a: Int<'_>, width: u8) -> Float<'_> {
    match (a.width(), width, a.sign) {
        (64, 64, _) if a.bounds().fit(64, Sign::Signed) => a.to_float(64),
        _ if a.bounds().fit(32, Sign::Signed) => a.resize(32).to_float(width),
        (32, 32, _) => (a >> 16).to_float(32) * power_of_two(16) + (a & 0xffff).to_float(32),
        (32, ..) => (a ^ (1 << 31)).to_float(64) + power_of_two(31),
        (_, 32, _) => odd_double(a).resize(32),
        _ => to_double(a),
    }
}

/// An `f64` that rounds to any narrower float as `a` itself does.
fn odd_double(a: Int<'_>) -> Float<'_> {
    if a.bounds().magnitude() <= 1 << 53 {
        return int_to_float(a, 64);
    }
    let from_zero = if a.sign == Sign::Signed { (a + (1 << 53)).unsigned() >> 54 } else { a >> 53 };
    int_to_float(from_zero.eq(0).select(a, half::round_to_odd(a, 64 - 53)), 64)
}

fn saturate_int(a: Int<'_>, width: u8, sign: Sign) -> Int<'_> {
    let limits = Bounds::of(width, sign);
    match (a.width(), a.sign) {
        (from, _) if from <= width => a.clamp(limits).resize(width),
        (64, _) => pack(a.clamp(limits).resize(32), width, sign),
        (_, Sign::Unsigned) => pack(a.clamp(limits), width, sign),
        (_, Sign::Signed) => pack(a, width, sign),
    }
}

/// The nearest integer of this width and sign to `a`, read as signed and of at most 32 bits.
fn pack(a: Int<'_>, width: u8, sign: Sign) -> Int<'_> {
    match a.width() / width {
        1 => a,
        2 => a.saturate(sign),
        _ => a.saturate(Sign::Signed).saturate(sign),
    }
}

/// The whole part of `x`, which fits an integer of this width and sign.
fn fitting_float(x: Float<'_>, width: u8, sign: Sign) -> Int<'_> {
    match (width, sign) {
        (64, Sign::Signed) => x.resize(64).to_int(64),
        (64, Sign::Unsigned) => truncate(x.resize(64)),
        (32, Sign::Unsigned) => {
            round_into_low_bits(x.round(Rounding::TowardZero).resize(64)).resize(32)
        }
        _ => pack(x.to_int(32), width, sign),
    }
}

fn saturate_float(x: Float<'_>, width: u8, sign: Sign) -> Int<'_> {
    let Bounds { low, high } = Bounds::of(width, sign);
    let x = if width == 64 { x.resize(64) } else { x };
    let is_exact = width <= x.fraction_bits();
    let capped = |x| if is_exact { Float::at_most(x, high as f64) } else { x };
    let fitting = match sign {
        Sign::Signed => nan_to_zero(capped(x.at_least(low as f64))),
        Sign::Unsigned => capped(x.max_or(0.0)),
    };
    let int = fitting_float(fitting, width, sign);
    if is_exact { int } else { x.ge((high + 1) as f64).select(high as i64, int) }
}

fn wrap_float(x: Float<'_>, width: u8) -> Int<'_> {
    let modulus = power_of_two(width);
    // Each step is exact, and an infinity becomes NaN.
    let reduced = nan_to_zero(x - (x / modulus).round(Rounding::TowardZero) * modulus);
    match width {
        8 | 16 => reduced.to_int(32).resize(width),
        // The unsigned conversions keep the low bits of a negative number too.
        _ => fitting_float(reduced, width, Sign::Unsigned),
    }
}

fn nan_to_zero(x: Float<'_>) -> Float<'_> {
    x.eq(x).select(x, x.splat(0.0))
}
