//! The partial results of a reduction, in memory.

use super::Reduction;
use crate::codegen::Cursor;
use crate::error::Result;
use crate::plan::Verdict;
use crate::runtime::Report;
use crate::runtime::pass::Cursors;
use crate::runtime::sweep::Sweep;

/// One number of a state.
pub struct Part {
    pub stream: usize,
    pub size: usize,
    pub identity: u64,
}

/// Where some adjacent states are.
#[derive(Clone, Copy)]
pub enum States<'a> {
    /// Among the kernel's own, from `first` on.
    Own { cursors: &'a [Cursor], first: usize },
    /// In a buffer with room for `count` of each part, from `first` on.
    Spare { buffer: *mut u8, count: usize, first: usize },
}

impl States<'_> {
    /// The address of the first state of a part.
    #[inline]
    pub fn of(self, (index, part): (usize, &Part)) -> *mut u8 {
        let (start, first) = match self {
            States::Own { cursors, first } => (cursors[part.stream].address, first),
            States::Spare { buffer, count, first } => {
                (buffer.wrapping_add(index * count * size_of::<u64>()), first)
            }
        };
        start.wrapping_add(first * part.size)
    }
}

impl Reduction {
    /// The bytes of a buffer for `count` states.
    pub(super) fn bytes(&self, count: usize) -> usize {
        self.parts.len() * count * size_of::<u64>()
    }

    #[inline]
    pub(super) fn reset(&self, states: States, count: usize) {
        fn fill<T: Copy>(first: *mut u8, count: usize, identity: T) {
            // SAFETY: states are aligned for any part, and there are `count` of them.
            (0..count).for_each(|index| unsafe { first.cast::<T>().add(index).write(identity) });
        }
        for part @ (_, &Part { size, identity, .. }) in self.parts.iter().enumerate() {
            let first = states.of(part);
            match size {
                1 => fill(first, count, identity as u8),
                2 => fill(first, count, identity as u16),
                4 => fill(first, count, identity as u32),
                _ => fill(first, count, identity),
            }
        }
    }

    /// Whether no later element can change the `state`, which has been written.
    #[inline]
    pub(super) unsafe fn is_decided(&self, state: *const u8) -> bool {
        // SAFETY: the verdict's kind gives the size of the state.
        unsafe {
            match self.verdict {
                Some(Verdict::Byte(byte)) => *state == byte,
                Some(Verdict::AnyPosition) => *state.cast::<i64>() != i64::MAX,
                None => false,
            }
        }
    }

    /// Runs one of the two mergers over `count` states of `from`.
    pub(super) fn merge(
        &self,
        merger: &Sweep,
        into: States,
        from: States,
        count: usize,
    ) -> Result<()> {
        let mut cursors = Cursors::new();
        for states in [into, from] {
            for part in self.parts.iter().enumerate() {
                cursors.push(Cursor { address: states.of(part), row_stride: 0, column_stride: 0 });
            }
        }
        // SAFETY: each part of `from` has `count` adjacent states, and `into` has what it needs.
        unsafe { merger.run(&cursors, 0..1, 0..count, &mut Report::default()) }
    }
}
