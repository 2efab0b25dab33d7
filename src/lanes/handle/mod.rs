//! Typed handles on lane values, so that an expansion reads like its formula.
//!
//! A handle knows its width only at run time, so one expansion serves every width. A plain
//! number beside a handle becomes a constant of the handle's type.

mod float;
mod int;
mod mask;

pub(super) use float::Float;
pub(super) use int::Int;
pub(super) use mask::Mask;

use super::{Builder, Primitive, Type, ValueId, Variance};

/// A value of the program that `builder` is building.
#[derive(Clone, Copy)]
pub(super) struct Value<'b> {
    pub builder: &'b Builder,
    pub id: ValueId,
}

impl<'b> Value<'b> {
    pub fn ty(self) -> Type {
        self.builder.type_of(self.id)
    }

    /// `primitive` on this value and then `others`, with a result of type `ty`.
    pub fn emit(self, primitive: Primitive, ty: Type, others: &[Value<'b>]) -> Value<'b> {
        let mut operands = [self.id; 3];
        others.iter().zip(&mut operands[1..]).for_each(|(other, operand)| *operand = other.id);
        Value { id: self.builder.emit(primitive, ty, &operands[..=others.len()]), ..self }
    }

    /// `primitive` on operands that all have the result's type.
    pub fn apply(self, primitive: Primitive, others: &[Value<'b>]) -> Value<'b> {
        debug_assert!(others.iter().all(|other| other.ty() == self.ty()), "{primitive:?}");
        self.emit(primitive, self.ty(), others)
    }

    fn compare(self, primitive: Primitive, other: Value<'b>) -> Mask<'b> {
        debug_assert_eq!(self.ty(), other.ty(), "{primitive:?}");
        Mask(self.emit(primitive, Type::Mask(self.ty().bits()), &[other]))
    }

    /// A constant of the same program.
    pub fn constant(self, ty: Type, bits: u64) -> Value<'b> {
        Value { id: self.builder.constant(ty, bits), ..self }
    }
}

/// What all handles have in common.
pub(super) trait Handle<'b>: Copy {
    fn value(self) -> Value<'b>;

    /// A handle of the same kind on another value.
    fn rewrap(self, value: Value<'b>) -> Self;

    /// The bits in each lane.
    fn width(self) -> u8 {
        self.value().ty().bits()
    }

    /// Whether all lanes of a row are equal. Work on such values happens outside the loop.
    fn is_uniform(self) -> bool {
        let Value { builder, id } = self.value();
        builder.instruction(id).variance < Variance::Lane
    }
}

/// A handle of type `H`, or a plain number that can become one.
pub(super) trait Operand<H> {
    /// This operand, in the type of `model`.
    fn like(self, model: H) -> H;
}

impl<'b, H: Handle<'b>> Operand<H> for H {
    fn like(self, _model: H) -> H {
        self
    }
}

/// One element of any dtype. A half is a `Float` of 32 bits that holds a half's value.
#[derive(Clone, Copy)]
pub(super) enum Lane<'b> {
    Bool(Mask<'b>),
    Int(Int<'b>),
    Float(Float<'b>),
}

impl<'b> Handle<'b> for Lane<'b> {
    fn value(self) -> Value<'b> {
        match self {
            Lane::Bool(mask) => mask.value(),
            Lane::Int(int) => int.value(),
            Lane::Float(float) => float.value(),
        }
    }

    fn rewrap(self, value: Value<'b>) -> Self {
        match self {
            Lane::Bool(mask) => Lane::Bool(mask.rewrap(value)),
            Lane::Int(int) => Lane::Int(int.rewrap(value)),
            Lane::Float(float) => Lane::Float(float.rewrap(value)),
        }
    }
}

/// Implements binary operators between handles, and with a `$number` on either side.
macro_rules! operators {
    ($handle:ident, $number:ty: $($operator:ident $method:ident $primitive:ident),*) => {$(
        impl<'b, T: Operand<$handle<'b>>> std::ops::$operator<T> for $handle<'b> {
            type Output = $handle<'b>;

            fn $method(self, other: T) -> $handle<'b> {
                self.binary(Primitive::$primitive, other)
            }
        }

        impl<'b> std::ops::$operator<$handle<'b>> for $number {
            type Output = $handle<'b>;

            fn $method(self, other: $handle<'b>) -> $handle<'b> {
                self.like(other).binary(Primitive::$primitive, other)
            }
        }
    )*};
}
use operators;
