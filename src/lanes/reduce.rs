//! How two states of a reduction merge. An element is a state too, so this is also the step.

use smallvec::{SmallVec, smallvec};

use super::{Lane, Mask, exact};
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
        (Reducer::Extreme { least, key, payload }, &[a, a_payload], &[b, b_payload]) => {
            let mut better = test(Op::Less, key, if least { [b, a] } else { [a, b] });
            let mut tied = test(Op::Equal, key, [a, b]);
            if let (Lane::Float(a), Lane::Float(b)) = (a, b) {
                better = better | (b.is_nan() & a.eq(a));
                tied = tied | (a.is_nan() & b.is_nan());
            }
            let replace = better | (tied & test(Op::Less, payload, [b_payload, a_payload]));
            smallvec![replace.select(b, a), replace.select(b_payload, a_payload)]
        }
        _ => unreachable!("a state has its reducer's parts"),
    }
}

fn test(comparison: Op, dtype: DType, operands: [Lane<'_>; 2]) -> Mask<'_> {
    let Lane::Bool(outcome) = exact::apply(comparison, dtype, &operands) else {
        unreachable!("a comparison gives a mask")
    };
    outcome
}
