//! The element-wise operations, on one element.

use std::cmp;

use super::math::math;
use super::number::{float, integer, round, round_sum, two_sum, wrap};
use crate::dtype::DType;
use crate::ir::Op;

/// `op` of operands given by dtype and bits. `None` if it has no result for them.
pub(super) fn apply(op: Op, operands: &[(DType, u64)]) -> Option<u64> {
    let (dtype, first) = operands[0];
    // A unary operation ignores `y`.
    let (second_dtype, second) = *operands.get(1).unwrap_or(&operands[0]);
    if op == Op::Where {
        return Some(if first == 1 { second } else { operands[2].1 });
    }
    if !dtype.is_float() {
        return on_integers(op, integer(first, dtype), integer(second, dtype), dtype);
    }
    let x = float(first, dtype);
    Some(match op {
        Op::Ldexp => round(ldexp(x, integer(second, second_dtype)), dtype),
        Op::Fma => fma(x, float(second, dtype), float(operands[2].1, dtype), dtype),
        Op::Nextafter => nextafter(first, second, dtype),
        _ => on_floats(op, x, float(second, dtype), dtype),
    })
}

fn on_integers(op: Op, x: i128, y: i128, dtype: DType) -> Option<u64> {
    let width = i128::from(dtype.bits());
    let shift = if (0..width).contains(&y) { y } else { width };
    let floor_quotient = || x / y - i128::from(x % y != 0 && (x < 0) != (y < 0));
    let value = match op {
        Op::Add => x + y,
        Op::Subtract => x - y,
        Op::Multiply => x.wrapping_mul(y),
        Op::FloorDivide | Op::Remainder | Op::Fmod if y == 0 => 0,
        Op::FloorDivide => floor_quotient(),
        Op::Remainder => x - y * floor_quotient(),
        Op::Fmod => x % y,
        Op::Negative => -x,
        Op::Abs => x.abs(),
        Op::Sign => x.signum(),
        Op::Minimum => x.min(y),
        Op::Maximum => x.max(y),
        Op::IntegerPower => integer_power(x, y.try_into().ok()?),
        Op::ShiftLeft => x << shift,
        Op::ShiftRight => x >> shift,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Not if dtype == DType::Bool => 1 - x,
        Op::Not => !x,
        Op::Equal => (x == y).into(),
        Op::NotEqual => (x != y).into(),
        Op::Less => (x < y).into(),
        Op::LessEqual => (x <= y).into(),
        _ => unreachable!("{op:?} is not defined on {dtype}"),
    };
    Some(wrap(value, dtype))
}

/// An `f64` has over twice the digits of the narrower floats, so rounding its sum, product,
/// quotient or root again gives what one rounding would.
fn on_floats(op: Op, x: f64, y: f64, dtype: DType) -> u64 {
    let negative = |value: f64| value.is_sign_negative() && !value.is_nan();
    let value = match op {
        Op::Add => x + y,
        Op::Subtract => x - y,
        Op::Multiply => x * y,
        Op::Divide => x / y,
        Op::FloorDivide => divmod(x, y, dtype).0,
        Op::Remainder => divmod(x, y, dtype).1,
        Op::Fmod => libm::fmod(x, y),
        Op::Negative => -x,
        Op::Abs => x.abs(),
        // Only ml_dtypes keeps the sign of a zero.
        Op::Sign if x == 0.0 && dtype == DType::BFloat16 => x,
        Op::Sign if x == 0.0 => 0.0,
        Op::Sign => x.signum(),
        Op::Minimum | Op::Maximum if x.is_nan() || y.is_nan() => f64::NAN,
        Op::Fmin | Op::Fmax if x.is_nan() => y,
        Op::Fmin | Op::Fmax if y.is_nan() => x,
        Op::Minimum | Op::Fmin => cmp::min_by(x, y, f64::total_cmp),
        Op::Maximum | Op::Fmax => cmp::max_by(x, y, f64::total_cmp),
        Op::Sqrt => libm::sqrt(x),
        Op::Floor => libm::floor(x),
        Op::Ceil => libm::ceil(x),
        Op::Trunc => libm::trunc(x),
        Op::Rint => libm::rint(x),
        Op::Copysign if negative(y) => -x.abs(),
        Op::Copysign => x.abs(),
        Op::Mantissa => libm::frexp(x).0,
        Op::Math(function) => math(function, x, y),
        Op::Exponent => return wrap(libm::frexp(x).1.into(), DType::Int32),
        Op::Signbit => return negative(x).into(),
        Op::IsNan => return x.is_nan().into(),
        Op::IsInf => return x.is_infinite().into(),
        Op::IsFinite => return x.is_finite().into(),
        Op::Equal => return (x == y).into(),
        Op::NotEqual => return (x != y).into(),
        Op::Less => return (x < y).into(),
        Op::LessEqual => return (x <= y).into(),
        _ => unreachable!("{op:?} is not defined on {dtype}"),
    };
    round(value, dtype)
}

fn integer_power(base: i128, exponent: u64) -> i128 {
    (0..u64::BITS - exponent.leading_zeros()).rev().fold(1, |power: i128, bit| {
        power.wrapping_mul(power).wrapping_mul(if exponent >> bit & 1 == 1 { base } else { 1 })
    })
}

/// Python's `divmod`, with each step rounded as NumPy rounds it: halves work in `float32`.
fn divmod(x: f64, y: f64, dtype: DType) -> (f64, f64) {
    let step = |value: f64| if dtype == DType::Float64 { value } else { (value as f32).into() };
    if y == 0.0 {
        return (x / y, f64::NAN);
    }
    let mut remainder = libm::fmod(x, y);
    let mut quotient = step(step(x - remainder) / y);
    if remainder == 0.0 {
        remainder = 0f64.copysign(y);
    } else if (remainder < 0.0) != (y < 0.0) {
        (quotient, remainder) = (step(quotient - 1.0), step(remainder + y));
    }
    if quotient == 0.0 {
        return (0f64.copysign(x / y), remainder);
    }
    // The division may have missed the whole number.
    let floor = libm::floor(quotient);
    (if step(quotient - floor) > 0.5 { floor + 1.0 } else { floor }, remainder)
}

pub(super) fn ldexp(x: f64, exponent: i128) -> f64 {
    libm::scalbn(x, exponent.clamp(-5000, 5000) as i32)
}

fn fma(x: f64, y: f64, z: f64, dtype: DType) -> u64 {
    if dtype == DType::Float64 {
        return libm::fma(x, y, z).to_bits();
    }
    // The product of two narrower floats is exact.
    let (near, error) = two_sum(x * y, z);
    round_sum(near, error, dtype)
}

fn nextafter(from: u64, toward: u64, dtype: DType) -> u64 {
    let (x, y) = (float(from, dtype), float(toward, dtype));
    if x.is_nan() || y.is_nan() {
        round(f64::NAN, dtype)
    } else if x == y {
        // Between the two zeros, NumPy's `float16` stays where it is.
        if dtype == DType::Float16 { from } else { toward }
    } else if x == 0.0 {
        round(0f64.copysign(y), dtype) + 1
    } else if (x < y) == (x > 0.0) {
        from + 1
    } else {
        from - 1
    }
}
