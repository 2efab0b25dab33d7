//! Rewrites of float arithmetic.

use crate::lanes::{Float, Handle, Primitive, Type, Value};

pub(super) fn binary<'b>(primitive: Primitive, a: Value<'b>, b: Value<'b>) -> Option<Value<'b>> {
    use Primitive::*;

    let (x, y) = (Float(a), Float(b));
    let mask = |set: bool| a.constant(Type::Mask(x.width()), if set { u64::MAX } else { 0 });
    if primitive == Scale {
        return (b.constant_bits() == Some(0)).then_some(a);
    }
    match (primitive, x.as_constant(), y.as_constant()) {
        (Equal, Some(x), Some(y)) => Some(mask(x == y)),
        (NotEqual, Some(x), Some(y)) => Some(mask(x != y)),
        (Less(_), Some(x), Some(y)) => Some(mask(x < y)),
        (LessEqual, Some(x), Some(y)) => Some(mask(x <= y)),
        (Add, _, Some(zero)) if zero == 0.0 && zero.is_sign_negative() => Some(a),
        (Multiply, _, Some(1.0)) => Some(a),
        (Divide, _, Some(divisor)) => {
            let reciprocal = y.splat(1.0 / divisor).as_constant()?;
            let is_power_of_two = divisor.is_normal() && divisor.to_bits().trailing_zeros() >= 52;
            (is_power_of_two && reciprocal.is_finite()).then(|| (x * reciprocal).value())
        }
        (Min(_), Some(limit), _) if limits(y, 4).1 <= limit => Some(b),
        (Max(_), Some(limit), _) if limits(y, 4).0 >= limit => Some(b),
        _ => None,
    }
}

/// The least and greatest that `x` can be if it is not NaN, as far as the last `steps`
/// operations tell. This finds a `clip` that makes a saturating cast's own clamp idle.
fn limits(x: Float<'_>, steps: u8) -> (f64, f64) {
    let unknown = (f64::NEG_INFINITY, f64::INFINITY);
    let primitive = x.0.primitive();
    if steps == 0 || !matches!(primitive, Primitive::Min(_) | Primitive::Max(_) | Primitive::Add) {
        return unknown;
    }
    let (a, b) = (Float(x.0.operand(0)), Float(x.0.operand(1)));
    let number = |x: Float<'_>| x.as_constant().filter(|number| !number.is_nan());
    let inner = |x| limits(x, steps - 1);
    match (primitive, number(a), number(b)) {
        (Primitive::Add, _, Some(0.0)) => inner(a),
        (Primitive::Min(_), Some(limit), _) => (inner(b).0.min(limit), inner(b).1.min(limit)),
        (Primitive::Max(_), Some(limit), _) => (inner(b).0.max(limit), inner(b).1.max(limit)),
        (Primitive::Max(_), _, Some(limit)) => (limit, inner(a).1.max(limit)),
        _ => unknown,
    }
}

/// Absorbs a negated operand into the signs of a fused multiply-add.
pub(super) fn fma(
    negate_product: bool,
    negate_addend: bool,
    mut operands: [Value<'_>; 3],
) -> Option<Value<'_>> {
    let sign = 1 << (operands[0].ty().bits() - 1);
    let negation_of = |place: usize| match operands[place].with_constant(Primitive::Xor)? {
        (positive, bits) if bits == sign => Some((place, positive)),
        _ => None,
    };
    let (place, positive) = (0..3).find_map(negation_of)?;
    operands[place] = positive;
    let fma = Primitive::Fma {
        negate_product: negate_product ^ (place < 2),
        negate_addend: negate_addend ^ (place == 2),
    };
    Some(operands[0].apply(fma, &operands[1..]))
}
