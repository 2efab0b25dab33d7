//! `erf` and `erfc`. Each is one exponential of one polynomial over its whole range, since lanes
//! would have to compute every piece of a piecewise fit.

use std::f64::consts::LOG2_E;

use super::coefficients::{self, ERFC_SHAPE, LN_2};
use super::toolkit::{Nearest, Pair, long_polynomial, two_to};
use super::{Bound, Definition, exp};
use crate::lanes::Float;

pub const ERF: Definition = Definition::Unary(erf, Bound { single: 2, double: 2 });

/// `-expm1(-a - a P(a))`.
fn erf(x: Float<'_>) -> Float<'_> {
    let a = x.abs().at_most(x.pick(4.0, 6.0));
    let exponent = (-a).mul_add(long_polynomial(a, coefficients::ERF.of(x)), -a);
    let n = Nearest::to_product(exponent, LOG2_E, x.bias());
    // The low part of `ln 2` fades with `2^n` faster than `n` grows.
    let r = n.value.mul_add(-LN_2.of(x)[0], exponent);
    let factor = n.power_of_two();
    (-factor).mul_add(exp::rounded_growth(r), 1.0 - factor) | x.sign_bit()
}

pub const ERFC: Definition = Definition::Unary(erfc, Bound { single: 2, double: 2 });

/// `e^(P(q) - a^2) / (c + d a)`. The divisor keeps `P` small, and so its rounding errors.
fn erfc(x: Float<'_>) -> Float<'_> {
    const LIFT: i64 = 96;
    let [centre, constant, slope] = ERFC_SHAPE;
    let a = x.abs().at_most(x.pick(10.25, 27.5));
    let divisor = Pair::product_plus(a, x.splat(slope), x.splat(constant));
    let reciprocal = 1.0 / divisor.head;
    let square = Pair::product(a, a);
    // A small relative error is undone by adding it to the exponent.
    let shortfall = (-reciprocal).mul_add(divisor.tail, (-reciprocal).mul_add(divisor.head, 1.0));
    let (q, series) = ((a - centre) / (a + centre), coefficients::ERFC.of(x));
    let rest = q.mul_add(long_polynomial(q, &series[1..]), (shortfall - square.tail) + series[0]);

    let n = Nearest::to_product(rest - square.head, LOG2_E, x.bias() + LIFT);
    let [high, low] = LN_2.of(x);
    let r = n.value.mul_add(-high, -square.head) + n.value.mul_add(-low, rest);
    let lifted = reciprocal.mul_add(exp::rounded_growth(r), reciprocal) * n.power_of_two();
    let upper_tail = lifted * two_to(-LIFT);
    x.lt(0.0).select(2.0 - upper_tail, upper_tail)
}
