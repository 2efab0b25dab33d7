//! Each primitive that some target lacks, written over other primitives.
//!
//! A stand-in may use a primitive that has a stand-in of its own. Every chain ends, because
//! every target has:
//!
//! | Primitives | On |
//! |---|---|
//! | `Bitcast`, logic, `Select`, `Add`, `Subtract`, `Equal`, signed `Less`, `Extend`, `SwapBytes` | all widths |
//! | Arithmetic, comparisons, `Min`, `Max`, `Sqrt`, `Fma`, `Round` | floats |
//! | `Convert` | floats and `Int(32)` |
//! | `Min`, `Max`, `Abs` | 8, 16 and 32 bits |
//! | `Multiply`, `ShiftBy`, `Saturate` | 16 and 32 bits |
//! | `ShiftEach` | 32 bits |
//! | `Divide`, `Narrow`, and `ShiftBy` and `ShiftEach` with no sign | 64 bits |
//! | `MultiplyLowHalves`, or both `Multiply` and `MultiplyHigh` | 64 bits |

pub(super) mod convert;
mod half;
mod integer;
mod scale;

use super::{Builder, Float, Handle, Int, Primitive, Sign, Type, Value, ValueId};

/// The value of `primitive` on `operands`, computed without it, if that can be done.
pub(super) fn expand(
    builder: &Builder,
    primitive: Primitive,
    ty: Type,
    operands: &[ValueId],
) -> Option<ValueId> {
    use Primitive::*;

    let first = Value { builder, id: *operands.first()? };
    let operand = |place: usize| Value { builder, id: operands[place] };
    let int = |place: usize| Int::new(operand(place), Sign::Signed);
    let stand_in = match (primitive, first.ty(), ty) {
        (Less(Sign::Unsigned), ..) => integer::less_unsigned(int(0), int(1)).value(),
        (Min(_) | Max(_), Type::Int(_), _) => integer::extreme(primitive, int(0), int(1)).value(),
        (Abs, ..) => int(0).negate_where(int(0).sign_mask()).value(),
        (Multiply, Type::Int(_), _) => integer::multiply(int(0), int(1)).value(),
        (MultiplyHigh, ..) => integer::multiply_high(int(0), int(1)).value(),
        (ShiftBy(shift, count), ..) => integer::shift_by(shift, count, int(0)).value(),
        (ShiftAll(shift), ..) => integer::shift_all(shift, int(0), int(1)).value(),
        (ShiftEach(shift), ..) => integer::shift_each(shift, int(0), int(1)).value(),

        (Narrow, ..) => integer::narrow(first, ty),
        (Convert, Type::Int(64), _) => convert::to_double(int(0)).value(),
        (Convert, _, Type::Int(64)) => convert::truncate(Float(first)).value(),
        (FromHalf, ..) => half::from_half(int(0)).value(),
        (ToHalf, ..) => half::to_half(Float(first)).value(),
        (RoundToHalf, ..) if builder.supports(ToHalf, ty, Type::Int(16)) => {
            Float(first).to_half().bits_as_half().value()
        }
        (RoundToHalf, ..) => half::round_to_half(Float(first)).value(),
        (Scale, ..) => scale::scale(Float(first), int(1)).value(),
        (ScaleNearOne, ..) => scale::near_one(Float(first), Float(operand(1))).value(),
        _ => return None,
    };
    Some(stand_in.id)
}
