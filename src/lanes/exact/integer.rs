//! The operations on integers.

use super::{integer_division, power};
use crate::ir::Op;
use crate::lanes::{Bounds, Handle, Int, Lane, Primitive, Shift, Sign};

/// A unary `op` ignores `b`.
pub(super) fn apply<'b>(op: Op, a: Int<'b>, b: Int<'b>) -> Lane<'b> {
    let result = match op {
        Op::Equal => return Lane::Bool(a.eq(b)),
        Op::Less => return Lane::Bool(a.lt(b)),
        Op::LessEqual => return Lane::Bool(a.le(b)),

        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply => a * b,
        Op::FloorDivide | Op::Remainder | Op::Fmod => integer_division::apply(op, a, b),
        Op::IntegerPower => power::power(a, b),
        Op::Negative => -a,
        Op::Abs => a.magnitude(),
        Op::Sign if a.width() == 64 => a.sign_mask() + a.gt(0).to_bit(64),
        Op::Sign => a.clamp(Bounds::new(-1, 1)),
        Op::Minimum => a.min(b),
        Op::Maximum => a.max(b),

        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::ShiftLeft => shift(Shift::Left, a, b),
        Op::ShiftRight => shift(Shift::Right(a.sign), a, b),
        _ => unreachable!("{op:?} is not defined on integers"),
    };
    Lane::Int(a.rewrap(result.value()))
}

/// A negative count, like one of the width or more, shifts every bit out.
pub(super) fn shift<'b>(shift: Shift, a: Int<'b>, count: Int<'b>) -> Int<'b> {
    let (count, width) = (count.unsigned(), i64::from(a.width()));
    let primitive = if count.is_uniform() { Primitive::ShiftAll } else { Primitive::ShiftEach };
    match shift {
        Shift::Right(Sign::Signed) => a.binary(primitive(shift), count.min(width - 1)),
        _ => count.lt(width).select(a.binary(primitive(shift), count & (width - 1)), a.splat(0)),
    }
}
