//! Small literal integer powers, by squaring and multiplying.
//!
//! Each product's rounding error is carried along, except where the bound of `power` has room to
//! drop it. If the result is representable so is every lower power, and nothing is rounded.

use super::toolkit::greatest;
use crate::lanes::{Float, Handle};

/// `x^n`.
pub fn raise(x: Float<'_>, n: i32) -> Float<'_> {
    let count = n.unsigned_abs();
    match n {
        0 => x.splat(1.0),
        1 => x,
        -1 => 1.0 / x,
        2 => x * x,
        // One rounding before the last costs under an ULP, and two cost under two.
        4 if x.width() == 32 => raise(x * x, 2),
        3 => x * x * x,
        // The even power is rounded only once, or the cheap fourth would bring a third rounding.
        4.. if count % 2 == 1 => Factor { head: x, tail: None }.to_the(count - 1) * x,
        4.. => Factor { head: x, tail: None }.to_the(count),
        _ if count % 2 == 1 => Factor::reciprocal(x.abs()).to_the(count) | x.sign_bit(),
        _ => Factor::reciprocal(x.abs()).to_the(count),
    }
}

/// `head + tail`, where the tail is a rounding error.
#[derive(Clone, Copy)]
struct Factor<'b> {
    head: Float<'b>,
    tail: Option<Float<'b>>,
}

impl<'b> Factor<'b> {
    /// Inverting first lets the power overflow and underflow just where the result does.
    fn reciprocal(magnitude: Float<'b>) -> Factor<'b> {
        let head = 1.0 / magnitude;
        // The residual is NaN at zero and at infinity.
        Factor { head, tail: Some((-head).mul_add(magnitude, 1.0).max_or(-1.0) * head) }
    }

    /// The power for a `count` of 2 or more, which must not be negative, rounded once.
    fn to_the(self, count: u32) -> Float<'b> {
        let (left, right) = self.factors(count);
        match left.cross_terms(right, None) {
            // After an overflow they are NaN or infinite, and must not cancel the product.
            Some(small) => left.head.mul_add(right.head, small.max_or(-greatest(small))),
            None => left.head * right.head,
        }
    }

    /// Two factors of the power for a `count` of 2 or more. Each level halves the count or makes
    /// it even, so the depth is at most 12.
    fn factors(self, count: u32) -> (Factor<'b>, Factor<'b>) {
        let lower = match if count % 2 == 1 { count - 1 } else { count / 2 } {
            1 => self,
            lower => {
                let (left, right) = self.factors(lower);
                let head = left.head * right.head;
                let lost = left.head.mul_add(right.head, -head);
                Factor { head, tail: left.cross_terms(right, Some(lost)) }
            }
        };
        (lower, if count % 2 == 1 { self } else { lower })
    }

    /// What the tails add to the product of the heads, plus `start`.
    fn cross_terms(self, other: Factor<'b>, start: Option<Float<'b>>) -> Option<Float<'b>> {
        let add = |sum: Option<Float<'b>>, head: Float<'b>, tail: Option<Float<'b>>| match tail {
            Some(tail) => Some(sum.map_or_else(|| head * tail, |sum| head.mul_add(tail, sum))),
            None => sum,
        };
        if self.head.value().id == other.head.value().id {
            return add(start, self.head + self.head, self.tail);
        }
        add(add(start, other.head, self.tail), self.head, other.tail)
    }
}
