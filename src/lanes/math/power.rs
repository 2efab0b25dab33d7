//! `power`, as `e^(y ln |x|)` in more than the working precision.
//!
//! The error before the last rounding is under half an ULP wherever the result can be exact, so
//! exact results come out exactly.

use std::f64::consts::LOG2_E;

use super::coefficients::{self, LN_2, TWO_THIRDS};
use super::toolkit::{
    Nearest, Pair, between, bits_of, nan_where, only_where, pass_infinity, polynomial,
};
use super::{Bound, Definition, exp, integer_power, log};
use crate::lanes::{Float, Rounding};

/// The greatest literal exponent that is worked out by multiplying.
const MULTIPLIED: f64 = 64.0;
/// The greatest literal exponent that does not magnify the error of a cheaper logarithm too much.
const MODEST: f64 = 8.0;

pub const POWER: Definition = Definition::Binary(power, Bound { single: 2, double: 1 });

fn power<'b>(x: Float<'b>, y: Float<'b>) -> Float<'b> {
    let literal = y.as_constant().filter(|y| y.is_finite());
    if let Some(n) = literal.filter(|y| y.fract() == 0.0 && y.abs() <= MULTIPLIED) {
        return integer_power::raise(x, n as i32);
    }
    let modest = literal.filter(|y| y.abs() <= MODEST);
    let exponent = times(precise_log(log::split_normal(x), modest.is_some()), y);
    // This also finds a `y` that is not finite.
    let is_far = exponent.head.abs().to_bits().gt(bits_of(exp::OVERFLOW.of(x), x));
    let common = exponential(exponent, modest.is_none_or(may_be_exact));
    (log::is_special(x) | is_far).fall_back(of_anything(x, y), common)
}

/// The same bits, and C's answers for every sign, zero, infinity and NaN.
fn of_anything<'b>(x: Float<'b>, y: Float<'b>) -> Float<'b> {
    let literal = y.as_constant().filter(|y| y.is_finite());
    let plain_base = x.as_constant().is_some_and(|x| x > 0.0 && x.is_finite() && x != 1.0);
    let a = if plain_base { x } else { x.abs() };
    let magnitude = match literal {
        Some(y) if y.abs() <= MODEST => to_modest(a, y),
        None if !plain_base => {
            // `y ln a` counts as zero, even as zero times infinity or NaN.
            let ordinary = to_any(a, y);
            (y.ne(0.0) & a.ne(1.0)).select(ordinary, a.splat(1.0))
        }
        _ => to_any(a, y),
    };
    if plain_base {
        return magnitude;
    }

    let negative = between(x, -0.0, f64::NEG_INFINITY);
    match literal.map(|y| y.abs() % 2.0) {
        Some(0.0) => magnitude,
        Some(1.0) => magnitude | x.sign_bit(),
        Some(_) => nan_where(negative, magnitude),
        None => {
            let is_fractional = |number: Float<'b>| number.round(Rounding::TowardZero).ne(number);
            let odd = is_fractional(y * 0.5) & !is_fractional(y);
            nan_where(negative & is_fractional(y), magnitude | only_where(odd, x.sign_bit()))
        }
    }
}

/// `logarithm` where the magnitude `a` is positive and finite, and its limits elsewhere.
fn with_limits<'b>(a: Float<'b>, logarithm: Float<'b>) -> Float<'b> {
    a.eq(0.0).select(f64::NEG_INFINITY, pass_infinity(a, logarithm))
}

/// `a^y`, worked out in pairs.
fn to_any<'b>(a: Float<'b>, y: Float<'b>) -> Float<'b> {
    // Only beside a head that is out of range can the tail be larger, or NaN.
    const TAIL: f64 = 1.0 / 256.0;
    let logarithm = precise_log(log::split(a), false);
    let Pair { head, tail } = times(Pair { head: with_limits(a, logarithm.head), ..logarithm }, y);
    exponential(Pair { head: exp::clamp(head), tail: tail.max_or(-TAIL).min_or(TAIL) }, true)
}

/// `a^y` for a modest `y`, whose tail is always small.
fn to_modest(a: Float<'_>, y: f64) -> Float<'_> {
    let Pair { head, tail } = times(precise_log(log::split(a), true), a.splat(y.abs()));
    let head = with_limits(a, head);
    let (head, tail) = if y < 0.0 { (-head, -tail) } else { (head, tail) };
    exponential(Pair { head: exp::clamp(head), tail }, may_be_exact(y))
}

/// Only a power of two has a 64th root that is a float, and its powers need no care.
fn may_be_exact(y: f64) -> bool {
    (y * 32.0).fract() == 0.0
}

fn times<'b>(logarithm: Pair<'b>, y: Float<'b>) -> Pair<'b> {
    let Pair { head, tail } = Pair::product(logarithm.head, y);
    Pair { head, tail: logarithm.tail.mul_add(y, tail) }
}

/// `e^x`, for a head within [`exp::clamp`]. Where it `may_be_exact`, the error before the last
/// rounding is under half an ULP.
fn exponential(Pair { head, tail }: Pair<'_>, may_be_exact: bool) -> Float<'_> {
    let n = Nearest::to_product(head, LOG2_E, 2 * head.bias());
    let growth = exp::growth(exp::reduce(head, n, Some(tail)));
    let careful = Pair::sum(head.splat(1.0), growth.head).plus(growth.tail).rounded();
    exp::scale(if may_be_exact { careful } else { 1.0 + growth.rounded() }, n)
}

/// `ln(2^k (1 + f)) = k ln 2 + 2 atanh s`, with 11 extra bits, or for a `modest` exponent with 5.
fn precise_log<'b>((k, f): (Float<'b>, Float<'b>), modest: bool) -> Pair<'b> {
    let reciprocal = 1.0 / (f + 2.0);
    let s = f * reciprocal;
    let s_tail = (-s).mul_add(f, s.mul_add(-2.0, f)) * (reciprocal + reciprocal);
    let square = Pair::product(s, s);
    let (z, cube) = (square.head, Pair::product(square.head, s));
    let [high, low] = LN_2.of(f);

    // The tail of `2 s` counts `1 / (1 - z)` times, which is the slope of `atanh`.
    let small = k.mul_add(low, s_tail.mul_add(if modest { z } else { z.mul_add(z, z) }, s_tail));
    let (head, small, series) = if modest {
        (s + s, small, polynomial(z, coefficients::ATANH.of(f)))
    } else {
        let [two_thirds, rest] = TWO_THIRDS.of(f);
        let series = z.mul_add(polynomial(z, coefficients::ATANH_REST.of(f)), rest);
        let start = Pair::product_plus(cube.head, f.splat(two_thirds), s + s);
        let cube_tail = square.tail.mul_add(s, cube.tail);
        (start.head, cube_tail.mul_add(series + two_thirds, start.tail + small), series)
    };
    let sum = k.mul_add(high, head);
    let lost = k.mul_add(high, -sum) + head;
    Pair::sum(sum, cube.head.mul_add(series, small + lost))
}
