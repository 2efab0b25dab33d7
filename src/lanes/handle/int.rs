//! Handles on integer lanes.

use super::{Float, Handle, Mask, Operand, Value, operators};
use crate::lanes::{Bounds, Primitive, Shift, Sign, Type};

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
        self.rewrap(self.value.complement())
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

    /// What this integer can be, whatever the inputs hold.
    pub fn bounds(self) -> Bounds {
        self.value.bounds(self.sign)
    }

    pub fn as_constant(self) -> Option<i128> {
        self.bounds().single()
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

    /// The nearest integer within `limits`, which may be wider than this type.
    pub fn clamp(self, limits: Bounds) -> Int<'b> {
        let own = Bounds::of(self.width(), self.sign);
        self.max(limits.low.max(own.low) as i64).min(limits.high.min(own.high) as i64)
    }

    /// The absolute value, which always fits because it is unsigned.
    pub fn magnitude(self) -> Int<'b> {
        if self.sign == Sign::Signed { self.unary(Primitive::Abs).unsigned() } else { self }
    }

    /// All ones where this is negative, and zero elsewhere.
    pub fn sign_mask(self) -> Int<'b> {
        self.rewrap(self.lt(0).to_int(self.width()).value)
    }

    /// Negated where `mask` is all ones, and unchanged where it is zero.
    pub fn negate_where(self, mask: Int<'b>) -> Int<'b> {
        (self ^ mask) - mask
    }

    /// The upper half of the product, with both read as unsigned.
    pub fn multiply_high(self, other: impl Operand<Self>) -> Int<'b> {
        self.binary(Primitive::MultiplyHigh, other).unsigned()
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

    pub fn le(self, other: impl Operand<Self>) -> Mask<'b> {
        let other = self.rewrap(other.like(self).value);
        let all = Bounds::of(self.width(), self.sign);
        // Moving a constant by one saves the complement.
        match (self.as_constant(), other.as_constant()) {
            (Some(least), _) if least > all.low => (self - 1).lt(other),
            (_, Some(most)) if most < all.high => self.lt(other + 1),
            _ => !self.gt(other),
        }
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

    /// The nearest integer of half the width and this sign, from 32 or 16 signed bits.
    pub fn saturate(self, sign: Sign) -> Int<'b> {
        Int::new(self.value.emit(Primitive::Saturate(sign), Type::Int(self.width() / 2), &[]), sign)
    }

    /// The float with the same bits.
    pub fn bits_as_float(self) -> Float<'b> {
        Float(self.value.emit(Primitive::Bitcast, Type::Float(self.width()), &[]))
    }

    /// The `float16` with these 16 bits, as an `f32`.
    pub fn bits_as_half(self) -> Float<'b> {
        Float(self.value.emit(Primitive::FromHalf, Type::Float(32), &[]))
    }

    /// The nearest float to this integer read as signed: from 32 bits, or from 64 to 64.
    pub fn to_float(self, width: u8) -> Float<'b> {
        Float(self.value.emit(Primitive::Convert, Type::Float(width), &[]))
    }
}
