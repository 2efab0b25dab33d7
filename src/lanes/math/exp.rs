//! `exp`, `exp2` and `expm1`, and the reduction `x = n ln 2 + r` that other functions build on.

use std::f64::consts::LOG2_E;

use super::coefficients::{self, LN_2};
use super::toolkit::{Nearest, Pair, pass_tiny, polynomial};
use super::{Bound, ByWidth, Definition};
use crate::lanes::Float;

/// `e^x` is far below the subnormals from here down. Some CPUs are slow to round near them.
pub const UNDERFLOW: ByWidth<f64> = ByWidth { single: -150.0, double: -770.0 };
/// `e^x` is infinite from here up.
pub const OVERFLOW: ByWidth<f64> = ByWidth { single: 89.0, double: 710.0 };

pub const EXP: Definition = Definition::Unary(exp, Bound { single: 2, double: 1 });

fn exp(x: Float<'_>) -> Float<'_> {
    let x = clamp(x);
    let n = Nearest::to_product(x, LOG2_E, 2 * x.bias());
    let [high, low] = LN_2.of(x);
    let r = n.value.mul_add(-low, n.value.mul_add(-high, x));
    scale(polynomial(r, coefficients::EXP.of(x)).mul_add(r, 1.0), n)
}

pub const EXP2: Definition = Definition::Unary(exp2, Bound { single: 2, double: 1 });

fn exp2(x: Float<'_>) -> Float<'_> {
    let x = x.at_least(x.pick(-216.0, -1110.0)).at_most(x.pick(128.0, 1024.0));
    let n = Nearest::to(x, 2 * x.bias());
    let r = x - n.value;
    scale(polynomial(r, coefficients::EXP2.of(x)).mul_add(r, 1.0), n)
}

pub const EXPM1: Definition = Definition::Unary(expm1, Bound { single: 2, double: 1 });

fn expm1(x: Float<'_>) -> Float<'_> {
    let clamped = x.at_least(x.pick(-18.0, -38.0)).at_most(OVERFLOW.of(x));
    // Half of the result comes first, since `2^n` can overflow where the result does not.
    let n = Nearest::to_product(clamped, LOG2_E, x.bias() - 1);
    let (factor, Pair { head, tail }) = (n.power_of_two(), growth(reduce(clamped, n, None)));
    let half = factor.mul_add(tail, factor.mul_add(head, factor - 0.5));
    pass_tiny(x, half + half)
}

/// `x`, within the range where `e^x` changes.
pub fn clamp(x: Float<'_>) -> Float<'_> {
    x.at_least(UNDERFLOW.of(x)).at_most(OVERFLOW.of(x))
}

/// `x + extra - n ln 2`. The head is exact.
pub fn reduce<'b>(x: Float<'b>, n: Nearest<'b>, extra: Option<Float<'b>>) -> Pair<'b> {
    let [high, low] = LN_2.of(x);
    Pair {
        head: n.value.mul_add(-high, x),
        tail: extra.map_or_else(|| n.value * -low, |extra| n.value.mul_add(-low, extra)),
    }
}

/// `e^r - 1` for a reduced `r`, with the same head.
pub fn growth(r: Pair<'_>) -> Pair<'_> {
    let whole = r.rounded();
    Pair { tail: (whole * whole).mul_add(curvature(whole), r.tail), ..r }
}

/// `e^r - 1` for a reduced `r`.
pub fn rounded_growth(r: Float<'_>) -> Float<'_> {
    (r * r).mul_add(curvature(r), r)
}

fn curvature(r: Float<'_>) -> Float<'_> {
    polynomial(r, coefficients::EXPM1.of(r))
}

/// `value * 2^n`. This is cheapest where `n` is offset by twice the bias.
pub fn scale<'b>(value: Float<'b>, n: Nearest<'b>) -> Float<'b> {
    value.scale_near_one(n.value)
}
