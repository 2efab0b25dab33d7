//! Rewrites of one primitive that change no bit, but for the sign or payload of a NaN.
//!
//! Each rule may assume that its operands are simplified already, and that a constant operand
//! of a commutative primitive comes second.

mod float;
mod integer;
mod logic;
mod range;
mod width;

use super::{Builder, Primitive, Type, Value, ValueId, bounds};

/// A simpler way to the value of `primitive` on `operands`, if there is one.
pub(super) fn rewrite(
    builder: &Builder,
    primitive: Primitive,
    ty: Type,
    operands: &[ValueId],
) -> Option<ValueId> {
    use Primitive::*;

    let first = Value { builder, id: *operands.first()? };
    if let Some(only) = bounds::infer(builder, primitive, ty, operands).single() {
        return Some(builder.constant(ty, only as u64));
    }
    let operand = |place: usize| Value { builder, id: operands[place] };
    let commutes = matches!(primitive, And | Or | Xor | Add | Multiply | Equal | NotEqual)
        || matches!((primitive, ty), (Min(_) | Max(_), Type::Int(_)));
    if commutes && first.constant_bits().is_some() && operand(1).constant_bits().is_none() {
        return Some(builder.emit(primitive, ty, &[operands[1], operands[0]]));
    }
    let simpler = match (primitive, first.ty()) {
        (Bitcast | Extend(_) | Narrow | Convert | ToHalf | RoundToHalf, _) => {
            width::conversion(primitive, ty, first)
        }
        (And | Or | Xor | AndNot, _) => logic::bitwise(primitive, first, operand(1)),
        (Select | SelectRarely | FallBack, _) => {
            logic::select(primitive, first, operand(1), operand(2))
        }
        (ShiftBy(shift, count), _) => integer::shift_by(shift, count, first),
        (Fma { negate_product, negate_addend }, _) => {
            float::fma(negate_product, negate_addend, [0, 1, 2].map(operand))
        }
        (_, Type::Int(_)) if operands.len() == 2 => integer::binary(primitive, first, operand(1)),
        (_, Type::Float(_)) if operands.len() == 2 => float::binary(primitive, first, operand(1)),
        (Abs, _) => integer::abs(first),
        _ => None,
    };
    simpler.map(|value| value.id)
}
