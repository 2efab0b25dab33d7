//! Fills vectors across a short last axis, as in `(n, 3) - (3,)`.
//!
//! The two axes become one long row. An operand that repeats along it is read from a small
//! buffer that holds enough of its repeats for any one sweep.

use std::ops::Range;

use smallvec::SmallVec;

use super::nest::Axis;
use crate::codegen::Cursor;
use crate::plan::{Kernel, Place};

/// A longer row fills vectors well enough by itself.
const LONGEST_PERIOD: usize = 24;
const MOST_PATTERNS: usize = 8;

/// The most columns in one sweep.
const SWEEP: usize = 768;

#[derive(Debug)]
pub(super) struct Periodic {
    period: usize,
    streams: Vec<Repeated>,
}

#[derive(Debug)]
struct Repeated {
    stream: usize,
    stride: isize,
    size: usize,
}

/// The repeats of each periodic stream, one stream after another.
pub(super) struct Patterns(SmallVec<[u8; 8192]>);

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
            Periodic { period, streams }
        })
    }

    /// Enough for a sweep that starts anywhere in the period, and takes a short remainder too.
    fn length(&self) -> usize {
        SWEEP + SWEEP / 4 + self.period
    }

    /// # Safety
    ///
    /// `origins` has the address of each stream's first element.
    pub unsafe fn patterns(&self, origins: &[Cursor]) -> Patterns {
        let mut bytes = SmallVec::new();
        bytes.reserve(self.streams.iter().map(|it| it.size * self.length()).sum());
        for &Repeated { stream, stride, size } in &self.streams {
            let (start, length) = (bytes.len(), size * self.length());
            for index in 0..self.period as isize {
                let element = origins[stream].address.wrapping_offset(index * stride);
                // SAFETY: the stream has this element.
                bytes.extend_from_slice(unsafe { std::slice::from_raw_parts(element, size) });
            }
            let mut filled = size * self.period;
            bytes.resize(start + length, 0);
            while filled < length {
                bytes.copy_within(start..start + filled.min(length - filled), start + filled);
                filled *= 2;
            }
        }
        Patterns(bytes)
    }

    /// Points the repeating streams at their patterns, for a sweep from `column` on.
    pub fn aim(&self, patterns: &Patterns, cursors: &mut [Cursor], column: usize) {
        let mut pattern = patterns.0.as_ptr().cast_mut();
        for &Repeated { stream, size, .. } in &self.streams {
            cursors[stream].address = pattern.wrapping_sub((column - column % self.period) * size);
            pattern = pattern.wrapping_add(size * self.length());
        }
    }
}
