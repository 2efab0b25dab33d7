//! Runs all passes on a few rows at a time, so that a chain such as softmax finishes a row
//! while it is in cache, and its scratch arrays are no larger than those rows.
//!
//! Where a few long rows are reduced to one, the bands are runs of columns instead.

use std::ops::Range;

use super::nest::Nest;
use super::pass::Pass;
use crate::plan::{Kernel, Place, Plan, Stream};

/// The elements in a band, unless one row has more.
const BAND: usize = 4096;
/// A longer row would leave the cache between passes anyway.
const LONGEST_ROW: usize = 1 << 16;
/// The columns in a band of columns. Fewer than several such bands stay in cache as they are.
const COLUMNS: usize = 2048;
const FEWEST_OF_COLUMNS: usize = 4;

/// A split of an axis that every pass shares and none reduces.
#[derive(Debug)]
pub(super) struct Bands {
    extent: usize,
    /// The place of that axis in the nest of each pass.
    pub axes: Vec<usize>,
    pub rows: usize,
    /// The bytes of each scratch array that belong to one row.
    pub row_bytes: Vec<usize>,
}

impl Bands {
    /// The bands of a plan in which no row depends on another.
    pub fn find(plan: &Plan, passes: &[Pass]) -> Option<Bands> {
        let first = &passes.first()?.nest;
        let slowest = first.axes.iter().position(|axis| !axis.reduced)?;
        let extent = first.axes[slowest].extent;
        if plan.scratch.is_empty() || !plan.checks.is_empty() || extent == 1 {
            return None;
        }
        let row_bytes: Vec<usize> = plan.scratch.iter().map(|it| it.bytes() / extent).collect();
        let axis = |(kernel, Pass { nest, .. }): (&Kernel, &Pass)| {
            let axis = if slowest == 0 { 0 } else { nest.column };
            let is_shared = nest.axes[axis].extent == extent && !kernel.in_place;
            (is_shared && splits(kernel, nest, axis, &row_bytes)).then_some(axis)
        };
        let axes: Vec<usize> = plan.kernels.iter().zip(passes).map(axis).collect::<Option<_>>()?;

        let length = |Pass { nest, .. }: &Pass| {
            nest.count(&nest.whole, false) / extent * nest.count(&nest.whole, true)
        };
        let longest_row = passes.iter().map(length).max()?;
        let mut long = passes.iter().filter(|pass| length(pass) > 1);
        let rows = match (long.next(), long.next()) {
            _ if slowest > 0 => {
                let is_column = slowest == first.column && extent >= FEWEST_OF_COLUMNS * COLUMNS;
                (is_column && longest_row <= COLUMNS).then_some(COLUMNS)?
            }
            // Where no other pass comes back to the rows' elements, a band is a whole task.
            (Some(Pass { nest, tile, .. }), None) => {
                let kept = nest.count(&nest.whole, false) / extent;
                tile[0].min(BAND / kept).max(BAND / longest_row)
            }
            _ => BAND / longest_row,
        };
        (longest_row <= LONGEST_ROW).then(|| Bands {
            extent,
            axes,
            rows: rows.clamp(1, extent),
            row_bytes,
        })
    }

    pub fn count(&self) -> usize {
        self.extent.div_ceil(self.rows)
    }

    pub fn at(&self, index: usize) -> Range<usize> {
        index * self.rows..self.extent.min((index + 1) * self.rows)
    }
}

/// Whether each index along `axis` reaches only its own row of each scratch array.
fn splits(kernel: &Kernel, nest: &Nest, axis: usize, row_bytes: &[usize]) -> bool {
    let keeps_to_its_row = |(index, stream): (usize, &Stream)| {
        let Place::Scratch(scratch) = stream.place else { return true };
        let others = nest.axes.iter().enumerate().filter(|it| it.0 != axis);
        let distances = others.map(|(_, it)| it.strides[index] * (it.extent - 1) as isize);
        let last = stream.offset + distances.map(|distance| distance.max(0)).sum::<isize>();
        let bytes = row_bytes[scratch] as isize;
        nest.axes[axis].strides[index] == bytes && last < bytes
    };
    !nest.axes[axis].reduced
        && nest.periodic.is_none()
        && kernel.streams.iter().enumerate().all(keeps_to_its_row)
}
