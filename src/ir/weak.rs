//! Arithmetic on weak scalars, as Python does it. Nothing allocates within `i64` and `f64`.

use std::borrow::Cow;
use std::cmp::Ordering;

use num_bigint::BigInt;
use num_complex::Complex64;
use num_integer::Integer;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};

use super::{Component, weak_complex};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::syntax::{Binary, Unary};
use crate::value::Scalar;

/// Every integer up to this magnitude is a float.
const EXACT_IN_FLOAT: u64 = 1 << f64::MANTISSA_DIGITS;

pub(super) fn truth(value: &Scalar) -> bool {
    match value {
        Scalar::Bool(value) => *value,
        Scalar::Int(value) => *value != 0,
        Scalar::BigInt(value) => !value.is_zero(),
        Scalar::Float(value) => *value != 0.0,
        Scalar::Complex(value) => !value.is_zero(),
    }
}

/// The value truncated toward zero, and clamped to `i128`.
pub(super) fn clamped(value: &Scalar) -> i128 {
    match value {
        Scalar::Bool(value) => (*value).into(),
        Scalar::Int(value) => (*value).into(),
        Scalar::BigInt(value) => {
            value.to_i128().unwrap_or(if value.is_negative() { i128::MIN } else { i128::MAX })
        }
        Scalar::Float(value) => *value as i128,
        Scalar::Complex(value) => value.re as i128,
    }
}

pub(super) fn integer(value: i128) -> Scalar {
    i64::try_from(value).map_or_else(|_| Scalar::BigInt(value.into()), Scalar::Int)
}

#[inline]
pub(super) fn to_float(value: &Scalar) -> Result<f64> {
    match value {
        Scalar::Bool(value) => Ok(u8::from(*value).into()),
        Scalar::Int(value) => Ok(*value as f64),
        Scalar::BigInt(big) => big.to_f64().filter(|float| float.is_finite()).ok_or_else(|| {
            Error::new(ErrorKind::Overflow, format!("{} is too large for a float", show(value)))
        }),
        Scalar::Float(value) => Ok(*value),
        Scalar::Complex(_) => Err(not_real(value)),
    }
}

#[cold]
pub(super) fn not_real(value: &Scalar) -> Error {
    Error::new(ErrorKind::Type, format!("expected a real number, found {}", show(value)))
        .with_help("take one part of it, with .real or .imag")
}

fn to_complex(value: &Scalar) -> Result<Complex64> {
    if let Scalar::Complex(value) = value { Ok(*value) } else { to_float(value).map(Into::into) }
}

/// `value.real` or `value.imag`.
pub(super) fn part(value: &Scalar, component: Component) -> Scalar {
    match (value, component) {
        (Scalar::Complex(value), Component::Real) => Scalar::Float(value.re),
        (Scalar::Complex(value), Component::Imaginary) => Scalar::Float(value.im),
        (Scalar::Bool(value), Component::Real) => Scalar::Int((*value).into()),
        (_, Component::Real) => value.clone(),
        (Scalar::Float(_), Component::Imaginary) => Scalar::Float(0.0),
        (_, Component::Imaginary) => Scalar::Int(0),
    }
}

/// The value as a message quotes it.
pub(super) fn show(value: &Scalar) -> String {
    match value {
        Scalar::Bool(value) => if *value { "True" } else { "False" }.to_owned(),
        Scalar::Int(value) => value.to_string(),
        Scalar::BigInt(value) if value.bits() > 128 => {
            format!("an integer of {} bits", value.bits())
        }
        Scalar::BigInt(value) => value.to_string(),
        Scalar::Float(value) => format!("{value:?}").to_lowercase(),
        Scalar::Complex(value) => format!("({:?}{:+?}j)", value.re, value.im).to_lowercase(),
    }
}

fn small(value: &Scalar) -> Option<i64> {
    match *value {
        Scalar::Bool(value) => Some(value.into()),
        Scalar::Int(value) => Some(value),
        _ => None,
    }
}

