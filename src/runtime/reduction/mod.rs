//! Runs a reduction, on any number of threads.
//!
//! The reduced elements are halved until a leaf is left, a compiled loop folds each leaf, and
//! the halves merge on the way back up. The tree depends on the layout alone. Threads take
//! whole subtrees, so their number changes no bit.

mod leaf;
mod order;
mod states;
mod tree;

pub(super) use order::ORDERED_LANES;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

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
use order::{Cut, PAIRWISE_CHAIN, RUN};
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
    pub fn new(kernel: &Kernel, nest: &Nest, machine: Machine) -> Reduction {
        let (formula, column) = (&kernel.formula, &nest.axes[nest.column]);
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
        let pairwise = formula.folds.iter().any(|fold| fold.reducer == Reducer::PairwiseSum);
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
        // The subtrees after one that settles every state need not run.
        let needed = AtomicUsize::new(1 << depth);
        crew.run(pass.tiles << depth, pass.nanoseconds, |mut tasks, report| {
            while let Some(task) = tasks.next() {
                let (tile, subtree) = (task % pass.tiles, task / pass.tiles);
                if subtree >= needed.load(Relaxed) {
                    break;
                }
                let tile = nest.tile_at(&pass.tile, tile);
                let mut go_on = || tasks.go_on();
                let mut tree = Tree::new(self, pass, origins, &tile, report);
                tree.go_on = Some(&mut go_on);
                let into = states_of(subtree, tree.first);
                if let Some(mut block) = self.subtree(nest, tile, depth, subtree) {
                    tree.reduce(&mut block, into, 0)?;
                    if pass.tiles == 1 && tree.is_decided(into) {
                        needed.fetch_min(subtree + 1, Relaxed);
                    }
                }
            }
            Ok(())
        })?;
        // An empty subtree is left out too, since merging an identity can change a zero's sign.
        let needed = needed.into_inner();
        let has_run =
            |it| it < needed && self.subtree(nest, nest.whole.clone(), depth, it).is_some();
        for distance in (0..depth).map(|level| 1 << level) {
            for left in (0..needed).step_by(2 * distance).filter(|left| has_run(left + distance)) {
                self.merge(&self.merge, states_of(left, 0), states_of(left + distance, 0), states)?;
            }
        }
        Ok(())
    }
}
