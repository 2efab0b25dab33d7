//! The lane program and its primitives.

use std::fmt;

use smallvec::SmallVec;

/// The position of an instruction in [`Program::instructions`], and so its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ValueId(pub u32);

impl ValueId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What one lane holds, and in how many bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    /// 8, 16, 32 or 64 bits. The sign belongs to the operation.
    Int(u8),
    /// 32 or 64 bits.
    Float(u8),
    /// The outcome of a comparison of lanes that wide: all ones or all zeros.
    Mask(u8),
}

impl Type {
    pub fn bits(self) -> u8 {
        let (Type::Int(bits) | Type::Float(bits) | Type::Mask(bits)) = self;
        bits
    }

    pub fn bytes(self) -> usize {
        usize::from(self.bits() / 8)
    }

    /// A lane with every bit set.
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }
}

/// How an operation reads integer lanes. On floats and masks it is always `Signed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sign {
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shift {
    Left,
    Right(Sign),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rounding {
    NearestEven,
    Down,
    Up,
    TowardZero,
}

/// A scalar function of the bits of two 64-bit lanes, for rare lanes only.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Routine {
    pub name: &'static str,
    pub function: extern "C" fn(u64, u64) -> u64,
}

/// One exactly specified operation on each lane. Operands have the result's type unless the
/// line says otherwise, and integer arithmetic wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Primitive {
    /// These bits, zero-extended.
    Constant(u64),
    /// The current element of a stream.
    Load(usize),
    /// The current address of a stream that counts elements and has no memory, as an `Int(64)`.
    Position(usize),
    /// In the first lane only: the same, at the first column that the loop takes of this row.
    FirstPosition(usize),
    /// The columns that lie between that one and the current one.
    Column,
    /// The value so far of one of [`Program::accumulators`].
    Accumulated(usize),
    /// The same accumulator of other lanes or in memory, which is being merged with this one.
    OtherAccumulated(usize),

    /// Between types of one width. Only all ones or all zeros may become a mask.
    Bitcast,
    /// On any type.
    And,
    Or,
    Xor,
    /// `a & !b`.
    AndNot,
    /// A mask of the result's width, the value where it is set, and the value where it is not.
    Select,
    /// As `Select`, where the mask is seldom set. No code generator sees this.
    SelectRarely,
    /// A mask, a value that is always right, and a cheaper one that is as good where the mask is
    /// clear. No code generator sees this.
    FallBack,

    /// On integers and floats.
    Add,
    Subtract,
    Multiply,
    /// On floats, and on unsigned `Int(64)` lanes whose divisor is never zero.
    Divide,
    /// On floats, `a < b ? a : b`: the second operand if they are unordered or equal.
    Min(Sign),
    /// On floats, `a > b ? a : b`.
    Max(Sign),

    /// From integers or floats to a mask of their width.
    Equal,
    Less(Sign),
    /// From floats to a mask. True if either is NaN.
    NotEqual,
    /// From floats to a mask.
    LessEqual,

    /// On signed integers.
    Abs,
    /// The upper half of an unsigned product.
    MultiplyHigh,
    /// On `Int(64)`: the whole unsigned product of the lanes' lower halves.
    MultiplyLowHalves,
    /// By a fixed count below the width.
    ShiftBy(Shift, u8),
    /// By the second operand: one count below the width, the same in every lane.
    ShiftAll(Shift),
    /// By the second operand: a count below the width for each lane.
    ShiftEach(Shift),
    SwapBytes,

    /// On floats.
    Sqrt,
    /// `±(a * b) ± c`, rounded once.
    Fma {
        negate_product: bool,
        negate_addend: bool,
    },
    Round(Rounding),
    /// `a * 2^b`, rounded once, where `b` is a signed integer of the same width.
    Scale,
    /// Likewise, for an `a` near 1 and a float `b` that is whole and within twice the range of
    /// normal exponents. `b` may be NaN where `a` is.
    ScaleNearOne,

    /// From an integer or a mask to any wider one.
    Extend(Sign),
    /// From an integer or a mask to its lower half.
    Narrow,
    /// From a signed `Int(32)` or `Int(16)` to the nearest value of half the width and this sign.
    Saturate(Sign),
    /// Between floats, rounding to nearest; from a signed `Int(32)` to a float, or `Int(64)` to
    /// `Float(64)`, likewise; and the reverse of those, truncating. A float that does not fit
    /// the integer gives any value, and nothing traps.
    Convert,
    /// From the bits of a `float16` to `Float(32)`.
    FromHalf,
    /// From `Float(32)` to the bits of the nearest `float16`.
    ToHalf,
    /// On `Float(32)`: the nearest `float16`.
    RoundToHalf,

    /// On 64-bit lanes, one at a time.
    Call(Routine),
    /// On any number of `Float(64)` lanes, one at a time: the host's function at this address.
    Callback(usize),
}