fn big(value: &Scalar) -> Cow<'_, BigInt> {
    match value {
        Scalar::BigInt(value) => Cow::Borrowed(value),
        _ => Cow::Owned(clamped(value).into()),
    }
}

/// The exact order of two numbers, or `None` if one is NaN or they differ off the real axis.
pub(super) fn compare(left: &Scalar, right: &Scalar) -> Option<Ordering> {
    match (left, right) {
        (Scalar::Complex(_), _) | (_, Scalar::Complex(_)) => {
            let order = |component| compare(&part(left, component), &part(right, component));
            order(Component::Real).filter(|_| order(Component::Imaginary) == Some(Ordering::Equal))
        }
        (Scalar::Float(left), Scalar::Float(right)) => left.partial_cmp(right),
        (Scalar::Float(_), _) => compare(right, left).map(Ordering::reverse),
        (_, Scalar::Float(right)) if !right.is_finite() => 0.0.partial_cmp(right),
        (Scalar::BigInt(left), Scalar::Float(right)) => {
            Some(left.cmp(&BigInt::from_f64(*right)?).then(0.0.partial_cmp(&right.fract())?))
        }
        (_, Scalar::Float(float)) => {
            Some(clamped(left).cmp(&clamped(right)).then(0.0.partial_cmp(&float.fract())?))
        }
        (Scalar::BigInt(left), Scalar::BigInt(right)) => Some(left.cmp(right)),
        _ => Some(clamped(left).cmp(&clamped(right))),
    }
}

pub(super) fn unary(operator: Unary, value: &Scalar, limits: &Limits) -> Result<Scalar> {
    match (operator, value) {
        (Unary::Not, _) | (Unary::Invert, Scalar::Bool(_)) => Ok(Scalar::Bool(!truth(value))),
        (Unary::Invert, Scalar::Float(_)) => Err(not_on_floats("~")),
        (Unary::Negative, Scalar::Float(value)) => Ok(Scalar::Float(-value)),
        (Unary::Invert, Scalar::Complex(_)) => Err(weak_complex::undefined("~")),
        (Unary::Negative, Scalar::Complex(value)) => Ok(Scalar::Complex(-value)),
        (Unary::Positive, Scalar::Float(_) | Scalar::Complex(_)) => Ok(value.clone()),
        (Unary::Positive, _) => binary(Binary::Add, &Scalar::Int(0), value, limits),
        (Unary::Negative, _) => binary(Binary::Subtract, &Scalar::Int(0), value, limits),
        (Unary::Invert, _) => binary(Binary::Subtract, &Scalar::Int(-1), value, limits),
    }
}

pub(super) fn binary(
    operator: Binary,
    left: &Scalar,
    right: &Scalar,
    limits: &Limits,
) -> Result<Scalar> {
    let on_floats = || on_floats(operator, to_float(left)?, to_float(right)?).map(Scalar::Float);
    let on_complex = || weak_complex::binary(operator, to_complex(left)?, to_complex(right)?);
    let is_complex = matches!(left, Scalar::Complex(_)) || matches!(right, Scalar::Complex(_));
    match (operator, left, right) {
        (Binary::And, ..) => Ok(if truth(left) { right } else { left }.clone()),
        (Binary::Or, ..) => Ok(if truth(left) { left } else { right }.clone()),
        (Binary::Compare(comparison), ..) if !is_complex || weak_complex::compares(comparison) => {
            Ok(Scalar::Bool(comparison.holds(compare(left, right))))
        }
        (Binary::BitAnd, Scalar::Bool(left), Scalar::Bool(right)) => Ok(Scalar::Bool(left & right)),
        (Binary::BitOr, Scalar::Bool(left), Scalar::Bool(right)) => Ok(Scalar::Bool(left | right)),
        (Binary::BitXor, Scalar::Bool(left), Scalar::Bool(right)) => Ok(Scalar::Bool(left ^ right)),
        (Binary::Divide | Binary::FloorDivide | Binary::Remainder, ..) if !truth(right) => {
            Err(Error::new(ErrorKind::ZeroDivision, "division by zero"))
        }
        _ if is_complex => on_complex(),
        (Binary::Power, _, Scalar::Float(y)) if y.fract().abs() > 0.0 && is_negative(left) => {
            on_complex()
        }
        (_, Scalar::Float(_), _) | (_, _, Scalar::Float(_)) => on_floats(),
        (Binary::Power, ..) if clamped(right) < 0 => on_floats(),
        (Binary::ShiftLeft | Binary::ShiftRight, ..) if clamped(right) < 0 => {
            Err(Error::new(ErrorKind::Value, "negative shift count"))
        }
        _ => {
            let result =
                match small(left).zip(small(right)).and_then(|(x, y)| on_small(operator, x, y)) {
                    Some(result) => result,
                    None => on_big(operator, &big(left), &big(right), limits)?,
                };
            check_size(&result, limits).map(|()| result)
        }
    }
}

