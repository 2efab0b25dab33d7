//! `arcsinh`, `arccosh` and `arctanh`, as logarithms of operands found to twice the precision.

use super::toolkit::{Pair, nan_where, pass_infinity, rough_reciprocal, two_to};
use super::{Bound, Definition, log};
use crate::lanes::Float;

pub const ARCSINH: Definition = Definition::Unary(arcsinh, Bound { single: 2, double: 1 });

/// `ln(a + sqrt(a^2 + 1))`.
fn arcsinh(x: Float<'_>) -> Float<'_> {
    let a = moderate(x.abs());
    let root = a.mul_add(a, 1.0).sqrt();
    let residual = a.mul_add(a, (-root).mul_add(root, 1.0));
    finish(x.abs(), Pair::sum(root, a), root, residual) | x.sign_bit()
}

pub const ARCCOSH: Definition = Definition::Unary(arccosh, Bound { single: 2, double: 1 });

/// `ln(a + sqrt(a^2 - 1))`.
fn arccosh(x: Float<'_>) -> Float<'_> {
    let a = moderate(x);
    let (root, excess) = (a.mul_add(a, -1.0).sqrt(), a - 1.0);
    let residual = excess.mul_add(excess, (-root).mul_add(root, excess + excess));
    nan_where(x.lt(1.0), finish(x, Pair::sum(a, root), root, residual))
}

/// `magnitude`, held where its square does not overflow but has long since swamped a 1.
fn moderate(magnitude: Float<'_>) -> Float<'_> {
    magnitude.min_or(two_to(i64::from(magnitude.fraction_bits()) / 2 + 3))
}

/// The logarithm of `sum`, which holds a `root` whose square falls short by `residual`. Where
/// the magnitude was moderated, it is that of twice the magnitude.
fn finish<'b>(
    magnitude: Float<'b>,
    sum: Pair<'b>,
    root: Float<'b>,
    residual: Float<'b>,
) -> Float<'b> {
    let tail = residual.mul_add(rough_reciprocal(root + root), sum.tail);
    let half = moderate(magnitude).lt(magnitude).select(magnitude, sum.head * 0.5);
    pass_infinity(magnitude, log::of_pair(Pair { head: half, tail }, 1))
}

pub const ARCTANH: Definition = Definition::Unary(arctanh, Bound { single: 2, double: 1 });

/// `ln(1 + 2a / (1 - a)) / 2`.
fn arctanh(x: Float<'_>) -> Float<'_> {
    let a = x.abs();
    let (twice, below) = (a + a, 1.0 - a);
    let (overshoot, reciprocal) = ((below - 1.0) + a, 1.0 / below);
    let head = twice.mul_add(reciprocal, 1.0);
    let quotient = head - 1.0;
    let residual = quotient.mul_add(overshoot, (-quotient).mul_add(below, twice));
    let logarithm = log::of_pair(Pair { head, tail: residual * reciprocal }, 0);
    let magnitude = nan_where(a.gt(1.0), pass_infinity(head, logarithm) * 0.5);
    // Near zero the tail is as large as the quotient, and its roundings would show.
    a.lt(x.pick(two_to(-13), two_to(-27))).select(x, magnitude | x.sign_bit())
}
