//! Where the reduced elements are halved, which settles the order of a float sum.

use std::ops::Range;

use super::Reduction;
use crate::lanes::LONGEST_ROW;
use crate::runtime::nest::{Block, Nest};

/// The accumulators of a float sum or product along a row, whatever the registers' size.
pub const ORDERED_LANES: usize = 16;
/// The most additions in a row at any level of a pairwise sum, as in NumPy's.
pub const PAIRWISE_CHAIN: usize = 16;
/// Other reductions are only split to be shared and interrupted.
const PLAIN_CHAIN: usize = 2 * MOST_RUNS;
/// The columns that a pairwise sum keeps in its accumulators.
pub const RUN: usize = ORDERED_LANES * PAIRWISE_CHAIN;
/// The runs of one row in a leaf. A pairwise sum keeps their sums, and adds those as it does a run.
pub const MOST_RUNS: usize = LONGEST_ROW / RUN;

/// The right half of a block starts at `middle` along `axis`.
pub struct Cut {
    pub axis: usize,
    pub middle: usize,
}

impl Reduction {
    /// The block that the bits of `path` lead to. A leaf above that depth is the leftmost of
    /// the subtrees below it, and the others are empty.
    pub(super) fn subtree(
        &self,
        nest: &Nest,
        mut block: Block,
        depth: u32,
        path: usize,
    ) -> Option<Block> {
        for right in (0..depth).rev().map(|level| path >> level & 1) {
            match self.cut(nest, &block) {
                Some(Cut { axis, middle }) if right == 1 => block[axis].start = middle,
                Some(Cut { axis, middle }) => block[axis].end = middle,
                None if right == 1 => return None,
                None => {}
            }
        }
        Some(block)
    }

    /// Where to halve a block: along its slowest reduced axis, unless it is a leaf.
    #[inline]
    pub(super) fn cut(&self, nest: &Nest, block: &[Range<usize>]) -> Option<Cut> {
        let (mut chain, mut cut) = (1, None);
        for (axis, range) in block.iter().enumerate().rev().filter(|it| nest.axes[it.0].reduced) {
            let (unit, units) = if axis == nest.column {
                (RUN, range.len().div_ceil(RUN))
            } else {
                (1, range.len())
            };
            chain *= units;
            if units > 1 {
                // A power of two on the left keeps the leaves full.
                cut =
                    Some(Cut { axis, middle: range.start + units.next_power_of_two() / 2 * unit });
            }
        }
        let is_one_row = cut.as_ref().is_some_and(|cut| {
            cut.axis == nest.column && chain == block[cut.axis].len().div_ceil(RUN)
        });
        let longest = match self.pairwise {
            _ if is_one_row => MOST_RUNS,
            true => PAIRWISE_CHAIN,
            false => PLAIN_CHAIN,
        };
        cut.filter(|_| chain > longest)
    }
}
