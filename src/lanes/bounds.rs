//! The interval that an integer or a mask is known to lie in, whatever the inputs hold.

use super::{Builder, Primitive, Shift, Sign, Type, ValueId};

/// The integers from `low` to `high`. As the bounds of a value, they count modulo its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bounds {
    pub low: i128,
    pub high: i128,
}

impl Bounds {
    pub fn new(low: i128, high: i128) -> Bounds {
        Bounds { low, high }
    }

    /// Every integer of this width and sign.
    pub fn of(width: u8, sign: Sign) -> Bounds {
        match sign {
            Sign::Signed => Bounds::new(-1 << (width - 1), (1 << (width - 1)) - 1),
            Sign::Unsigned => Bounds::new(0, (1 << width) - 1),
        }
    }

    /// The only integer within, if there is just one.
    pub fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    /// Whether an integer of this width and sign holds them all.
    pub fn fit(self, width: u8, sign: Sign) -> bool {
        let all = Bounds::of(width, sign);
        all.low <= self.low && self.high <= all.high
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> u128 {
        self.low.unsigned_abs().max(self.high.unsigned_abs())
    }

    /// The bounds once wrapped to this width and sign.
    pub fn wrap(self, width: u8, sign: Sign) -> Bounds {
        let all = Bounds::of(width, sign);
        let low = ((self.low - all.low) & ((1 << width) - 1)) + all.low;
        let span = self.high - self.low;
        if span <= all.high - low { Bounds::new(low, low + span) } else { all }
    }

    fn map(self, rising: impl Fn(i128) -> i128) -> Bounds {
        Bounds::new(rising(self.low), rising(self.high))
    }

    fn zip(self, other: Bounds, rising: impl Fn(i128, i128) -> i128) -> Bounds {
        Bounds::new(rising(self.low, other.low), rising(self.high, other.high))
    }

    fn union(self, other: Bounds) -> Bounds {
        Bounds::new(self.low.min(other.low), self.high.max(other.high))
    }

    fn times(self, factor: i128) -> Bounds {
        let (first, second) = (self.low * factor, self.high * factor);
        Bounds::new(first.min(second), first.max(second))
    }

    /// Every integer of no more bits, and negative only if one of these is.
    fn with_any_bits(self) -> Bounds {
        let limit = (self.high.max(!self.low) as u128 + 1).next_power_of_two() as i128;
        Bounds::new(if self.low < 0 { -limit } else { 0 }, limit - 1)
    }

    /// The bounds of a mask that may be known to be set, or to be clear.
    fn of_mask(always: bool, never: bool) -> Bounds {
        Bounds::new(if never { 0 } else { -1 }, if always { -1 } else { 0 })
    }
}

/// The bounds of `primitive` on `operands`. Of a float, only a constant's bits are known.
pub(super) fn infer(
    builder: &Builder,
    primitive: Primitive,
    ty: Type,
    operands: &[ValueId],
) -> Bounds {
    let width = ty.bits();
    let read = |place: usize, sign| {
        builder.bounds(operands[place]).wrap(builder.type_of(operands[place]).bits(), sign)
    };
    let signed = |place| read(place, Sign::Signed);
    let unsigned = |place| read(place, Sign::Unsigned);
    let unknown = Bounds::of(width, Sign::Signed);
    let is_float = |ty| matches!(ty, Type::Float(_));
    let bounds = match primitive {
        Primitive::Constant(bits) => Bounds::new(bits.into(), bits.into()),
        _ if is_float(ty) || operands.is_empty() || is_float(builder.type_of(operands[0])) => {
            unknown
        }
        Primitive::Bitcast => builder.bounds(operands[0]),
        Primitive::Extend(sign) => read(0, sign),
        Primitive::Narrow => signed(0),
        Primitive::Saturate(sign) => {
            let limits = Bounds::of(width, sign);
            signed(0).map(|end| end.clamp(limits.low, limits.high))
        }
        Primitive::Select | Primitive::SelectRarely => signed(1).union(signed(2)),

        Primitive::And if signed(0).low >= 0 || signed(1).low >= 0 => {
            Bounds::new(0, unsigned(0).high.min(unsigned(1).high))
        }
        Primitive::AndNot if signed(0).low >= 0 => Bounds::new(0, signed(0).high),
        Primitive::And | Primitive::AndNot | Primitive::Or | Primitive::Xor => {
            signed(0).union(signed(1)).with_any_bits()
        }
        Primitive::ShiftBy(Shift::Left, count) => signed(0).times(1 << count),
        Primitive::ShiftBy(Shift::Right(sign), count) => read(0, sign).map(|end| end >> count),

        Primitive::Add => signed(0).zip(signed(1), |a, b| a + b),
        Primitive::Subtract => signed(0).zip(signed(1).times(-1), |a, b| a + b),
        Primitive::Multiply => {
            signed(0).times(signed(1).low).union(signed(0).times(signed(1).high))
        }
        Primitive::MultiplyHigh => {
            unsigned(0).zip(unsigned(1), |a, b| ((a as u128 * b as u128) >> width) as i128)
        }
        Primitive::Abs => Bounds::new(signed(0).low.max(0), signed(0).magnitude() as i128),
        Primitive::Min(sign) => read(0, sign).zip(read(1, sign), i128::min),
        Primitive::Max(sign) => read(0, sign).zip(read(1, sign), i128::max),

        Primitive::Equal => {
            let (a, b) = (signed(0), signed(1));
            Bounds::of_mask(a == b && a.single().is_some(), a.high < b.low || b.high < a.low)
        }
        Primitive::Less(sign) => {
            let (a, b) = (read(0, sign), read(1, sign));
            Bounds::of_mask(a.high < b.low, a.low >= b.high)
        }
        _ => unknown,
    };
    match ty {
        Type::Mask(_) if bounds.single().is_none() => Bounds::of_mask(false, false),
        _ if bounds.high - bounds.low > unknown.high - unknown.low => unknown,
        _ => {
            // Starting within the signed range keeps later sums and products inside an `i128`.
            let low = Bounds::new(bounds.low, bounds.low).wrap(width, Sign::Signed).low;
            Bounds::new(low, low + (bounds.high - bounds.low))
        }
    }
}
