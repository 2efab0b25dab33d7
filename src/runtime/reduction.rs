//! The order of a reduction.
//!
//! The reduced elements are halved until a leaf is left, a compiled loop folds each leaf, and
//! the halves merge on the way back up. The tree depends on the layout alone. Threads take
//! whole subtrees, so their number changes no bit.

use std::ops::Range;

use smallvec::SmallVec;

use super::nest::{Block, Nest};
use super::pass::{Cursors, Origins, Pass};
use super::sweep::Sweep;
use super::tasks::Crew;
use super::{Report, cache};
use crate::array::Buffer;
use crate::codegen::{Cursor, Machine};
use crate::error::Result;
use crate::lanes::Access;
use crate::plan::{Kernel, Reducer};

/// The accumulators of a float sum or product along a row, whatever the registers' size.
pub(super) const ORDERED_LANES: usize = 16;
/// The most additions in a row at any level of a pairwise sum, as in NumPy's.
const PAIRWISE_CHAIN: usize = 16;
/// Other reductions are only split to be shared and interrupted.
const PLAIN_CHAIN: usize = 256;
/// The columns that a pairwise sum keeps in its accumulators.
const RUN: usize = ORDERED_LANES * PAIRWISE_CHAIN;
/// The states in a tile: few enough to stay in cache, and enough for long reads of each row.
const TILE_STATES: usize = 2048;
/// The most bytes of partial states that threads hand back.
const MOST_PARTIAL_BYTES: usize = 1 << 20;
/// That limit can leave a task long, so before a block of this many elements it asks to go on.
const LONG_BLOCK: usize = 1 << 18;

/// Adjacent states: the address of the first, for each part.
type States = SmallVec<[*mut u8; 2]>;

pub(super) struct Reduction {
    parts: Vec<Part>,
    pairwise: bool,
    /// Merges one set of states into another.
    merge: Sweep,
}

struct Part {
    stream: usize,
    size: usize,
    identity: u64,
}

/// The reduction of one tile, on one thread. It inherits the promises of [`Pass::run`].
struct Tree<'a> {
    reduction: &'a Reduction,
    pass: &'a Pass,
    origins: Origins,
    /// The place of the tile's first state among all, and how many it has.
    first: usize,
    count: usize,
    /// Room for the right half at each depth.
    spare: Vec<Buffer>,
    report: &'a mut Report,
    go_on: Option<&'a mut dyn FnMut() -> Result<()>>,
}

impl Reduction {
    pub fn new(kernel: &Kernel, machine: Machine) -> Reduction {
        let formula = &kernel.formula;
        let part = |(stream, identity): (usize, u64)| Part {
            stream,
            size: formula.streams[stream].dtype.size(),
            identity,
        };
        let merger = formula.merger();
        let accesses = vec![Access::Dense; merger.streams.len()];
        Reduction {
            parts: formula.states().map(part).collect(),
            pairwise: formula.folds.iter().any(|fold| fold.reducer == Reducer::PairwiseSum),
            merge: Sweep::new(cache::kernel(merger, accesses, machine), TILE_STATES, false),
        }
    }

    /// The states in a tile, where a task's worth of work has `wanted`.
    pub fn budget(nest: &Nest, wanted: usize) -> usize {
        // A tile that cut the fast axes short would walk the memory once for each piece.
        let within = nest.axes.iter().rev().take_while(|axis| !axis.reduced);
        wanted.max(within.map(|axis| axis.extent).product()).min(TILE_STATES)
    }

    /// Reduces one tile into the kernel's own states. See [`Pass::run`] for safety.
    pub unsafe fn run_block(
        &self,
        pass: &Pass,
        origins: &Origins,
        block: &Block,
        report: &mut Report,
    ) -> Result<()> {
        let mut tree = Tree::new(self, pass, origins, block, report);
        tree.reduce(block, &self.own_states(origins, tree.first), 0)
    }