/// How often a value changes while a kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Variance {
    /// Never.
    Fixed,
    /// From row to row. All lanes are equal.
    Row,
    /// From lane to lane.
    Lane,
}

/// How the elements of a stream follow one another along a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    /// One element serves the whole kernel.
    Fixed,
    /// One element serves each row.
    Row,
    /// They are adjacent.
    Dense,
    /// They are adjacent, and the addresses fall.
    Reversed,
    /// They are every other element. A load may read those between, but none beyond.
    Alternate,
    /// As `Alternate`, where this other stream is in the gaps, as an imaginary part follows a real
    /// one. Both are loaded or both are stored.
    Paired(usize),
    /// The second of a pair, which moves with the cursor of this first.
    Second(usize),
    /// They are every third or fourth of narrow elements, as one colour is among pixels. A load may
    /// read those between, but none beyond.
    Spaced(usize),
    /// They are any distance apart.
    Strided,
}

impl Access {
    pub fn variance(self) -> Variance {
        match self {
            Access::Fixed => Variance::Fixed,
            Access::Row => Variance::Row,
            _ => Variance::Lane,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Instruction {
    pub primitive: Primitive,
    pub ty: Type,
    pub operands: SmallVec<[ValueId; 3]>,
    pub variance: Variance,
}

/// The most columns that a loop with accumulators may take at once. It lets them be narrow.
pub(crate) const LONGEST_ROW: usize = 1 << 15;

/// One number that a reduction along a row carries from element to element.
#[derive(Clone, Debug)]
pub(crate) struct Accumulator {
    /// Holds each row's value, which the kernel merges its own lanes into.
    pub stream: usize,
    /// The bits that each lane starts from.
    pub identity: u64,
    /// The value after one more element.
    pub stepped: ValueId,
    /// The value after merging two sets of lanes.
    pub merged: ValueId,
    /// The value in memory after merging the last lane into it. It may be of a wider type.
    pub total: ValueId,
}

/// What a kernel does with one element. All loads and rare tests come before any store.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub streams: Vec<Access>,
    /// Each comes after its operands.
    pub instructions: Vec<Instruction>,
    /// A stream, and the integer or float that is written to it.
    pub stores: Vec<(usize, ValueId)>,
    pub accumulators: Vec<Accumulator>,
    /// Masks of the lanes that only the program for a later [`Path`](super::Path) gets right,
    /// in order.
    pub rare: Vec<ValueId>,
}

impl std::ops::Index<ValueId> for Program {
    type Output = Instruction;

    fn index(&self, value: ValueId) -> &Instruction {
        &self.instructions[value.index()]
    }
}

impl PartialEq for Routine {
    fn eq(&self, other: &Routine) -> bool {
        self.name == other.name
    }
}

impl Eq for Routine {}

impl std::hash::Hash for Routine {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Int(bits) => write!(f, "i{bits}"),
            Type::Float(bits) => write!(f, "f{bits}"),
            Type::Mask(bits) => write!(f, "m{bits}"),
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Instruction { primitive, ty, operands, .. }) in
            self.instructions.iter().enumerate()
        {
            write!(f, "v{index}: {ty} = ")?;
            match (*primitive, ty) {
                (Primitive::Constant(bits), Type::Float(32)) => {
                    write!(f, "{:?}", f32::from_bits(bits as u32))?;
                }
                (Primitive::Constant(bits), Type::Float(_)) => {
                    write!(f, "{:?}", f64::from_bits(bits))?;
                }
                (Primitive::Constant(bits), _) => write!(f, "{bits:#x}")?,
                (Primitive::Load(stream), _) => {
                    write!(f, "Load s{stream} {:?}", self.streams[stream])?
                }
                (Primitive::Call(routine), _) => write!(f, "Call {}", routine.name)?,
                (Primitive::Fma { negate_product, negate_addend }, _) => {
                    let sign = |negated| if negated { '-' } else { '+' };
                    write!(f, "Fma({}{})", sign(negate_product), sign(negate_addend))?;
                }
                _ => write!(f, "{primitive:?}")?,
            }
            operands.iter().try_for_each(|operand| write!(f, " v{}", operand.0))?;
            writeln!(f)?;
        }
        for mask in &self.rare {
            writeln!(f, "stop if any v{}", mask.0)?;
        }
        for &(stream, value) in &self.stores {
            writeln!(f, "store s{stream} {:?} = v{}", self.streams[stream], value.0)?;
        }
        for Accumulator { stream, stepped, merged, total, .. } in &self.accumulators {
            let [stepped, merged, total] = [stepped.0, merged.0, total.0];
            writeln!(f, "accumulate s{stream}: step v{stepped}, merge v{merged}, total v{total}")?;
        }
        Ok(())
    }
}
