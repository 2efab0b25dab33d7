//! `expit` and `logaddexp`.

use std::f64::consts::LOG2_E;

use super::coefficients::LN_2;
use super::toolkit::{Nearest, only_where, ordered, two_to};
use super::{Bound, Definition, exp, log};
use crate::lanes::Float;

pub const EXPIT: Definition = Definition::Unary(expit, Bound { single: 2, double: 2 });

/// `1 / (1 + e^-x)`, with both sides scaled down so that `e^-x` never overflows.
fn expit(x: Float<'_>) -> Float<'_> {
    const SCALE: i64 = -96;
    let x = x.at_least(exp::UNDERFLOW.of(x)).at_most(x.pick(18.0, 38.0));
    let n = Nearest::to_product(x, -LOG2_E, x.bias() + SCALE);
    let [high, low] = LN_2.of(x);
    let r = n.value.mul_add(-low, n.value.mul_add(-high, -x));
    let (one, factor) = (two_to(SCALE), n.power_of_two());
    one / (factor + factor.mul_add(exp::rounded_growth(r), one))
}

pub const LOGADDEXP: Definition = Definition::Binary(logaddexp, Bound { single: 2, double: 2 });

/// `greater + ln(1 + e^(lesser - greater))`.
fn logaddexp<'b>(x: Float<'b>, y: Float<'b>) -> Float<'b> {
    let (lesser, greater) = ordered(x, y);
    let floor = exp::UNDERFLOW.of(x);
    let gap = lesser - greater;
    // The exponential magnifies the gap's rounding, which shows when `greater` is near zero.
    let lost = only_where(gap.gt(floor), (lesser - gap) - greater);
    // Equal infinities have no difference.
    let gap = only_where(x.ne(y), gap).at_least(floor);
    let n = Nearest::to_product(gap, LOG2_E, 2 * x.bias());
    let ratio = exp::scale(1.0 + exp::growth(exp::reduce(gap, n, Some(lost))).rounded(), n);
    greater + log::of_one_plus(ratio)
}
