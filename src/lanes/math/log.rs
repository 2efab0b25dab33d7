//! The logarithms, from `x = 2^k (1 + f)` with `1 + f` between the square roots of 1/2 and 2.

use std::f64::consts::FRAC_1_SQRT_2;

use super::coefficients::{self, LN_2, LOG2_E, LOG10_2, LOG10_E};
use super::toolkit::{
    Pair, bits_of, is_subnormal, least_normal, nan_where, outside, pass_infinity, polynomial,
    two_to,
};
use super::{Bound, Definition};
use crate::lanes::{Float, Handle, Mask};

pub const LOG: Definition = Definition::Unary(log, Bound { single: 2, double: 1 });

fn log(x: Float<'_>) -> Float<'_> {
    logarithm(x, |k, f| natural(k, f, None))
}

pub const LOG2: Definition = Definition::Unary(log2, Bound { single: 2, double: 1 });

fn log2(x: Float<'_>) -> Float<'_> {
    logarithm(x, |k, f| k + in_base(f, LOG2_E.of(x), None))
}

pub const LOG10: Definition = Definition::Unary(log10, Bound { single: 2, double: 1 });

fn log10(x: Float<'_>) -> Float<'_> {
    let [high, low] = LOG10_2.of(x);
    logarithm(x, |k, f| k.mul_add(high, in_base(f, LOG10_E.of(x), Some(k * low))))
}

/// The logarithm of any `x`, given its `formula` in `k` and `f`.
fn logarithm<'b>(x: Float<'b>, formula: impl Fn(Float<'b>, Float<'b>) -> Float<'b>) -> Float<'b> {
    let [careful, common] = [split(x), split_normal(x)].map(|(k, f)| formula(k, f));
    is_special(x).fall_back(with_special_values(x, careful), common)
}

pub const LOG1P: Definition = Definition::Unary(log1p, Bound { single: 2, double: 1 });

fn log1p(x: Float<'_>) -> Float<'_> {
    // Where `x` is the larger, subtracting 1 again is exact until the tail ceases to matter.
    let sum = Pair::sum(x.splat(1.0), x);
    with_special_values(sum.head, of_pair(sum, 0)) | x.sign_bit()
}

/// `k` and `f`, for a positive finite `x`.
pub fn split(x: Float<'_>) -> (Float<'_>, Float<'_>) {
    let (subnormal, lift) = (is_subnormal(x), i64::from(x.fraction_bits()));
    let (k, f) = split_normal(subnormal.select_rarely(x * two_to(lift), x));
    (subnormal.select_rarely(k - lift as f64, k), f)
}

/// `k` and `f`, for an `x` that is not [special](is_special).
pub fn split_normal(x: Float<'_>) -> (Float<'_>, Float<'_>) {
    let Split { k, f, .. } = Split::of(x, 0);
    (k, f)
}

/// Whether `x` is anything but a positive number above the least normal one.
pub fn is_special(x: Float<'_>) -> Mask<'_> {
    outside(x, least_normal(x), f64::INFINITY)
}

/// `ln(2^doublings head + tail)`, for a positive normal head. A NaN in the tail carries through.
pub fn of_pair(x: Pair<'_>, doublings: i64) -> Float<'_> {
    let (k, f, lost) = split_pair(x, doublings);
    natural(k, f, f.pick(None, Some(lost)))
}

/// `ln(1 + x)` for `x` from 0 to 1, as accurate in `f32` as in `f64`.
pub fn of_one_plus(x: Float<'_>) -> Float<'_> {
    let (k, f, lost) = split_pair(Pair::sum(x.splat(1.0), x), 0);
    natural(k, f, Some(lost))
}

/// `k`, `f`, and what the rounding of `f` takes from the logarithm.
fn split_pair(x: Pair<'_>, doublings: i64) -> (Float<'_>, Float<'_>, Float<'_>) {
    let Split { k, f, reciprocal } = Split::of(x.head, doublings);
    let Pair { head: f, tail: lost } = Pair::product_plus(x.tail, reciprocal, f);
    (k, f, (-lost).mul_add(f, lost))
}

/// `logarithm` where `x` is positive and finite, and what a logarithm gives elsewhere.
fn with_special_values<'b>(x: Float<'b>, logarithm: Float<'b>) -> Float<'b> {
    let outside = nan_where(x.ne(0.0), x.splat(f64::NEG_INFINITY));
    x.le(0.0).select(outside, pass_infinity(x, logarithm))
}

struct Split<'b> {
    k: Float<'b>,
    f: Float<'b>,
    /// `2^-k`, or zero if that is not normal.
    reciprocal: Float<'b>,
}

impl<'b> Split<'b> {
    /// Of `2^doublings x`, for a positive normal `x`.
    fn of(x: Float<'b>, doublings: i64) -> Split<'b> {
        let (place, least) = (x.fraction_bits(), bits_of(FRAC_1_SQRT_2, x));
        // Few targets shift or convert signed 64-bit lanes, so there `k` is kept positive.
        let bias = x.pick(0, x.bias());
        let shifted = x.to_bits() + (((bias + doublings) << place) - least);
        let k = if x.width() == 32 {
            (shifted >> place).to_float(32)
        } else {
            let unit = two_to(place.into());
            ((shifted.unsigned() >> place).bits_as_float() | unit) - (unit + bias as f64)
        };
        let fraction_mask = bits_of(least_normal(x), x) - 1;
        let reciprocal = (bits_of(1.0, x) + (bias << place)) - (shifted & !fraction_mask);
        Split {
            k,
            f: ((shifted & fraction_mask) + least).bits_as_float() - 1.0,
            reciprocal: reciprocal.bits_as_float().max_or(0.0),
        }
    }
}

/// Two factors whose product is `ln(1 + f) - f`.
fn curvature(f: Float<'_>) -> (Float<'_>, Float<'_>) {
    if f.width() == 32 {
        return (f * f, polynomial(f, coefficients::LOG));
    }
    // `ln(1 + f) = 2 atanh s`, and `2 s = f - s f`. The division saves a dozen terms.
    let s = f / (f + 2.0);
    let square = s * s;
    (s, square.mul_add(polynomial(square, coefficients::ATANH.double), -f))
}

/// `k ln 2 + ln(1 + f) + extra`.
fn natural<'b>(k: Float<'b>, f: Float<'b>, extra: Option<Float<'b>>) -> Float<'b> {
    let ([high, low], (left, right)) = (LN_2.of(f), curvature(f));
    // In `f32`, the high part of `ln 2` happens to be accurate enough alone.
    if f.width() == 32 && extra.is_none() {
        return k.mul_add(high, left.mul_add(right, f));
    }
    let small = extra.map_or_else(|| k * low, |extra| k.mul_add(low, extra));
    k.mul_add(high, f + left.mul_add(right, small))
}

/// `ln(1 + f) * (high + low) + extra`.
fn in_base<'b>(f: Float<'b>, [high, low]: [f64; 2], extra: Option<Float<'b>>) -> Float<'b> {
    let (left, right) = curvature(f);
    let small = f.pick(extra, Some(extra.map_or_else(|| f * low, |extra| f.mul_add(low, extra))));
    let bend = left * right;
    f.mul_add(high, small.map_or_else(|| bend * high, |small| bend.mul_add(high, small)))
}
