//! Handles on `f32` and `f64` lanes.

use super::{Handle, Int, Mask, Operand, Value, operators};
use crate::lanes::{Primitive, Rounding, Routine, Sign, Type};

/// Lanes of `f32` or `f64`. Every operation rounds once; none is contracted or reordered.
#[derive(Clone, Copy)]
pub(in crate::lanes) struct Float<'b>(pub Value<'b>);

impl<'b> Handle<'b> for Float<'b> {
    fn value(self) -> Value<'b> {
        self.0
    }

    fn rewrap(self, value: Value<'b>) -> Self {
        Float(value)
    }
}

impl<'b> Operand<Float<'b>> for f64 {
    fn like(self, model: Float<'b>) -> Float<'b> {
        let bits = model.pick((self as f32).to_bits().into(), self.to_bits());
        Float(model.0.constant(model.0.ty(), bits))
    }
}

operators!(Float, f64: Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);
operators!(Float, f64: BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl<'b> std::ops::Neg for Float<'b> {
    type Output = Float<'b>;

    fn neg(self) -> Float<'b> {
        self ^ -0.0
    }
}

impl<'b> Float<'b> {
    /// `single` for `f32` lanes, and `double` for `f64` lanes.
    pub fn pick<T>(self, single: T, double: T) -> T {
        if self.width() == 32 { single } else { double }
    }

    /// The stored bits of the significand: 23 or 52.
    pub fn fraction_bits(self) -> u8 {
        self.pick(23, 52)
    }

    /// The bias of the exponent: 127 or 1023.
    pub fn bias(self) -> i64 {
        self.pick(127, 1023)
    }

    /// Adding this rounds to an integer, and leaves that plus `offset` in the lowest bits.
    pub fn integer_shift(self, offset: i64) -> f64 {
        ((3 << (self.fraction_bits() - 1)) + offset) as f64
    }

    /// A constant of this handle's type.
    pub fn splat(self, number: f64) -> Float<'b> {
        number.like(self)
    }

    pub fn as_constant(self) -> Option<f64> {
        let bits = self.0.constant_bits()?;
        Some(self.pick(f32::from_bits(bits as u32).into(), f64::from_bits(bits)))
    }

    fn unary(self, primitive: Primitive) -> Float<'b> {
        Float(self.0.apply(primitive, &[]))
    }

    fn binary(self, primitive: Primitive, other: impl Operand<Self>) -> Float<'b> {
        Float(self.0.apply(primitive, &[other.like(self).0]))
    }

    /// `self * factor + addend`, rounded once. Negating an operand is free.
    pub fn mul_add(self, factor: impl Operand<Self>, addend: impl Operand<Self>) -> Float<'b> {
        let fma = Primitive::Fma { negate_product: false, negate_addend: false };
        Float(self.0.apply(fma, &[factor.like(self).0, addend.like(self).0]))
    }

    pub fn sqrt(self) -> Float<'b> {
        self.unary(Primitive::Sqrt)
    }

    pub fn round(self, rounding: Rounding) -> Float<'b> {
        self.unary(Primitive::Round(rounding))
    }

    pub fn abs(self) -> Float<'b> {
        self.binary(Primitive::AndNot, -0.0)
    }

    /// The sign bit alone, as `0.0` or `-0.0`.
    pub fn sign_bit(self) -> Float<'b> {
        self & -0.0
    }

    /// `self` if it is less than `other`, and otherwise, for a NaN too, `other`.
    pub fn min_or(self, other: impl Operand<Self>) -> Float<'b> {
        self.binary(Primitive::Min(Sign::Signed), other)
    }

    /// `self` if it is greater than `other`, and otherwise, for a NaN too, `other`.
    pub fn max_or(self, other: impl Operand<Self>) -> Float<'b> {
        self.binary(Primitive::Max(Sign::Signed), other)
    }

    /// No more than `limit`. A NaN stays NaN.
    pub fn at_most(self, limit: impl Operand<Self>) -> Float<'b> {
        limit.like(self).min_or(self)
    }

    /// No less than `limit`. A NaN stays NaN.
    pub fn at_least(self, limit: impl Operand<Self>) -> Float<'b> {
        limit.like(self).max_or(self)
    }

    /// `self * 2^exponent`, rounded once, for any signed `exponent` of the same width.
    pub fn scale(self, exponent: Int<'b>) -> Float<'b> {
        Float(self.0.emit(Primitive::Scale, self.0.ty(), &[exponent.value()]))
    }

    /// As [`Float::scale`], within the limits of [`Primitive::ScaleNearOne`].
    pub fn scale_near_one(self, exponent: Float<'b>) -> Float<'b> {
        self.binary(Primitive::ScaleNearOne, exponent)
    }

    pub fn eq(self, other: impl Operand<Self>) -> Mask<'b> {
        self.0.compare(Primitive::Equal, other.like(self).0)
    }

    pub fn ne(self, other: impl Operand<Self>) -> Mask<'b> {
        self.0.compare(Primitive::NotEqual, other.like(self).0)
    }

    pub fn lt(self, other: impl Operand<Self>) -> Mask<'b> {
        self.0.compare(Primitive::Less(Sign::Signed), other.like(self).0)
    }

    pub fn le(self, other: impl Operand<Self>) -> Mask<'b> {
        self.0.compare(Primitive::LessEqual, other.like(self).0)
    }

    pub fn gt(self, other: impl Operand<Self>) -> Mask<'b> {
        other.like(self).lt(self)
    }

    pub fn ge(self, other: impl Operand<Self>) -> Mask<'b> {
        other.like(self).le(self)
    }

    pub fn is_nan(self) -> Mask<'b> {
        self.ne(self)
    }

    /// The bits of the nearest `float16` to these `f32` lanes.
    pub fn to_half(self) -> Int<'b> {
        Int::new(self.0.emit(Primitive::ToHalf, Type::Int(16), &[]), Sign::Signed)
    }

    /// The same bits, as a signed integer.
    pub fn to_bits(self) -> Int<'b> {
        Int::new(self.0.emit(Primitive::Bitcast, Type::Int(self.width()), &[]), Sign::Signed)
    }

    /// The nearest float of `width` bits.
    pub fn resize(self, width: u8) -> Float<'b> {
        if width == self.width() {
            return self;
        }
        Float(self.0.emit(Primitive::Convert, Type::Float(width), &[]))
    }

    /// Truncated to a signed integer of 32 bits, or from `f64` also 64. Any value if it does not fit.
    pub fn to_int(self, width: u8) -> Int<'b> {
        Int::new(self.0.emit(Primitive::Convert, Type::Int(width), &[]), Sign::Signed)
    }

    /// `routine` of these `f64` lanes and `other`, one lane at a time.
    pub fn call(self, routine: Routine, other: impl Operand<Self>) -> Float<'b> {
        self.binary(Primitive::Call(routine), other)
    }
}
