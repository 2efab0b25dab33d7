//! The operations and casts whose every bit the language specifies.

use super::{Builder, Int, Lane, Mask};
use crate::dtype::DType;
use crate::ir::{Op, Overflow};

/// The element of `dtype` that is stored as `bits`.
pub(super) fn decode<'b>(_bits: Int<'b>, _dtype: DType) -> Lane<'b> {
    todo!()
}

/// The bits that store `value`, an element of `dtype`.
pub(super) fn encode<'b>(_value: Lane<'b>, _dtype: DType) -> Int<'b> {
    todo!()
}

/// The element of `dtype` with these bits, as a constant that later operations can inspect.
pub(super) fn constant(_builder: &Builder, _bits: u64, _dtype: DType) -> Lane<'_> {
    todo!()
}

/// `op` on `operands`. `dtype` is that of the first operand, or for `Where` of the others.
pub(super) fn apply<'b>(_op: Op, _dtype: DType, _operands: &[Lane<'b>]) -> Lane<'b> {
    todo!()
}

/// `value` converted between dtypes. Under `Overflow::Error` it is known to fit.
pub(super) fn cast<'b>(
    _value: Lane<'b>,
    _from: DType,
    _to: DType,
    _overflow: Overflow,
) -> Lane<'b> {
    todo!()
}

/// The lanes where a cast to the integer type `to` is a fault under `Overflow::Error`.
pub(super) fn overflows<'b>(_value: Lane<'b>, _from: DType, _to: DType) -> Mask<'b> {
    todo!()
}
