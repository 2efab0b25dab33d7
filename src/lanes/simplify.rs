//! Rewrites of one primitive that change no bit, but for the sign or payload of a NaN.

use super::builder::Builder;
use super::program::{Primitive, Type, ValueId};

/// A simpler way to the value of `primitive` on `operands`, if there is one.
pub(super) fn rewrite(
    builder: &Builder,
    primitive: Primitive,
    ty: Type,
    operands: &[ValueId],
) -> Option<ValueId> {
    let first = *operands.first()?;
    let source = builder.instruction(first);
    match (primitive, source.primitive) {
        (Primitive::Bitcast, _) if source.ty == ty => Some(first),
        (Primitive::Bitcast, Primitive::Constant(bits)) => Some(builder.constant(ty, bits)),
        (Primitive::Bitcast, Primitive::Bitcast) => {
            Some(builder.emit(primitive, ty, &source.operands))
        }
        (Primitive::ShiftBy(_, 0), _) => Some(first),
        (Primitive::ToHalf, Primitive::RoundToHalf) => {
            Some(builder.emit(primitive, ty, &source.operands))
        }
        (Primitive::Fma { negate_product, negate_addend }, _) => {
            let (place, positive) =
                (0..3).find_map(|place| Some((place, negation_of(builder, operands[place])?)))?;
            let mut operands = [operands[0], operands[1], operands[2]];
            operands[place] = positive;
            let fma = Primitive::Fma {
                negate_product: negate_product ^ (place < 2),
                negate_addend: negate_addend ^ (place == 2),
            };
            Some(builder.emit(fma, ty, &operands))
        }
        _ => None,
    }
}

/// The float that `value` is the negation of.
fn negation_of(builder: &Builder, value: ValueId) -> Option<ValueId> {
    let instruction = builder.instruction(value);
    let sign = 1 << (instruction.ty.bits() - 1);
    let negates = instruction.primitive == Primitive::Xor
        && builder.constant_bits(instruction.operands[1]) == Some(sign);
    negates.then(|| instruction.operands[0])
}
