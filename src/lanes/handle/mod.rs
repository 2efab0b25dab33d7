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

use super::{Bounds, Builder, Primitive, Sign, Type, ValueId, Variance};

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
        let mut operands = smallvec::SmallVec::<[_; 3]>::new();
        operands.push(self.id);
        others.iter().for_each(|other| operands.push(other.id));
        Value { id: self.builder.emit(primitive, ty, &operands), ..self }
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

    pub fn constant_bits(self) -> Option<u64> {
        self.builder.constant_bits(self.id)
    }

    /// What these bits can be, read as an integer with this sign.
    pub fn bounds(self, sign: Sign) -> Bounds {
        self.builder.bounds(self.id).wrap(self.ty().bits(), sign)
    }

    /// The primitive that computes this value.
    pub fn primitive(self) -> Primitive {
        self.builder.instruction(self.id).primitive
    }

    /// An operand of [`Value::primitive`].
    pub fn operand(self, place: usize) -> Value<'b> {
        Value { id: self.builder.instruction(self.id).operands[place], ..self }
    }

    /// The two operands, if this value is `primitive` of a value and a constant.
    pub fn with_constant(self, primitive: Primitive) -> Option<(Value<'b>, u64)> {
        let bits = (self.primitive() == primitive).then(|| self.operand(1).constant_bits())??;
        Some((self.operand(0), bits))
    }

    /// Every bit flipped.
    pub fn complement(self) -> Value<'b> {
        self.apply(Primitive::Xor, &[self.constant(self.ty(), u64::MAX)])
    }

    /// The value that this one is the complement of.
    pub fn complement_of(self) -> Option<Value<'b>> {
        let (inner, bits) = self.with_constant(Primitive::Xor)?;
        (bits == self.ty().ones()).then_some(inner)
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

impl<'b> Lane<'b> {
    /// The handle of a `bool`.
    pub fn mask(self) -> Mask<'b> {
        let Lane::Bool(mask) = self else { unreachable!("the graph types this as bool") };
        mask
    }

    /// The handle of an integer.
    pub fn int(self) -> Int<'b> {
        let Lane::Int(int) = self else { unreachable!("the graph types this as an integer") };
        int
    }

    /// The handle of a float.
    pub fn float(self) -> Float<'b> {
        let Lane::Float(float) = self else { unreachable!("the graph types this as a float") };
        float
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
