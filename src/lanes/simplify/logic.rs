//! Rewrites of bitwise logic and selection, on any type.

use super::range;
use crate::lanes::Primitive::{self, And, AndNot, Bitcast, Or, Select, Xor};
use crate::lanes::{Sign, Value};

pub(super) fn bitwise<'b>(primitive: Primitive, a: Value<'b>, b: Value<'b>) -> Option<Value<'b>> {
    let zero = || a.constant(a.ty(), 0);
    if let Some(bits) = b.constant_bits() {
        return with_constant(primitive, a, bits);
    }
    match (primitive, a.complement_of(), b.complement_of()) {
        (And | Or, ..) if a.id == b.id => Some(a),
        (Xor | AndNot, ..) if a.id == b.id => Some(zero()),
        (AndNot, ..) if a.constant_bits() == Some(0) => Some(a),
        (And, _, Some(b)) => Some(a.apply(AndNot, &[b])),
        (And, Some(a), _) => Some(b.apply(AndNot, &[a])),
        (AndNot, _, Some(b)) => Some(a.apply(And, &[b])),
        // A complement moves outward, where a selection or a store absorbs it.
        (AndNot, Some(a), _) => Some(a.apply(Or, &[b]).complement()),
        (Or, Some(a), Some(b)) => Some(a.apply(And, &[b]).complement()),
        (Xor, Some(a), _) => Some(a.apply(Xor, &[b]).complement()),
        (Xor, _, Some(b)) => Some(a.apply(Xor, &[b]).complement()),
        (And, ..) => range::conjunction(a, b),
        _ => None,
    }
}

fn with_constant(primitive: Primitive, a: Value<'_>, bits: u64) -> Option<Value<'_>> {
    let (ty, ones) = (a.ty(), a.ty().ones());
    let combine = |other: u64| match primitive {
        And => other & bits,
        Or => other | bits,
        Xor => other ^ bits,
        _ => other & !bits,
    };
    if let Some(other) = a.constant_bits() {
        return Some(a.constant(ty, combine(other)));
    }
    // Bits above the highest that `a` can have are clear already.
    let possible = u64::MAX.checked_shr((a.bounds(Sign::Unsigned).high as u64).leading_zeros())?;
    match primitive {
        AndNot => Some(a.apply(And, &[a.constant(ty, !bits)])),
        And if bits & possible == possible => Some(a),
        And if bits & possible == 0 => Some(a.constant(ty, 0)),
        Or | Xor if bits == 0 => Some(a),
        Or if bits == ones => Some(a.constant(ty, ones)),
        _ => {
            let (inner, earlier) = a.with_constant(primitive)?;
            Some(inner.apply(primitive, &[a.constant(ty, combine(earlier))]))
        }
    }
}

pub(super) fn select<'b>(
    primitive: Primitive,
    mask: Value<'b>,
    set: Value<'b>,
    clear: Value<'b>,
) -> Option<Value<'b>> {
    let ty = set.ty();
    let bits = || mask.emit(Bitcast, ty, &[]);
    match (mask.constant_bits(), set.constant_bits(), clear.constant_bits()) {
        (Some(0), ..) => Some(clear),
        (Some(_), ..) => Some(set),
        _ if set.id == clear.id => Some(set),
        _ if primitive != Select => None,
        _ if let Some(mask) = mask.complement_of() => Some(mask.emit(Select, ty, &[clear, set])),
        (_, _, Some(0)) => Some(set.apply(And, &[bits()])),
        (_, Some(0), _) => Some(clear.apply(AndNot, &[bits()])),
        (_, Some(ones), _) if ones == ty.ones() => Some(clear.apply(Or, &[bits()])),
        _ => None,
    }
}
