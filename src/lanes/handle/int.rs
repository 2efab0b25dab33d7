//! Handles on integer lanes.

use super::{Float, Handle, Mask, Operand, Value, operators};
use crate::lanes::{Primitive, Shift, Sign, Type};

/// Lanes of signed or unsigned integers. Arithmetic wraps.
#[derive(Clone, Copy)]
pub(in crate::lanes) struct Int<'b> {
    value: Value<'b>,
    /// Decides comparisons, right shifts and widening.
    pub sign: Sign,
}

impl<'b> Handle<'b> for Int<'b> {
    fn value(self) -> Value<'b> {
        self.value
    }

    fn rewrap(self, value: Value<'b>) -> Self {
        Int { value, ..self }
    }
}

impl<'b> Operand<Int<'b>> for i64 {
    fn like(self, model: Int<'b>) -> Int<'b> {
        model.rewrap(model.value.constant(model.value.ty(), self as u64))
    }
}

operators!(Int, i64: Add add Add, Sub sub Subtract, Mul mul Multiply);
operators!(Int, i64: BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl<'b> std::ops::Neg for Int<'b> {
    type Output = Int<'b>;

    fn neg(self) -> Int<'b> {
        0 - self
    }
}

impl<'b> std::ops::Not for Int<'b> {
    type Output = Int<'b>;

    fn not(self) -> Int<'b> {
        self ^ -1
    }
}

impl<'b> std::ops::Shl<u8> for Int<'b> {
    type Output = Int<'b>;

    fn shl(self, count: u8) -> Int<'b> {
        self.unary(Primitive::ShiftBy(Shift::Left, count))
    }
}

impl<'b> std::ops::Shr<u8> for Int<'b> {
    type Output = Int<'b>;

    fn shr(self, count: u8) -> Int<'b> {
        self.unary(Primitive::ShiftBy(Shift::Right(self.sign), count))
    }
}

impl<'b> Int<'b> {
    pub fn new(value: Value<'b>, sign: Sign) -> Int<'b> {
        Int { value, sign }
    }

    /// The same bits, read as signed.
    pub fn signed(self) -> Int<'b> {
        Int { sign: Sign::Signed, ..self }
    }

    /// The same bits, read as unsigned.
    pub fn unsigned(self) -> Int<'b> {
        Int { sign: Sign::Unsigned, ..self }
    }

    /// A constant of this handle's type.
    pub fn splat(self, number: i64) -> Int<'b> {
        number.like(self)
    }

    pub fn as_constant(self) -> Option<i128> {
        let bits = self.value.builder.constant_bits(self.value.id)?;
        let spare = 64 - self.width();
        Some(match self.sign {
            Sign::Signed => ((bits << spare) as i64 >> spare).into(),
            Sign::Unsigned => bits.into(),
        })
    }

    pub fn unary(self, primitive: Primitive) -> Int<'b> {
        self.rewrap(self.value.apply(primitive, &[]))
    }

    pub fn binary(self, primitive: Primitive, other: impl Operand<Self>) -> Int<'b> {
        self.rewrap(self.value.apply(primitive, &[other.like(self).value]))
    }

    pub fn min(self, other: impl Operand<Self>) -> Int<'b> {
        self.binary(Primitive::Min(self.sign), other)
    }

    pub fn max(self, other: impl Operand<Self>) -> Int<'b> {
        self.binary(Primitive::Max(self.sign), other)
    }

    pub fn eq(self, other: impl Operand<Self>) -> Mask<'b> {
        self.value.compare(Primitive::Equal, other.like(self).value)
    }

    pub fn lt(self, other: impl Operand<Self>) -> Mask<'b> {
        self.value.compare(Primitive::Less(self.sign), other.like(self).value)
    }

    pub fn gt(self, other: impl Operand<Self>) -> Mask<'b> {
        other.like(self).value.compare(Primitive::Less(self.sign), self.value)
    }

    /// Extended by its sign, or cut to its low bits.
    pub fn resize(self, width: u8) -> Int<'b> {
        let mut value = self.value;
        if width > self.width() {
            value = value.emit(Primitive::Extend(self.sign), Type::Int(width), &[]);
        }
        while value.ty().bits() > width {
            value = value.emit(Primitive::Narrow, Type::Int(value.ty().bits() / 2), &[]);
        }
        self.rewrap(value)
    }

    /// The float with the same bits.
    pub fn bits_as_float(self) -> Float<'b> {
        Float(self.value.emit(Primitive::Bitcast, Type::Float(self.width()), &[]))
    }

    /// The nearest float to this integer read as signed: from 32 bits, or from 64 to 64.
    pub fn to_float(self, width: u8) -> Float<'b> {
        Float(self.value.emit(Primitive::Convert, Type::Float(width), &[]))
    }
}
