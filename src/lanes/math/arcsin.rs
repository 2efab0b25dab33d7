//! `arcsin` and `arccos`. Above 1/2 they use `arccos a = 2 arcsin sqrt((1 - a) / 2)`.

use std::f64::consts::{FRAC_PI_2, PI};

use super::coefficients::{self, COARSE_HALF_PI};
use super::toolkit::{only_where, polynomial};
use super::{Bound, Definition};
use crate::lanes::{Float, Mask};

pub const ARCSIN: Definition = Definition::Unary(arcsin, Bound { single: 2, double: 1 });

fn arcsin(x: Float<'_>) -> Float<'_> {
    let (folded, square, series) = fold(x);
    let r = folded.select(square.sqrt() * -2.0, x.abs());
    // The coarse head falls short, so this sum is under 1, and exact, wherever the result is.
    let [high, low] = COARSE_HALF_PI.of(x).map(|part| only_where(folded, x.splat(part)));
    ((high + r) + (r * square).mul_add(series, low)) | x.sign_bit()
}

pub const ARCCOS: Definition = Definition::Unary(arccos, Bound { single: 2, double: 1 });

fn arccos(x: Float<'_>) -> Float<'_> {
    let (folded, square, series) = fold(x);
    let root = square.sqrt();
    let r = folded.select((root + root) | x.sign_bit(), -x);
    let start = folded.select(only_where(x.lt(0.0), x.splat(PI)), x.splat(FRAC_PI_2));
    start + (r * square).mul_add(series, r)
}

/// Where `|x|` is above 1/2, the square of the reduced operand, and the series at that.
fn fold(x: Float<'_>) -> (Mask<'_>, Float<'_>, Float<'_>) {
    let square = (x * x).min_or(x.abs().mul_add(-0.5, 0.5));
    (x.abs().gt(0.5), square, polynomial(square, coefficients::ARCSIN.of(x)))
}
