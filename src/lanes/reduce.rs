//! How two states of a reduction merge. An element is a state too.

use smallvec::{SmallVec, smallvec};

use super::{Float, Lane, Mask, exact};
use crate::dtype::DType;
use crate::ir::Op;
use crate::plan::Reducer;

pub(super) fn merge<'b>(
    reducer: Reducer,
    a: &[Lane<'b>],
    b: &[Lane<'b>],
) -> SmallVec<[Lane<'b>; 2]> {
    match (reducer, a, b) {
        (Reducer::Simple(op, dtype), &[a], &[b]) => smallvec![exact::apply(op, dtype, &[a, b])],
        (Reducer::PairwiseSum, &[Lane::Float(a)], &[Lane::Float(b)]) => {
            smallvec![Lane::Float(a + b)]
        }
        (
            Reducer::ScaledProduct,
            &[Lane::Float(a), Lane::Int(a_exponent)],
            &[Lane::Float(b), Lane::Int(b_exponent)],
        ) => {
            // Both mantissas are in [1/2, 1), so one doubling brings their product back there.
            let product = a * b;
            let small = product.abs().lt(0.5);
            let exponent = a_exponent + b_exponent + small.to_int(64);
            smallvec![Lane::Float(small.select(product + product, product)), Lane::Int(exponent)]
        }
        (
            Reducer::ComplexProduct(_),
            &[Lane::Float(x), Lane::Float(y), Lane::Int(a_exponent)],
            &[Lane::Float(u), Lane::Float(v), Lane::Int(b_exponent)],
        ) => {
            // Both magnitudes are from 1/2 to sqrt(2), and one doubling or halving keeps theirs so.
            let (re, im) = (x * u - y * v, x * v + y * u);
            let square = re * re + im * im;
            let (small, large) = (square.lt(0.5), square.gt(2.0));
            let scale =
                |it: Float<'b>| Lane::Float(small.select(it + it, large.select(it * 0.5, it)));
            let exponent = a_exponent + b_exponent + small.to_int(64) - large.to_int(64);
            smallvec![scale(re), scale(im), Lane::Int(exponent)]
        }
        (Reducer::Extreme { least, key, payload }, &[a, a_payload], &[b, b_payload]) => {
            let better = is_better(least, key, a, b);
            let mut tied = test(Op::Equal, key, [a, b]);
            if let (Lane::Float(a), Lane::Float(b)) = (a, b) {
                tied = tied | (a.is_nan() & b.is_nan());
            }
            let replace = better | (tied & test(Op::Less, payload, [b_payload, a_payload]));
            smallvec![replace.select(b, a), replace.select(b_payload, a_payload)]
        }
        _ => unreachable!("a state has its reducer's parts"),
    }
}

/// As [`merge`], where `b` is an element that comes after all those in `a`, and so loses a tie.
/// An element that ties with the identity leaves the identity's payload.
pub(super) fn merge_later<'b>(
    reducer: Reducer,
    a: &[Lane<'b>],
    b: &[Lane<'b>],
) -> SmallVec<[Lane<'b>; 2]> {
    let Reducer::Extreme { least, key, .. } = reducer else { return merge(reducer, a, b) };
    let better = is_better(least, key, a[0], b[0]);
    a.iter().zip(b).map(|(&a, &b)| better.select(b, a)).collect()
}

/// Whether `b` beats `a` outright. A NaN beats any number.
fn is_better<'b>(least: bool, key: DType, a: Lane<'b>, b: Lane<'b>) -> Mask<'b> {
    let [low, high] = if least { [b, a] } else { [a, b] };
    match a {
        Lane::Float(a) => a.eq(a) & !test(Op::LessEqual, key, [high, low]),
        _ => test(Op::Less, key, [low, high]),
    }
}

fn test(comparison: Op, dtype: DType, operands: [Lane<'_>; 2]) -> Mask<'_> {
    let Lane::Bool(outcome) = exact::apply(comparison, dtype, &operands) else {
        unreachable!("a comparison gives a mask")
    };
    outcome
}
