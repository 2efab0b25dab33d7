//! `sin`, `cos` and `tan`, from `x = n pi/2 + r`. All three emit the same reduction, and the first
//! two the same polynomials, so the builder shares them.

use std::f64::consts::FRAC_2_PI;

use super::coefficients::{self, HALF_PI};
use super::toolkit::{Nearest, Pair, between, odd_series, polynomial};
use super::{Bound, ByWidth, Definition, huge_angle};
use crate::lanes::{Float, Handle, Int, Mask};

/// Past these, three parts of `pi/2` are too few, and a finite lane is rare.
pub const HUGE: ByWidth<f64> = ByWidth { single: (1 << 17) as f64, double: (1 << 23) as f64 };

pub const SIN: Definition = Definition::Unary(sin, Bound { single: 2, double: 1 });

fn sin(x: Float<'_>) -> Float<'_> {
    let angle = Angle::of(x);
    angle.is_odd().select(angle.cos_r(), angle.sin_r()) ^ sign_from(angle.quadrant, 1)
}

pub const COS: Definition = Definition::Unary(cos, Bound { single: 2, double: 1 });

fn cos(x: Float<'_>) -> Float<'_> {
    let angle = Angle::of(x);
    angle.is_odd().select(angle.sin_r(), angle.cos_r()) ^ sign_from(angle.quadrant + 1, 1)
}

pub const TAN: Definition = Definition::Unary(tan, Bound { single: 2, double: 1 });

/// `r / c` or `-c / r`, where `c = r cot r` has a short series.
fn tan(x: Float<'_>) -> Float<'_> {
    let angle = Angle::of(x);
    let (odd, sign) = (angle.is_odd(), sign_from(angle.quadrant, 0));
    // Very near a multiple of `pi/2`, the tail is not small enough to divide by to first order.
    let r = angle.tail.map(|tail| Pair::sum(angle.r, tail));
    let head = r.map_or(angle.r, |r| r.head);
    let square = head * head;
    let c = Pair::product_plus(square, polynomial(square, coefficients::COT.of(x)), x.splat(1.0));
    // The tail of `r` changes `c` too. To first order, that is the same as a larger tail.
    let r = Pair { head, tail: r.map_or(x.splat(0.0), |r| r.tail * square.mul_add(0.875, 1.0)) };

    let (dividend, divisor) = (Pair::select(odd, c, r), Pair::select(odd, r, c));
    let reciprocal = 1.0 / divisor.head;
    let rough = dividend.head * reciprocal;
    let excess = rough.mul_add(divisor.head, -dividend.head) - dividend.tail;
    let excess = rough.mul_add(divisor.tail, excess);
    (-excess).mul_add(reciprocal, rough) ^ sign
}

/// The sign that is negative where this bit of the quadrant is set.
fn sign_from(quadrant: Int<'_>, bit: u8) -> Float<'_> {
    let moved = (quadrant << (quadrant.width() - 1 - bit)).bits_as_float();
    if bit == 0 { moved } else { moved.sign_bit() }
}

struct Angle<'b> {
    /// `n`, in the lowest two bits.
    quadrant: Int<'b>,
    r: Float<'b>,
    /// What rounding took from `r`. The bounds of `f32` have room to do without.
    tail: Option<Float<'b>>,
}

impl<'b> Angle<'b> {
    fn of(x: Float<'b>) -> Angle<'b> {
        let Nearest { value: n, bits: quadrant } = Nearest::to_product(x, FRAC_2_PI, 0);
        let [high, middle, low] = HALF_PI.of(x);
        let exact = n.mul_add(-high, x);
        let rough = n.mul_add(-middle, exact);
        // Written so that the tail of a zero is -0.0, which leaves the sign of `r` alone.
        let tail = n.mul_add(-low, n.mul_add(-middle, -(rough - exact)));
        let r = x.pick(n.mul_add(-low, rough), rough);

        let huge = between(x.abs(), HUGE.of(x), f64::INFINITY);
        let [head, rest] =
            [huge_angle::HEAD, huge_angle::TAIL].map(|routine| x.resize(64).call(routine, 0.0));
        let remainder = Pair::sum(head, rest);
        Angle {
            quadrant: huge.select_rarely(head.to_bits().resize(x.width()), quadrant),
            r: huge.select_rarely(x.pick(head.resize(32), remainder.head), r),
            tail: (x.width() == 64).then(|| huge.select_rarely(remainder.tail, tail)),
        }
    }

    fn is_odd(&self) -> Mask<'b> {
        (self.quadrant & 1).eq(1)
    }

    fn sin_r(&self) -> Float<'b> {
        let (r, square) = (self.r, self.r * self.r);
        let series = polynomial(square, coefficients::SIN.of(r));
        match self.tail {
            Some(tail) => r - (square * r).mul_add(series, -tail),
            None => odd_series(r, square, -series),
        }
    }

    /// The tail of `r` moves this by a third of an ULP at most, which the bound has room for.
    fn cos_r(&self) -> Float<'b> {
        let square = self.r * self.r;
        square.mul_add(polynomial(square, coefficients::COS.of(square)), 1.0)
    }
}
