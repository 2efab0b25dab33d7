//! Runs all passes on a few rows at a time, so that a chain such as softmax finishes a row
//! while it is in cache, and its scratch arrays are no larger than those rows.

use std::ops::Range;

use super::pass::Pass;
use crate::plan::{Place, Plan};

/// The elements in a band, unless one row has more.
const BAND: usize = 4096;
/// A longer row would leave the cache between passes anyway.
const LONGEST_ROW: usize = 1 << 16;

/// A split of the slowest axis, which every pass shares and none reduces.
#[derive(Debug)]
pub(super) struct Bands {
    extent: usize,
    pub rows: usize,
    /// The bytes of each scratch array that belong to one row.
    pub row_bytes: Vec<usize>,
}

impl Bands {
    /// The bands of a plan in which no row depends on another.
    pub fn find(plan: &Plan, passes: &[Pass]) -> Option<Bands> {
        let extent = passes.first()?.nest.axes[0].extent;
        if plan.scratch.is_empty() || !plan.checks.is_empty() || extent == 1 {
            return None;
        }
        let row_bytes: Vec<usize> = plan.scratch.iter().map(|it| it.bytes() / extent).collect();
        let mut lengths = Vec::new();
        for (kernel, Pass { nest, .. }) in plan.kernels.iter().zip(passes) {
            let (rows, within) = nest.axes.split_first()?;
            if rows.extent != extent || rows.reduced || kernel.in_place || nest.periodic.is_some() {
                return None;
            }
            lengths.push(within.iter().map(|axis| axis.extent).product::<usize>());
            for (index, stream) in kernel.streams.iter().enumerate() {
                let Place::Scratch(scratch) = stream.place else { continue };
                let distances =
                    within.iter().map(|it| it.strides[index] * (it.extent - 1) as isize);
                let last = stream.offset + distances.map(|distance| distance.max(0)).sum::<isize>();
                let bytes = row_bytes[scratch] as isize;
                if rows.strides[index] != bytes || last >= bytes {
                    return None;
                }
            }
        }
        let longest_row = *lengths.iter().max()?;
        let mut rows = BAND / longest_row;
        // Where no other pass comes back to the rows' elements, a band is a whole task.
        let mut long = passes.iter().zip(&lengths).filter(|it| *it.1 > 1);
        if let (Some((pass, _)), None) = (long.next(), long.next()) {
            let kept = pass.nest.count(&pass.nest.whole, false) / extent;
            rows = rows.max(pass.tile[0].min(BAND / kept));
        }
        let rows = rows.clamp(1, extent);
        (longest_row <= LONGEST_ROW).then_some(Bands { extent, rows, row_bytes })
    }

    pub fn count(&self) -> usize {
        self.extent.div_ceil(self.rows)
    }

    pub fn at(&self, index: usize) -> Range<usize> {
        index * self.rows..self.extent.min((index + 1) * self.rows)
    }
}