/// Whether `value` is finite and below zero.
fn is_negative(value: &Scalar) -> bool {
    to_float(value).is_ok_and(|value| value < 0.0 && value.is_finite())
}

pub(super) fn check_size(value: &Scalar, limits: &Limits) -> Result<()> {
    let bits = match value {
        Scalar::Int(value) => (u64::BITS - value.unsigned_abs().leading_zeros()).into(),
        Scalar::BigInt(value) => value.bits(),
        _ => 0,
    };
    if bits > limits.integer_bits { Err(too_many_bits(limits)) } else { Ok(()) }
}

fn too_many_bits(limits: &Limits) -> Error {
    Error::past_limit(limits.integer_bits, "bits in an integer")
}

fn not_on_floats(symbol: &str) -> Error {
    let error = Error::new(ErrorKind::Type, format!("'{symbol}' is not defined for floats"));
    if symbol == "^" { error.with_help("a power is written '**'") } else { error }
}

/// `None` if the operation needs big integers.
fn on_small(operator: Binary, x: i64, y: i64) -> Option<Scalar> {
    Some(Scalar::Int(match operator {
        Binary::Add => x.checked_add(y)?,
        Binary::Subtract => x.checked_sub(y)?,
        Binary::Multiply => x.checked_mul(y)?,
        Binary::Divide if x.unsigned_abs().max(y.unsigned_abs()) <= EXACT_IN_FLOAT => {
            return Some(Scalar::Float(x as f64 / y as f64));
        }
        Binary::FloorDivide if x != i64::MIN => Integer::div_floor(&x, &y),
        Binary::Remainder if x != i64::MIN => x.mod_floor(&y),
        Binary::Power => x.checked_pow(y.try_into().ok()?)?,
        Binary::ShiftLeft if y < 64 => (i128::from(x) << y).try_into().ok()?,
        Binary::ShiftRight => x >> y.min(63),
        Binary::BitAnd => x & y,
        Binary::BitOr => x | y,
        Binary::BitXor => x ^ y,
        _ => return None,
    }))
}

