//! Handles on the outcomes of comparisons.

use super::{Handle, Int, Operand, Value, operators};
use crate::lanes::{Primitive, Sign, Type};

/// Lanes that are true or false. A mask changes width by itself to fit what it meets.
#[derive(Clone, Copy)]
pub(in crate::lanes) struct Mask<'b>(pub Value<'b>);

impl<'b> Handle<'b> for Mask<'b> {
    fn value(self) -> Value<'b> {
        self.0
    }

    fn rewrap(self, value: Value<'b>) -> Self {
        Mask(value)
    }
}

impl<'b> Operand<Mask<'b>> for bool {
    fn like(self, model: Mask<'b>) -> Mask<'b> {
        Mask(model.0.constant(model.0.ty(), if self { u64::MAX } else { 0 }))
    }
}

operators!(Mask, bool: BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl<'b> std::ops::Not for Mask<'b> {
    type Output = Mask<'b>;

    fn not(self) -> Mask<'b> {
        Mask(self.0.complement())
    }
}

impl<'b> Mask<'b> {
    /// Combines at the narrower width, which takes fewer registers. A uniform mask is resized
    /// outside the loop, so it always gives way.
    fn binary(self, primitive: Primitive, other: impl Operand<Self>) -> Mask<'b> {
        let other = other.like(self);
        let (_, width) = (self.is_uniform(), self.width()).min((other.is_uniform(), other.width()));
        Mask(self.resize(width).0.apply(primitive, &[other.resize(width).0]))
    }

    pub fn resize(self, width: u8) -> Mask<'b> {
        let mut value = self.0;
        if width > self.width() {
            value = value.emit(Primitive::Extend(Sign::Signed), Type::Mask(width), &[]);
        }
        while value.ty().bits() > width {
            value = value.emit(Primitive::Narrow, Type::Mask(value.ty().bits() / 2), &[]);
        }
        Mask(value)
    }

    /// -1 where set and 0 elsewhere, in `width` bits.
    pub fn to_int(self, width: u8) -> Int<'b> {
        Int::new(self.resize(width).0.emit(Primitive::Bitcast, Type::Int(width), &[]), Sign::Signed)
    }

    /// 1 where set and 0 elsewhere, in `width` bits.
    pub fn to_bit(self, width: u8) -> Int<'b> {
        match self.0.complement_of() {
            Some(clear) => Mask(clear).to_int(width) + 1,
            None => -self.to_int(width),
        }
    }

    /// `set` where the mask is set, and `clear` elsewhere. On masks, both have one width.
    pub fn select<H: Handle<'b>>(self, set: impl Operand<H>, clear: H) -> H {
        // Widening would hide a complement that swapping the arms makes free.
        match self.0.complement_of() {
            Some(opposite) => Mask(opposite).choose(Primitive::Select, clear, set.like(clear)),
            None => self.choose(Primitive::Select, set.like(clear), clear),
        }
    }

    /// As [`Mask::select`], where the mask is seldom set. The loop computes only `common`, and
    /// hands a block with a set lane to a slower one that computes both.
    pub fn select_rarely<H: Handle<'b>>(self, rare: impl Operand<H>, common: H) -> H {
        self.choose(Primitive::SelectRarely, rare.like(common), common)
    }

    /// `careful`, which `common` can stand for wherever the mask is clear. The loop computes only
    /// `common` until it meets a set lane, and from there on one that computes `careful` runs.
    pub fn fall_back<H: Handle<'b>>(self, careful: H, common: H) -> H {
        self.choose(Primitive::FallBack, careful, common)
    }

    fn choose<H: Handle<'b>>(self, primitive: Primitive, set: H, clear: H) -> H {
        let ty = clear.value().ty();
        debug_assert_eq!(set.value().ty(), ty);
        clear.rewrap(self.resize(ty.bits()).0.emit(primitive, ty, &[set.value(), clear.value()]))
    }
}
