//! A lane program laid out on registers of one size: what both code generators translate.
//!
//! ```text
//! setup
//! for row in rows:
//!     row_start
//!     for column in columns, `lanes` at a time:
//!         body
//!     row_end
//! ```
//!
//! There is at least one row, and one round's worth of columns. If the columns are not a whole
//! number of rounds, the last round is moved back to end with the row.

use smallvec::SmallVec;

use crate::lanes::{Access, Primitive, Type};

/// Where a stream's elements are: at `address + row * row_stride + column * column_stride`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Cursor {
    pub address: *mut u8,
    pub row_stride: isize,
    pub column_stride: isize,
}

impl Cursor {
    pub fn at(&self, row: usize, column: usize) -> *mut u8 {
        let offset = row as isize * self.row_stride + column as isize * self.column_stride;
        self.address.wrapping_offset(offset)
    }
}

/// The step that a loop stopped at. Nothing of that step was stored.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Stop {
    pub row: usize,
    pub column: usize,
}

/// A compiled loop. It returns false if it met a rare lane, and then fills in `stop`.
pub(crate) type Entry = unsafe extern "C" fn(
    cursors: *const Cursor,
    first_row: usize,
    end_row: usize,
    first_column: usize,
    end_column: usize,
    stop: *mut Stop,
) -> bool;

/// The position of a step in [`VectorLoop::steps`], and so the register that it defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Register(pub u32);

impl Register {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An operation on single registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    /// A primitive that computes. A constant fills the register. One that widens reads the low
    /// lanes of its operand. `Narrow` and `Saturate` take two registers, and give all lanes of
    /// the first and then all of the second; another that narrows fills the low half.
    Compute(Primitive),
    /// The elements of a stream, from `offset` columns past the current one. An
    /// [`Access::Fixed`] or [`Access::Row`] stream fills the register with its one element.
    /// No other byte is read, but for the gaps of an alternate or a spaced stream.
    Load { stream: usize, offset: usize },
    /// Writes the operand likewise, or its first lane to a `Fixed` or `Row` stream. A `Paired`
    /// stream takes its partner's operand too.
    Store { stream: usize, offset: usize },
    /// The addresses that a strided load would read, as `Int(64)` lanes.
    Position { stream: usize, offset: usize },
    /// In every lane, the columns between the loop's first and the current one.
    ColumnsPassed,
    /// A constant whose lanes count up from this number.
    Ramp(usize),
    /// The operand's lanes from this one on, moved to the low end. It is a multiple of `lanes`.
    Slide(usize),
    /// The low half of one register, and then the low half of another. Never on masks.
    Join,
    /// Leaves the loop if any of the `lanes` lanes of a mask is set. Only in the body.
    StopIfAny,
    /// The current value of a [`Carry`]. These open the body.
    Carried,
}

/// One `byte` of an [`Operation::Ramp`] of `ty`.
pub(super) fn ramp_byte(first: usize, ty: Type, byte: usize) -> u8 {
    (first + byte / ty.bytes()).to_le_bytes()[byte % ty.bytes()]
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub operation: Operation,
    /// The type of the result, or of the operand where there is no result.
    pub ty: Type,
    /// How many lanes matter, a power of two. Those above may hold anything.
    pub lanes: usize,
    pub operands: SmallVec<[Register; 3]>,
}

/// An integer or float register that the body hands to its next round, and finally to the
/// row's end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Carry {
    /// An [`Operation::Carried`].
    pub current: Register,
    /// Its value when a row starts, from the setup.
    pub initial: Register,
    /// Its value in the next round. The only registers of the body that the row's end reads.
    pub next: Register,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct VectorLoop {
    /// The columns that one round of the body covers, a power of two.
    pub lanes: usize,
    pub streams: Vec<Access>,
    /// Each comes after its operands.
    pub steps: Vec<Step>,
    /// The steps of each part of the loop, in order.
    pub setup: Vec<Register>,
    pub row_start: Vec<Register>,
    pub body: Vec<Register>,
    pub row_end: Vec<Register>,
    pub carries: Vec<Carry>,
}

impl VectorLoop {
    /// The stream whose cursor `stream` moves with.
    pub fn leader(&self, stream: usize) -> usize {
        if let Access::Second(first) = self.streams[stream] { first } else { stream }
    }

    /// `lanes` of every other element come from two blocks of as many adjacent ones, of which the
    /// first is at the [leader](VectorLoop::leader). This gives the elements from that block to
    /// the second, and whether the even or the odd elements of each are wanted.
    pub fn alternation(&self, stream: usize, lanes: usize) -> (usize, [usize; 2]) {
        match self.streams[stream] {
            Access::Paired(_) => (lanes, [0, 0]),
            Access::Second(_) => (lanes, [1, 1]),
            // The second block starts one element early, so as to end with the last lane.
            _ => (lanes - 1, [0, 1]),
        }
    }
}

impl std::ops::Index<Register> for VectorLoop {
    type Output = Step;

    fn index(&self, register: Register) -> &Step {
        &self.steps[register.index()]
    }
}