    /// Shares out tiles, and where those are too few, subtrees. See [`Pass::run`] for safety.
    pub unsafe fn run_shared(
        &self,
        pass: &Pass,
        origins: &Origins,
        crew: &mut Crew<'_>,
    ) -> Result<()> {
        let nest = &pass.nest;
        let states = nest.count(&nest.whole, false);
        let wanted = (4 * crew.threads).max((pass.nanoseconds / 200_000.0) as usize) / pass.tiles;
        let subtrees = wanted.min(MOST_PARTIAL_BYTES / self.bytes(states)).max(1);
        let (mut depth, mut largest) = (0, nest.whole.clone());
        while depth < subtrees.ilog2()
            && let Some([left, _]) = self.split(nest, &largest)
        {
            (depth, largest) = (depth + 1, left);
        }

        let partials = Buffer::new(self.bytes(states) * ((1 << depth) - 1))?;
        let states_of = |subtree: usize, first: usize| match subtree {
            0 => self.own_states(origins, first),
            _ => self.place(
                partials.as_ptr().wrapping_add(self.bytes(states) * (subtree - 1)),
                states,
                first,
            ),
        };
        crew.run(pass.tiles << depth, pass.nanoseconds, |mut tasks, report| {
            while let Some(task) = tasks.next() {
                let (tile, subtree) =
                    (nest.tile_at(&pass.tile, task % pass.tiles), task / pass.tiles);
                let mut go_on = || tasks.go_on();
                let mut tree = Tree::new(self, pass, origins, &tile, report);
                tree.go_on = Some(&mut go_on);
                let into = states_of(subtree, tree.first);
                match self.subtree(nest, tile, depth, subtree) {
                    Some(block) => tree.reduce(&block, &into, 0)?,
                    None => tree.reset(&into),
                }
            }
            Ok(())
        })?;
        for distance in (0..depth).map(|level| 1 << level) {
            for left in (0..1 << depth).step_by(2 * distance) {
                self.merge(&states_of(left, 0), &states_of(left + distance, 0), states)?;
            }
        }
        Ok(())
    }

    /// The block that the bits of `path` lead to. A leaf above that depth is the leftmost of
    /// the subtrees below it, and the others are empty.
    fn subtree(&self, nest: &Nest, mut block: Block, depth: u32, path: usize) -> Option<Block> {
        for right in (0..depth).rev().map(|level| path >> level & 1) {
            match self.split(nest, &block) {
                Some(halves) => block = halves.into_iter().nth(right)?,
                None if right == 1 => return None,
                None => {}
            }
        }
        Some(block)
    }

    /// The halves of a block along its slowest reduced axis, unless it is a leaf.
    fn split(&self, nest: &Nest, block: &Block) -> Option<[Block; 2]> {
        let unit = |axis| if axis == nest.column { RUN } else { 1 };
        let units = |axis: usize| block[axis].len().div_ceil(unit(axis));
        let mut reduced = (0..block.len()).filter(|&axis| nest.axes[axis].reduced);
        let chain: usize = reduced.clone().map(units).product();
        if chain <= if self.pairwise { PAIRWISE_CHAIN } else { PLAIN_CHAIN } {
            return None;
        }
        let axis = reduced.find(|&axis| units(axis) > 1)?;
        // A power of two on the left keeps the leaves full.
        let middle = block[axis].start + units(axis).next_power_of_two() / 2 * unit(axis);
        let mut halves = [block.clone(), block.clone()];
        (halves[0][axis].end, halves[1][axis].start) = (middle, middle);
        Some(halves)
    }

    /// The bytes of a buffer for `count` states.
    fn bytes(&self, count: usize) -> usize {
        self.parts.len() * count * size_of::<u64>()
    }

    /// The states from `first` on, in a buffer for `count`.
    fn place(&self, buffer: *mut u8, count: usize, first: usize) -> States {
        let starts = (0..).step_by(count * size_of::<u64>());
        self.parts
            .iter()
            .zip(starts)
            .map(|(it, start)| buffer.wrapping_add(start + first * it.size))
            .collect()
    }

