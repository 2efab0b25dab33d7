//! `sinh`, `cosh` and `tanh`, by their addition formulas on `x = n ln 2 + r`.

use std::f64::consts::LOG2_E;

use super::coefficients::{self, LN_2};
use super::toolkit::{Nearest, Pair, bits_of, odd_series, pass_tiny, polynomial};
use super::{Bound, Definition, exp};
use crate::lanes::{Float, Handle};

pub const SINH: Definition = Definition::Unary(sinh, Bound { single: 2, double: 1 });

fn sinh(x: Float<'_>) -> Float<'_> {
    let parts = Parts::of(x);
    pass_tiny(x, parts.combine(parts.half_sinh, parts.half_cosh) | x.sign_bit())
}

pub const COSH: Definition = Definition::Unary(cosh, Bound { single: 2, double: 1 });

fn cosh(x: Float<'_>) -> Float<'_> {
    let parts = Parts::of(x);
    parts.combine(parts.half_cosh, parts.half_sinh)
}

/// The hyperbolic functions of both parts of `|x| = n ln 2 + r`.
struct Parts<'b> {
    /// Of `n ln 2`, and halved, since they can overflow where the result does not.
    half_sinh: Float<'b>,
    half_cosh: Float<'b>,
    sinh_r: Pair<'b>,
    cosh_r_minus_one: Float<'b>,
}

impl<'b> Parts<'b> {
    fn of(x: Float<'b>) -> Parts<'b> {
        let magnitude = x.abs().at_most(x.pick(89.5, 710.5));
        let n = Nearest::to_product(magnitude, LOG2_E, x.bias() - 2);
        let rising = n.power_of_two();
        // An exponent that falls out of range borrows from the sign.
        let falling = (2 * bits_of(0.25, x) - rising.to_bits()).bits_as_float().max_or(0.0);
        let reduced = exp::reduce(magnitude, n, None);
        let r = reduced.rounded();
        let square = r * r;
        let series = polynomial(square, coefficients::SINH.of(x));
        Parts {
            half_sinh: rising - falling,
            half_cosh: rising + falling,
            sinh_r: Pair { tail: (square * r).mul_add(series, reduced.tail), ..reduced },
            cosh_r_minus_one: square * polynomial(square, coefficients::COSH.of(x)),
        }
    }

    /// `2 (even cosh r + odd sinh r)`.
    fn combine(&self, even: Float<'b>, odd: Float<'b>) -> Float<'b> {
        let tail = even.mul_add(self.cosh_r_minus_one, odd * self.sinh_r.tail);
        let half = odd.mul_add(self.sinh_r.head, even) + tail;
        half + half
    }
}

pub const TANH: Definition = Definition::Unary(tanh, Bound { single: 2, double: 2 });

/// With `x = n ln 2 / 2 + r`, the `tanh` of the first part is `(2^n - 1) / (2^n + 1)`.
fn tanh(x: Float<'_>) -> Float<'_> {
    let saturated = x.pick(10.0, 20.0);
    let x = x.at_least(-saturated).at_most(saturated);
    let n = Nearest::to_product(x, 2.0 * LOG2_E, x.bias());
    let [high, low] = LN_2.of(x);
    let r = n.value.mul_add(-high / 2.0, x);
    let square = r * r;
    let series = polynomial(square, coefficients::TANH.of(x));
    // In `f32`, the high part of `ln 2` happens to be accurate enough alone.
    let tanh_r = if x.width() == 32 {
        odd_series(r, square, series)
    } else {
        r + r.mul_add(square.mul_add(series, 0.0), n.value * (-low / 2.0))
    };
    let (above, below) = (1.0 + n.power_of_two(), 1.0 - n.power_of_two());
    above.mul_add(tanh_r, -below) / (-below).mul_add(tanh_r, above)
}
