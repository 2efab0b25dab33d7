//! The operations and casts whose every bit the language specifies.

mod cast;
mod exponent;
mod extreme;
mod float;
mod float_division;
mod half;
mod integer;
mod integer_division;
mod power;

pub(super) use cast::{cast, overflows};

use super::{Builder, Float, Handle, Int, Lane, Mask, Primitive, Sign, Type, Value};
use crate::dtype::{DType, Kind};
use crate::ir::Op;

/// The element of `dtype` that is stored as `bits`.
pub(super) fn decode(bits: Int<'_>, dtype: DType) -> Lane<'_> {
    match dtype.kind() {
        Kind::Bool => Lane::Bool(!bits.eq(0)),
        Kind::Float => Lane::Float(half::decode(bits, dtype)),
        Kind::Signed | Kind::Unsigned => Lane::Int(Int::new(bits.value(), sign_of(dtype))),
        Kind::Complex => unreachable!("a stream holds one part"),
    }
}

/// The bits that store `value`, an element of `dtype`.
pub(super) fn encode(value: Lane<'_>, dtype: DType) -> Int<'_> {
    match value {
        Lane::Bool(mask) => mask.to_bit(8),
        Lane::Int(int) => int,
        Lane::Float(float) => half::encode(float, dtype),
    }
}

/// The element of `dtype` with these bits, as a constant that later operations can inspect.
pub(super) fn constant(builder: &Builder, bits: u64, dtype: DType) -> Lane<'_> {
    let value = |ty, bits| Value { builder, id: builder.constant(ty, bits) };
    if dtype == DType::Float16 {
        let single = ::half::f16::from_bits(bits as u16).to_f32();
        return Lane::Float(Float(value(Type::Float(32), single.to_bits().into())));
    }
    decode(Int::new(value(Type::Int(dtype.bits() as u8), bits), Sign::Signed), dtype)
}

/// `op` on `operands`. `dtype` is that of the first operand, or for `Where` of the others.
pub(super) fn apply<'b>(op: Op, dtype: DType, operands: &[Lane<'b>]) -> Lane<'b> {
    match (op, operands) {
        (Op::Where, &[condition, Lane::Bool(set), Lane::Bool(clear)]) => {
            let condition = condition.mask();
            Lane::Bool((condition & set) | (!condition & clear))
        }
        (Op::Where, &[condition, set, clear]) => condition.mask().select(set, clear),
        (Op::Callback(address), [first, others @ ..]) => {
            let others: Vec<_> = others.iter().map(|lane| lane.float().value()).collect();
            Lane::Float(Float(first.float().value().apply(Primitive::Callback(address), &others)))
        }
        (Op::NotEqual, [Lane::Bool(_) | Lane::Int(_), _]) => {
            Lane::Bool(!apply(Op::Equal, dtype, operands).mask())
        }
        _ => match operands[0] {
            Lane::Bool(a) => Lane::Bool(on_masks(op, a, operands[operands.len() - 1].mask())),
            Lane::Int(a) => integer::apply(op, a, operands[operands.len() - 1].int()),
            Lane::Float(_) => float::apply(op, dtype, operands),
        },
    }
}

/// A unary `op` ignores `b`.
fn on_masks<'b>(op: Op, a: Mask<'b>, b: Mask<'b>) -> Mask<'b> {
    match op {
        Op::And | Op::Minimum => a & b,
        Op::Or | Op::Maximum => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::Equal => !(a ^ b),
        Op::Less => !a & b,
        Op::LessEqual => !(a & !b),
        _ => unreachable!("{op:?} is not defined on bool"),
    }
}

fn sign_of(dtype: DType) -> Sign {
    if dtype.kind() == Kind::Unsigned { Sign::Unsigned } else { Sign::Signed }
}

/// `2^exponent`, for a constant.
fn power_of_two(exponent: u8) -> f64 {
    (1u128 << exponent) as f64
}
