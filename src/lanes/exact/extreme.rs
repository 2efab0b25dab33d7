//! The lesser and greater of two floats, where -0.0 is less than 0.0.
//!
//! The primitives give their second operand for a tie or a NaN, so the work is in those cases.

use crate::lanes::{Float, Handle};

/// NaN if either is.
pub(super) fn minimum<'b>(a: Float<'b>, b: Float<'b>) -> Float<'b> {
    // Or-ing bits keeps a NaN, and makes -0.0 of the two zeros.
    match uniform_second(a, b) {
        (x, limit) if limit.is_uniform() => x.at_most(limit) | if_zero_or_nan(limit, 0.0),
        _ => a.min_or(b) | b.min_or(a),
    }
}

/// NaN if either is.
pub(super) fn maximum<'b>(a: Float<'b>, b: Float<'b>) -> Float<'b> {
    // Adding keeps a NaN, and makes 0.0 of the two zeros.
    match uniform_second(a, b) {
        (x, limit) if limit.is_uniform() => x.at_least(limit) + if_zero_or_nan(limit, -0.0),
        _ => {
            let (first, second) = (a.max_or(b), b.max_or(a));
            (first | second) - (first ^ second)
        }
    }
}

/// NaN only if both are.
pub(super) fn fmin<'b>(a: Float<'b>, b: Float<'b>) -> Float<'b> {
    let (x, limit) = uniform_second(a, b);
    let lesser = x.min_or(limit.is_nan().select(x, limit));
    if is_never_zero(limit) { lesser } else { lesser | x.eq(limit).select(x, x.splat(0.0)) }
}

/// NaN only if both are.
pub(super) fn fmax<'b>(a: Float<'b>, b: Float<'b>) -> Float<'b> {
    let (x, limit) = uniform_second(a, b);
    let greater = x.max_or(limit.is_nan().select(x, limit));
    let ones = x.to_bits().splat(-1).bits_as_float();
    if is_never_zero(limit) { greater } else { greater & x.ne(limit).select(ones, x) }
}

fn uniform_second<'b>(a: Float<'b>, b: Float<'b>) -> (Float<'b>, Float<'b>) {
    if a.is_uniform() { (b, a) } else { (a, b) }
}

/// `limit` if it needs a correction, and otherwise the `identity` of the correcting operation.
fn if_zero_or_nan(limit: Float<'_>, identity: f64) -> Float<'_> {
    limit.abs().gt(0.0).select(identity, limit)
}

fn is_never_zero(x: Float<'_>) -> bool {
    x.as_constant().is_some_and(|number| number != 0.0)
}
