//! Fills vectors across a short last axis, as in `(n, 3) - (3,)`.
//!
//! The two axes become one long row. An operand that repeats along it is read from a small
//! buffer that holds enough of its repeats for any one sweep.

use std::ops::Range;

use super::loan::Loan;
use super::nest::Axis;
use crate::array::CACHE_LINE;
use crate::codegen::Cursor;
use crate::error::Result;
use crate::plan::{Kernel, Place};

/// A longer row fills vectors well enough by itself.
const LONGEST_PERIOD: usize = 24;
const MOST_PATTERNS: usize = 8;

/// The most columns in one sweep.
const SWEEP: usize = 768;

#[derive(Debug)]
pub(super) struct Periodic {
    period: usize,
    extent: usize,
    streams: Vec<Repeated>,
}

#[derive(Debug)]
struct Repeated {
    stream: usize,
    stride: isize,
    size: usize,
}

/// The repeats of each periodic stream, one stream after another.
pub(super) struct Patterns(Loan);

/// Cuts `columns` into runs that a pattern covers. The last takes a short remainder too.
pub(super) fn sweeps(mut columns: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let length = if columns.len() > SWEEP + SWEEP / 4 { SWEEP } else { columns.len() };
        columns.start += length;
        (length > 0).then(|| columns.start - length..columns.start)
    })
}

impl Periodic {
    /// Merges two `axes` into one, if only repeating inputs keep them apart.
    pub fn flatten(kernel: &Kernel, axes: &mut Vec<Axis>) -> Option<Periodic> {
        let [rows, columns] = axes.as_slice() else { return None };
        let (period, extent) = (columns.extent, rows.extent * columns.extent);
        if period > LONGEST_PERIOD || extent < SWEEP / 4 || !kernel.formula.folds.is_empty() {
            return None;
        }
        let (mut strides, mut streams) = (columns.strides.clone(), Vec::new());
        for (stream, (&row_stride, stride)) in rows.strides.iter().zip(&mut strides).enumerate() {
            if row_stride != *stride * period as isize {
                if row_stride != 0 || kernel.streams[stream].place == Place::Counter {
                    return None;
                }
                let size = kernel.formula.streams[stream].dtype.size();
                streams.push(Repeated { stream, stride: *stride, size });
                *stride = size as isize;
            }
        }
        (streams.len() <= MOST_PATTERNS).then(|| {
            *axes = vec![Axis { extent, reduced: false, strides }];
            Periodic { period, extent, streams }
        })
    }

    /// Enough for a sweep that starts anywhere in the period, and takes a short remainder too.
    fn length(&self) -> usize {
        self.extent.min(SWEEP + SWEEP / 4) + self.period
    }

    /// # Safety
    ///
    /// `origins` has the address of each stream's first element.
    pub unsafe fn patterns(&self, origins: &[Cursor]) -> Result<Patterns> {
        let buffer = Loan::new(self.streams.iter().map(|it| self.bytes(it.size)).sum())?;
        let mut pattern = buffer.as_ptr();
        for &Repeated { stream, stride, size } in &self.streams {
            let (mut filled, length) = (size * self.period, size * self.length());
            // SAFETY: the stream has these elements, and the buffer has `length` bytes for it.
            unsafe {
                for index in 0..self.period {
                    let element = origins[stream].address.offset(index as isize * stride);
                    element.copy_to_nonoverlapping(pattern.add(index * size), size);
                }
                while filled < length {
                    pattern
                        .copy_to_nonoverlapping(pattern.add(filled), filled.min(length - filled));
                    filled *= 2;
                }
            }
            pattern = pattern.wrapping_add(self.bytes(size));
        }
        Ok(Patterns(buffer))
    }

    /// The room for one pattern, so that the next starts on a cache line too.
    fn bytes(&self, size: usize) -> usize {
        (size * self.length()).next_multiple_of(CACHE_LINE)
    }

    /// Points the repeating streams at their patterns, for a sweep from `column` on.
    pub fn aim(&self, patterns: &Patterns, cursors: &mut [Cursor], column: usize) {
        let mut pattern = patterns.0.as_ptr();
        for &Repeated { stream, size, .. } in &self.streams {
            cursors[stream].address = pattern.wrapping_sub((column - column % self.period) * size);
            pattern = pattern.wrapping_add(self.bytes(size));
        }
    }
}