    fn own_states(&self, origins: &Origins, first: usize) -> States {
        self.parts
            .iter()
            .map(|it| origins.0[it.stream].address.wrapping_add(first * it.size))
            .collect()
    }

    fn merge(&self, into: &States, from: &States, count: usize) -> Result<()> {
        let cursor = |&address| Cursor { address, row_stride: 0, column_stride: 0 };
        let cursors: Cursors = into.iter().chain(from).map(cursor).collect();
        // SAFETY: each part of both has `count` adjacent states.
        unsafe { self.merge.run(&cursors, 0..1, 0..count, &mut Report::default()) }
    }
}

impl<'a> Tree<'a> {
    fn new(
        reduction: &'a Reduction,
        pass: &'a Pass,
        origins: &Origins,
        tile: &Block,
        report: &'a mut Report,
    ) -> Tree<'a> {
        let Part { stream, size, .. } = reduction.parts[0];
        let offsets = pass
            .nest
            .axes
            .iter()
            .zip(tile)
            .map(|(axis, it)| it.start * axis.strides[stream] as usize);
        let (first, count) = (offsets.sum::<usize>() / size, pass.nest.count(tile, false));
        Tree {
            reduction,
            pass,
            origins: origins.clone(),
            first,
            count,
            spare: Vec::new(),
            report,
            go_on: None,
        }
    }

    fn reduce(&mut self, block: &Block, into: &States, depth: usize) -> Result<()> {
        if let Some(go_on) = &mut self.go_on
            && block.iter().map(Range::len).product::<usize>() >= LONG_BLOCK
        {
            go_on()?;
        }
        let Some([left, right]) = self.reduction.split(&self.pass.nest, block) else {
            self.reset(into);
            return self.leaf(block, into);
        };
        self.reduce(&left, into, depth)?;
        if self.spare.len() == depth {
            self.spare.push(Buffer::new(self.reduction.bytes(self.count))?);
        }
        let spare = self.reduction.place(self.spare[depth].as_ptr(), self.count, 0);
        self.reduce(&right, &spare, depth + 1)?;
        self.reduction.merge(into, &spare, self.count)
    }

    fn reset(&self, states: &States) {
        fn fill<T: Copy>(first: *mut u8, count: usize, identity: T) {
            // SAFETY: states are aligned for any part, and the tile has `count` of them.
            (0..count).for_each(|index| unsafe { first.cast::<T>().add(index).write(identity) });
        }
        for (&Part { size, identity, .. }, &first) in self.reduction.parts.iter().zip(states) {
            match size {
                1 => fill(first, self.count, identity as u8),
                2 => fill(first, self.count, identity as u16),
                4 => fill(first, self.count, identity as u32),
                _ => fill(first, self.count, identity),
            }
        }
    }

    fn leaf(&mut self, block: &Block, into: &States) -> Result<()> {
        for (part, state) in self.reduction.parts.iter().zip(into) {
            self.origins.0[part.stream].address = state.wrapping_sub(self.first * part.size);
        }
        let Pass { nest, sweep, .. } = self.pass;
        let (rows, Range { start, end }) = (&block[nest.row], block[nest.column].clone());
        let long = self.reduction.pairwise && sweep.accumulates && end - start > RUN;
        let runs = if long { (end - start) / RUN } else { 0 };
        self.pass.each_rectangle(&self.origins, block, |cursors| {
            // A loop empties its accumulators after each row, so a long row is cut into rows.
            for row in rows.clone().take_while(|_| long) {
                let as_rows = |it: &Cursor| Cursor {
                    address: it.at(row, start),
                    row_stride: it.column_stride * RUN as isize,
                    ..*it
                };
                let cursors: Cursors = cursors.iter().map(as_rows).collect();
                // SAFETY: these are the first `runs * RUN` columns of this row of the block.
                unsafe { sweep.run(&cursors, 0..runs, 0..RUN, self.report)? };
            }
            // SAFETY: the block is within the nest, and the states are the tile's.
            unsafe { sweep.run(cursors, rows.clone(), start + runs * RUN..end, self.report) }
        })
    }
}
