//! Folds the rows and columns of a leaf. See [`Sweep::run`] for the safety of each method.

use std::ops::Range;

use smallvec::SmallVec;

use super::Reduction;
use super::order::{MOST_RUNS, ORDERED_LANES, PAIRWISE_CHAIN, RUN};
use super::states::{Part, States};
use crate::codegen::Cursor;
use crate::error::Result;
use crate::lanes::LONGEST_ROW;
use crate::runtime::Report;
use crate::runtime::pass::Cursors;
use crate::runtime::sweep::Sweep;

/// The columns that a search looks at first, and how much longer each later stretch is.
const FIRST_STRETCH: usize = 64;
const GROWTH: usize = 8;

impl Reduction {
    #[inline]
    pub(super) unsafe fn fold(
        &self,
        sweep: &Sweep,
        cursors: &[Cursor],
        rows: Range<usize>,
        mut columns: Range<usize>,
        report: &mut Report,
    ) -> Result<()> {
        debug_assert!(!sweep.accumulates || columns.len() <= LONGEST_ROW);
        // SAFETY: passed on from the caller, for parts of the same rectangle.
        unsafe {
            if self.verdict.is_some() && sweep.accumulates {
                return self.search(sweep, cursors, rows, columns, report);
            }
            if self.pairwise && sweep.accumulates && columns.len() > RUN {
                // A loop empties its accumulators after each row, so a long row is cut into rows.
                let runs = columns.len() / RUN;
                for row in rows.clone() {
                    let mut as_rows = Cursors::new();
                    for cursor in cursors {
                        let address = cursor.at(row, columns.start);
                        let row_stride = cursor.column_stride * RUN as isize;
                        as_rows.push(Cursor { address, row_stride, ..*cursor });
                    }
                    self.fold_runs(sweep, &as_rows, runs, report)?;
                }
                columns.start += runs * RUN;
            }
            sweep.run(cursors, rows, columns, report)
        }
    }

    /// Folds ever longer stretches of the rows that are not yet decided.
    unsafe fn search(
        &self,
        sweep: &Sweep,
        cursors: &[Cursor],
        rows: Range<usize>,
        mut columns: Range<usize>,
        report: &mut Report,
    ) -> Result<()> {
        let states = cursors[self.parts[0].stream];
        // SAFETY: each row has a state.
        let is_open = |row: &usize| !unsafe { self.is_decided(states.at(*row, 0)) };
        // A later leaf is only reached where the answer is not near.
        let mut length = if columns.start == 0 { FIRST_STRETCH } else { columns.len() };
        let mut open = rows;
        while !columns.is_empty() && !open.is_empty() {
            let end = if columns.len() < 2 * length { columns.end } else { columns.start + length };
            let mut left = std::mem::take(&mut open);
            while let Some(first) = left.find(is_open) {
                let last = left.find(|row| !is_open(row)).unwrap_or(left.end);
                // SAFETY: passed on from the caller, for a part of the same rectangle.
                unsafe { sweep.run(cursors, first..last, columns.start..end, report)? };
                open = if open.is_empty() { first..last } else { open.start..last };
            }
            (columns.start, length) = (end, length * GROWTH);
        }
        Ok(())
    }

    /// Folds `runs` rows of [`RUN`] columns into one state.
    #[inline]
    unsafe fn fold_runs(
        &self,
        sweep: &Sweep,
        cursors: &[Cursor],
        runs: usize,
        report: &mut Report,
    ) -> Result<()> {
        let Some(total) = self.total.as_ref().filter(|_| runs > PAIRWISE_CHAIN) else {
            // SAFETY: passed on from the caller.
            return unsafe { sweep.run(cursors, 0..runs, 0..RUN, report) };
        };
        // Whole rounds of the merger, with identities at the end.
        let count = runs.next_multiple_of(ORDERED_LANES);
        let mut buffer = SmallVec::<[u64; 2 * MOST_RUNS]>::with_capacity(self.parts.len() * count);
        let each_run = States::Spare { buffer: buffer.as_mut_ptr().cast(), count, first: 0 };
        self.reset(each_run, count);
        let mut diverted = Cursors::from_slice(cursors);
        for part @ (_, &Part { stream, size, .. }) in self.parts.iter().enumerate() {
            (diverted[stream].address, diverted[stream].row_stride) =
                (each_run.of(part), size as isize);
        }
        // SAFETY: passed on from the caller, and each run has a state.
        unsafe { sweep.run(&diverted, 0..runs, 0..RUN, report)? };
        self.merge(total, States::Own { cursors, first: 0 }, each_run, count)
    }
}
