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
/// The runs of one row in a leaf. Their sums are kept, and then added up as a run is.
const MOST_RUNS: usize = 128;
/// The states in a tile: few enough to stay in cache, and enough for long reads of each row.
const TILE_STATES: usize = 2048;
/// The most bytes of partial states that threads hand back.
const MOST_PARTIAL_BYTES: usize = 1 << 20;
/// That limit can leave a task long, so before a block of this many elements it asks to go on.
const LONG_BLOCK: usize = 1 << 18;

/// A tile with no more states than this keeps its spare ones on the stack.
const STACK_STATES: usize = 8;

/// Where some adjacent states are.
#[derive(Clone, Copy)]
enum States<'a> {
    /// Among the kernel's own, from `first` on.
    Own { cursors: &'a [Cursor], first: usize },
    /// In a buffer with room for `count` of each part, from `first` on.
    Spare { buffer: *mut u8, count: usize, first: usize },
}

impl States<'_> {
    /// The address of the first state of a part.
    #[inline]
    fn of(self, (index, part): (usize, &Part)) -> *mut u8 {
        let (start, first) = match self {
            States::Own { cursors, first } => (cursors[part.stream].address, first),
            States::Spare { buffer, count, first } => {
                (buffer.wrapping_add(index * count * size_of::<u64>()), first)
            }
        };
        start.wrapping_add(first * part.size)
    }
}

/// The right half of a block starts at `middle` along `axis`.
struct Cut {
    axis: usize,
    middle: usize,
}

