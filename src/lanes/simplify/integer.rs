//! Rewrites of integer arithmetic.

use crate::lanes::{Handle, Int, Primitive, Shift, Sign, Type, Value};

pub(super) fn binary<'b>(primitive: Primitive, a: Value<'b>, b: Value<'b>) -> Option<Value<'b>> {
    use Primitive::*;

    let constant = b.constant_bits();
    let both_fit =
        |width| [a, b].iter().all(|it| it.bounds(Sign::Unsigned).fit(width, Sign::Unsigned));
    let (x, y) = (Int::new(a, Sign::Signed), Int::new(b, Sign::Signed));
    let simpler = match (primitive, constant) {
        (Add | Subtract, Some(0)) => x,
        (Add, Some(last)) if let Some((inner, first)) = a.with_constant(Add) => {
            x.rewrap(inner) + first.wrapping_add(last) as i64
        }
        (Subtract, Some(bits)) => x + (bits as i64).wrapping_neg(),
        (Add, _) if let Some(y) = negation_of(y) => x - y,
        (Add, _) if let Some(x) = negation_of(x) => y - x,
        (Subtract, _) if let Some(y) = negation_of(y) => x + y,
        (Subtract, _)
            if let (Some(_), Some((inner, _))) = (x.as_constant(), b.with_constant(Add)) =>
        {
            (x - y.rewrap(b.operand(1))) - y.rewrap(inner)
        }

        (Multiply, Some(bits)) if bits.is_power_of_two() => x << bits.ilog2() as u8,
        (Multiply, Some(bits)) if bits == a.ty().ones() => -x,
        (Multiply, _) if let Some(mask) = mask_of(y) => x & mask,
        (Multiply, _) if let Some(mask) = mask_of(x) => y & mask,
        (MultiplyLowHalves, _) if [a, b].iter().any(|it| it.constant_bits() == Some(0)) => {
            x.splat(0)
        }

        (Min(sign) | Max(sign), _) => {
            let (first, second) = (a.bounds(sign), b.bounds(sign));
            let (lesser, greater) = match () {
                _ if first.high <= second.low => (x, y),
                _ if second.high <= first.low => (y, x),
                _ => return None,
            };
            if primitive == Min(sign) { lesser } else { greater }
        }
        (Equal | Less(_), _) if a.id == b.id => {
            let outcome = if primitive == Equal { u64::MAX } else { 0 };
            return Some(a.constant(Type::Mask(x.width()), outcome));
        }
        (Less(Sign::Unsigned), _) if both_fit(x.width() - 1) => return Some(x.lt(y).value()),
        (ShiftAll(shift) | ShiftEach(shift), Some(count)) => x.unary(ShiftBy(shift, count as u8)),
        _ => return None,
    };
    Some(simpler.value())
}

pub(super) fn abs(a: Value<'_>) -> Option<Value<'_>> {
    let bounds = a.bounds(Sign::Signed);
    match bounds {
        _ if bounds.low >= 0 => Some(a),
        _ if bounds.high <= 0 => Some((-Int::new(a, Sign::Signed)).value()),
        _ => None,
    }
}

pub(super) fn shift_by(shift: Shift, count: u8, a: Value<'_>) -> Option<Value<'_>> {
    let width = a.ty().bits();
    let by = |value: Value<'_>, shift, count| value.apply(Primitive::ShiftBy(shift, count), &[]).id;
    let id = match (shift, a.primitive()) {
        _ if count == 0 => a.id,
        (Shift::Right(Sign::Signed), _) if a.bounds(Sign::Signed).low >= 0 => {
            by(a, Shift::Right(Sign::Unsigned), count)
        }
        (_, Primitive::ShiftBy(first, earlier)) if first == shift && earlier + count < width => {
            by(a.operand(0), shift, earlier + count)
        }
        // A mask that only clears bits that are shifted out.
        (Shift::Right(_), Primitive::And) => {
            let (inner, kept) = a.with_constant(Primitive::And)?;
            (kept >> count == a.ty().ones() >> count).then(|| by(inner, shift, count))?
        }
        _ => return None,
    };
    Some(Value { id, ..a })
}

/// The integer that `x` is the negation of.
fn negation_of(x: Int<'_>) -> Option<Int<'_>> {
    let value = x.value();
    let negates =
        value.primitive() == Primitive::Subtract && value.operand(0).constant_bits() == Some(0);
    negates.then(|| x.rewrap(value.operand(1)))
}

/// All ones where `x` is 1, if it is a `bool` that was cast to an integer.
fn mask_of(x: Int<'_>) -> Option<Int<'_>> {
    negation_of(x).filter(|mask| mask.bounds().fit(1, Sign::Signed))
}