/// Refuses, before computing it, any result of more than twice the bits allowed.
fn on_big(operator: Binary, x: &BigInt, y: &BigInt, limits: &Limits) -> Result<Scalar> {
    let count = |bits_for_each: u64| {
        let fits =
            |&count: &u32| u64::from(count).saturating_mul(bits_for_each) <= limits.integer_bits;
        y.to_u32().filter(fits).ok_or_else(|| too_many_bits(limits))
    };
    Ok(Scalar::from(match operator {
        Binary::Add => x + y,
        Binary::Subtract => x - y,
        Binary::Multiply => x * y,
        Binary::Divide => return quotient(x, y).map(Scalar::Float),
        Binary::FloorDivide => x.div_floor(y),
        Binary::Remainder => x.mod_floor(y),
        Binary::Power if x.bits() <= 1 && !y.is_zero() => x.pow(if y.is_odd() { 1 } else { 2 }),
        Binary::Power => x.pow(count(x.bits().saturating_sub(1))?),
        Binary::ShiftLeft if x.is_zero() => BigInt::ZERO,
        Binary::ShiftLeft => x << count(1)?,
        Binary::ShiftRight => x >> y.to_u64().unwrap_or(u64::MAX).min(x.bits()),
        Binary::BitAnd => x & y,
        Binary::BitOr => x | y,
        Binary::BitXor => x ^ y,
        Binary::Compare(_) | Binary::And | Binary::Or => unreachable!("not arithmetic"),
    }))
}

/// `x / y`, rounded once.
fn quotient(x: &BigInt, y: &BigInt) -> Result<f64> {
    // Scale to a quotient with two or three bits below the last that the float keeps.
    const KEPT: u32 = f64::MANTISSA_DIGITS;
    let magnitude = (x.bits() as i64 - y.bits() as i64).max(f64::MIN_EXP.into());
    let scale = magnitude - i64::from(KEPT + 2);
    let (scaled, rest) =
        (x.magnitude() << (-scale).max(0)).div_rem(&(y.magnitude() << scale.max(0)));
    let unit = 1 << ((scaled.bits() as u32).max(KEPT + 2) - KEPT);
    let scaled = scaled.to_u64().expect("it has at most 56 bits") | u64::from(!rest.is_zero());
    let to_even = u64::from(scaled & unit != 0);
    let rounded = (scaled + unit / 2 - 1 + to_even) & !(unit - 1);
    let result = libm::scalbn(rounded as f64, scale.min(f64::MAX_EXP.into()) as i32);
    if result.is_infinite() {
        return Err(Error::new(ErrorKind::Overflow, "the quotient is too large for a float"));
    }
    Ok(if x.is_negative() == y.is_negative() { result } else { -result })
}

fn on_floats(operator: Binary, x: f64, y: f64) -> Result<f64> {
    Ok(match operator {
        Binary::Add => x + y,
        Binary::Subtract => x - y,
        Binary::Multiply => x * y,
        Binary::Divide => x / y,
        Binary::FloorDivide => floor_division(x, y).0,
        Binary::Remainder => floor_division(x, y).1,
        Binary::Power => power(x, y)?,
        _ => return Err(not_on_floats(operator.spelling().0)),
    })
}

/// The quotient, and the remainder with the sign of `y`.
fn floor_division(x: f64, y: f64) -> (f64, f64) {
    let rest = x % y;
    let steps = (x - rest) / y;
    let overshot = rest != 0.0 && (rest < 0.0) != (y < 0.0);
    let (steps, rest) = if overshot { (steps - 1.0, rest + y) } else { (steps, rest) };
    // `steps` is whole but for its rounding error.
    let whole = steps.floor() + f64::from(u8::from(steps - steps.floor() > 0.5));
    (whole.copysign(x / y), rest.copysign(y))
}

fn power(x: f64, y: f64) -> Result<f64> {
    let result = x.powf(y);
    let (kind, message) = match () {
        _ if result.is_finite() || !x.is_finite() || !y.is_finite() => return Ok(result),
        _ if x == 0.0 => (ErrorKind::ZeroDivision, "zero cannot be raised to a negative power"),
        _ => (ErrorKind::Overflow, "the power is too large for a float"),
    };
    Err(Error::new(kind, message))
}

/// `10**abs(exponent)` with the roundings that NumPy's `round` has: one for each factor.
pub(super) fn power_of_ten(exponent: &Scalar) -> f64 {
    let factors = clamped(exponent).unsigned_abs().min(f64::MAX_10_EXP as u128 + 1);
    (0..factors).fold(1.0, |power, _| power * 10.0)
}