pub(super) struct Reduction {
    parts: Vec<Part>,
    pairwise: bool,
    /// The state that no further element can change, if all the kernel does is `any` or `all`.
    verdict: Option<u8>,
    /// Merges one set of states into another.
    merge: Sweep,
    /// Merges adjacent states into one, if the rows are long enough to need it.
    total: Option<Sweep>,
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
    pub fn new(kernel: &Kernel, nest: &Nest, machine: Machine) -> Reduction {
        let formula = &kernel.formula;
        let part = |(stream, identity): (usize, u64)| Part {
            stream,
            size: formula.streams[stream].dtype.size(),
            identity,
        };
        let parts: Vec<Part> = formula.states().map(part).collect();
        let merger = |into: Access| {
            let accesses = [into, Access::Dense].map(|access| vec![access; parts.len()]).concat();
            Sweep::new(cache::kernel(formula.merger(), accesses, machine), TILE_STATES, false)
        };
        let pairwise = formula.folds.iter().any(|fold| fold.reducer == Reducer::PairwiseSum);
        let column = &nest.axes[nest.column];
        let total = (pairwise && column.reduced && column.extent > PAIRWISE_CHAIN * RUN)
            .then(|| Sweep { lanes: ORDERED_LANES, accumulates: true, ..merger(Access::Row) });
        Reduction {
            merge: merger(Access::Dense),
            total,
            parts,
            pairwise,
            verdict: formula.verdict(),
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
        tree.reduce(&mut block.clone(), States::Own { cursors: &origins.0, first: tree.first }, 0)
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
            && let Some(Cut { axis, middle }) = self.cut(nest, &largest)
        {
            (depth, largest[axis].end) = (depth + 1, middle);
        }

        let partials = Buffer::new(self.bytes(states) * ((1 << depth) - 1))?;
        let states_of = |subtree: usize, first: usize| match subtree {
            0 => States::Own { cursors: &origins.0, first },
            _ => {
                let buffer = partials.as_ptr().wrapping_add(self.bytes(states) * (subtree - 1));
                States::Spare { buffer, count: states, first }
            }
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
                    Some(mut block) => tree.reduce(&mut block, into, 0)?,
                    None => self.reset(into, tree.count),
                }
            }
            Ok(())
        })?;
        for distance in (0..depth).map(|level| 1 << level) {
            for left in (0..1 << depth).step_by(2 * distance) {
                self.merge(&self.merge, states_of(left, 0), states_of(left + distance, 0), states)?;
            }
        }
        Ok(())
    }

    /// The block that the bits of `path` lead to. A leaf above that depth is the leftmost of
    /// the subtrees below it, and the others are empty.
    fn subtree(&self, nest: &Nest, mut block: Block, depth: u32, path: usize) -> Option<Block> {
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
    fn cut(&self, nest: &Nest, block: &[Range<usize>]) -> Option<Cut> {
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
            true if is_one_row => MOST_RUNS,
            true => PAIRWISE_CHAIN,
            false => PLAIN_CHAIN,
        };
        cut.filter(|_| chain > longest)
    }

    /// The bytes of a buffer for `count` states.
    fn bytes(&self, count: usize) -> usize {
        self.parts.len() * count * size_of::<u64>()
    }

    #[inline]
    fn reset(&self, states: States, count: usize) {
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

    /// Folds `runs` rows of [`RUN`] columns into one state. See [`Sweep::run`] for safety.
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

    /// Runs one of the two mergers over `count` states of `from`.
    fn merge(&self, merger: &Sweep, into: States, from: States, count: usize) -> Result<()> {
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

impl<'a> Tree<'a> {
    #[inline]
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
            origins: Origins(Cursors::from_slice(&origins.0)),
            first,
            count,
            spare: Vec::new(),
            report,
            go_on: None,
        }
    }

    /// Leaves `block` as it found it, unless it fails.
    fn reduce(&mut self, block: &mut [Range<usize>], into: States, depth: usize) -> Result<()> {
        if let Some(go_on) = &mut self.go_on
            && block.iter().map(Range::len).product::<usize>() >= LONG_BLOCK
        {
            go_on()?;
        }
        let Some(Cut { axis, middle }) = self.reduction.cut(&self.pass.nest, block) else {
            self.reduction.reset(into, self.count);
            return self.leaf(block, into);
        };
        let whole = block[axis].clone();
        block[axis] = whole.start..middle;
        self.reduce(block, into, depth)?;
        if self.is_decided(into) {
            block[axis] = whole;
            return Ok(());
        }

        let (mut few, bytes) = ([0_u64; STACK_STATES], self.reduction.bytes(self.count));
        let buffer = if bytes <= size_of_val(&few) {
            few.as_mut_ptr().cast()
        } else {
            if self.spare.len() == depth {
                self.spare.push(Buffer::new(bytes)?);
            }
            self.spare[depth].as_ptr()
        };
        let spare = States::Spare { buffer, count: self.count, first: 0 };
        block[axis] = middle..whole.end;
        self.reduce(block, spare, depth + 1)?;
        block[axis] = whole;
        self.reduction.merge(&self.reduction.merge, into, spare, self.count)
    }

    fn is_decided(&self, states: States) -> bool {
        self.reduction.verdict.is_some_and(|verdict| {
            let first = states.of((0, &self.reduction.parts[0]));
            // SAFETY: the tile has `count` states of one byte, and a leaf has written them.
            unsafe { std::slice::from_raw_parts(first, self.count) }.iter().all(|&it| it == verdict)
        })
    }

    #[inline]
    fn leaf(&mut self, block: &[Range<usize>], into: States) -> Result<()> {
        for part @ (_, &Part { stream, size, .. }) in self.reduction.parts.iter().enumerate() {
            self.origins.0[stream].address = into.of(part).wrapping_sub(self.first * size);
        }
        let Pass { nest, sweep, .. } = self.pass;
        let (rows, Range { start, end }) = (&block[nest.row], block[nest.column].clone());
        let long = self.reduction.pairwise && sweep.accumulates && end - start > RUN;
        let runs = if long { (end - start) / RUN } else { 0 };
        self.pass.each_rectangle(&self.origins, block, |cursors| {
            // A loop empties its accumulators after each row, so a long row is cut into rows.
            for row in rows.clone().take_while(|_| long) {
                let mut as_rows = Cursors::new();
                for cursor in cursors {
                    let (address, row_stride) =
                        (cursor.at(row, start), cursor.column_stride * RUN as isize);
                    as_rows.push(Cursor { address, row_stride, ..*cursor });
                }
                // SAFETY: these are the first `runs * RUN` columns of this row of the block.
                unsafe { self.reduction.fold_runs(sweep, &as_rows, runs, self.report)? };
            }
            // SAFETY: the block is within the nest, and the states are the tile's.
            unsafe { sweep.run(cursors, rows.clone(), start + runs * RUN..end, self.report) }
        })
    }
}
