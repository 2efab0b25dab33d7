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
const LONGEST_CACHED: usize = 1 << 16;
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
        let leads =
            |Pass { nest, .. }: &Pass| nest.axes[0].extent == extent && !nest.axes[0].reduced;
        let is_by_rows = passes.iter().all(leads);
        let axis = |(kernel, Pass { nest, .. }): (&Kernel, &Pass)| {
            let axis = if is_by_rows { 0 } else { nest.column };
            let is_shared = nest.axes[axis].extent == extent && !kernel.in_place;
            (is_shared && splits(kernel, nest, axis, &row_bytes)).then_some(axis)
        };
        let axes: Vec<usize> = plan.kernels.iter().zip(passes).map(axis).collect::<Option<_>>()?;

        let rows = if is_by_rows { rows(passes, extent)? } else { columns(passes, slowest)? };
        Some(Bands { extent, axes, rows: rows.clamp(1, extent), row_bytes })
    }

    pub fn count(&self) -> usize {
        self.extent.div_ceil(self.rows)
    }

    pub fn at(&self, index: usize) -> Range<usize> {
        index * self.rows..self.extent.min((index + 1) * self.rows)
    }
}

/// The elements that `pass` visits for each of `extent` rows.
fn length(Pass { nest, .. }: &Pass, extent: usize) -> usize {
    nest.count(&nest.whole, false) / extent * nest.count(&nest.whole, true)
}

fn rows(passes: &[Pass], extent: usize) -> Option<usize> {
    let longest = passes.iter().map(|pass| length(pass, extent)).max()?;
    let mut long = passes.iter().filter(|pass| length(pass, extent) > 1);
    // Where no other pass comes back to the rows' elements, a band is a whole task.
    let task = match (long.next(), long.next()) {
        (Some(Pass { nest, tile, .. }), None) => {
            tile[0].min(BAND / (nest.count(&nest.whole, false) / extent))
        }
        _ => 0,
    };
    (longest <= LONGEST_CACHED).then_some(task.max(BAND / longest))
}

fn columns(passes: &[Pass], axis: usize) -> Option<usize> {
    let (nest, extent) = (&passes[0].nest, passes[0].nest.axes[axis].extent);
    let is_flat = passes.iter().all(|pass| length(pass, extent) <= COLUMNS);
    (axis == nest.column && extent >= FEWEST_OF_COLUMNS * COLUMNS && is_flat).then_some(COLUMNS)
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
