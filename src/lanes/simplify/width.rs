//! Rewrites of conversions, most of which undo or continue another.

use crate::lanes::{Float, Handle, Int, Mask, Primitive, Shift, Sign, Type, Value};

pub(super) fn conversion(primitive: Primitive, ty: Type, a: Value<'_>) -> Option<Value<'_>> {
    use Primitive::*;

    let source = || a.operand(0);
    let is_mask = matches!(ty, Type::Mask(_));
    let resize = |value, sign| match ty {
        Type::Mask(width) => Mask(value).resize(width).value(),
        _ => Int::new(value, sign).resize(ty.bits()).value(),
    };
    Some(match (primitive, a.primitive()) {
        (Bitcast, _) if a.ty() == ty => a,
        (Bitcast, Constant(bits)) => a.constant(ty, bits),
        (Bitcast, Bitcast) | (ToHalf, RoundToHalf) => source().emit(primitive, ty, &[]),

        (Extend(outer), Extend(inner)) if inner == outer || inner == Sign::Unsigned => {
            resize(source(), inner)
        }
        (Extend(sign), Narrow) if is_mask || source().bounds(sign).fit(a.ty().bits(), sign) => {
            resize(source(), sign)
        }
        (Narrow, Extend(sign)) => resize(source(), sign),
        // The complement then takes half the registers, or none if a store absorbs it.
        (Narrow, Xor) => a.complement_of()?.emit(Narrow, ty, &[]).complement(),

        // There and back, as a `bfloat16` that is only moved.
        (Narrow, ShiftBy(Shift::Right(_), count))
            if source().primitive() == ShiftBy(Shift::Left, count) && count <= ty.bits() =>
        {
            source().operand(0).emit(Narrow, ty, &[])
        }

        (Convert, Constant(_)) if matches!(ty, Type::Float(_)) => {
            let model = Float(a.constant(ty, 0));
            match a.ty() {
                Type::Float(_) => model.splat(Float(a).as_constant()?).value(),
                _ => model.splat(a.bounds(Sign::Signed).single()? as f64).value(),
            }
        }
        // Widening a float loses nothing, so the way back is idle.
        (Convert, Convert) if ty == Type::Float(32) && source().ty() == ty => {
            (a.ty() == Type::Float(64)).then(source)?
        }
        (ToHalf, FromHalf) => source(),
        // Clearing or flipping the sign needs no conversion.
        (ToHalf, logic @ (And | Xor)) if source().primitive() == FromHalf => {
            let (_, bits) = a.with_constant(logic)?;
            let changes_sign_only = bits == if logic == And { 0x7fff_ffff } else { 0x8000_0000 };
            changes_sign_only
                .then(|| source().operand(0).apply(logic, &[a.constant(ty, bits >> 16)]))?
        }
        (RoundToHalf, FromHalf | RoundToHalf) => a,
        _ => return None,
    })
}
