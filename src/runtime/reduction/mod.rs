//! Runs a reduction, on any number of threads.
//!
//! The reduced elements are halved until a leaf is left, a compiled loop folds each leaf, and
//! the halves merge on the way back up. The tree depends on the layout alone. Threads take
//! whole subtrees, so their number changes no bit.

mod leaf;
mod order;
mod states;
mod tree;

use super::loan::Loan;
use super::nest::{Block, Nest};
use super::pass::{Origins, Pass};
use super::sweep::Sweep;
use super::tasks::Crew;
use super::{Report, cache};
use crate::codegen::Machine;
use crate::error::Result;
use crate::lanes::Access;
use crate::plan::{Kernel, Reducer, Verdict};
use order::{Cut, ORDERED_LANES, PAIRWISE_CHAIN, RUN};
use states::{Part, States};
use tree::Tree;

/// The states in a tile: few enough to stay in cache, and enough for long reads of each row.
const TILE_STATES: usize = 2048;
/// The most bytes of partial states that threads hand back.
const MOST_PARTIAL_BYTES: usize = 1 << 20;

pub(super) struct Reduction {
    parts: Vec<Part>,
    pairwise: bool,
    verdict: Option<Verdict>,
    /// Merges one set of states into another.
    merge: Sweep,
    /// Merges adjacent states into one, if the rows are long enough to need it.
    total: Option<Sweep>,
}

impl Reduction {
    /// Also fits the kernel's own `sweep` to its folds.
    pub fn new(kernel: &Kernel, nest: &Nest, sweep: &mut Sweep, machine: Machine) -> Reduction {
        let (formula, column) = (&kernel.formula, &nest.axes[nest.column]);
        let any = |test: fn(Reducer) -> bool| formula.folds.iter().any(|fold| test(fold.reducer));
        sweep.accumulates = column.reduced;
        if column.reduced && any(Reducer::is_ordered) {
            sweep.lanes = ORDERED_LANES;
        }
        // Over several axes, an element that is met later may have an earlier position.
        let is_in_order =
            !formula.searches() || nest.axes.iter().filter(|axis| axis.reduced).count() == 1;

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
        let pairwise = any(|reducer| reducer == Reducer::PairwiseSum);
        let total = (pairwise && column.reduced && column.extent > PAIRWISE_CHAIN * RUN)
            .then(|| Sweep { lanes: ORDERED_LANES, accumulates: true, ..merger(Access::Row) });
        Reduction {
            merge: merger(Access::Dense),
            total,
            parts,
            pairwise,
            verdict: formula.verdict().filter(|_| is_in_order),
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

        let partials = Loan::new(self.bytes(states) * ((1 << depth) - 1))?;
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
                if let Some(mut block) = self.subtree(nest, tile, depth, subtree) {
                    tree.reduce(&mut block, into, 0)?;
                }
            }
            Ok(())
        })?;
        for distance in (0..depth).map(|level| 1 << level) {
            // Merging an identity could change the sign of a zero.
            let has_right = |&left: &usize| {
                self.subtree(nest, nest.whole.clone(), depth, left + distance).is_some()
            };
            for left in (0..1 << depth).step_by(2 * distance).filter(has_right) {
                self.merge(&self.merge, states_of(left, 0), states_of(left + distance, 0), states)?;
            }
        }
        Ok(())
    }
}
