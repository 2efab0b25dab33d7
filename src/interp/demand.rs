//! Which elements the results depend on. No other is computed, so no other can be at fault.

use super::{Oracle, reserve};
use crate::error::Result;
use crate::ir::NodeKind;

/// The needed elements of one node.
#[derive(Clone, Debug)]
pub(crate) enum Demand {
    /// Every one of this many.
    All(usize),
    /// Those at these ascending positions.
    Only(Vec<usize>),
}

impl Demand {
    pub fn len(&self) -> usize {
        match self {
            Demand::All(size) => *size,
            Demand::Only(positions) => positions.len(),
        }
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).map(move |rank| match self {
            Demand::All(_) => rank,
            Demand::Only(positions) => positions[rank],
        })
    }

    /// How many needed elements come before the one at `position`.
    pub fn rank(&self, position: usize) -> usize {
        match self {
            Demand::All(_) => position,
            Demand::Only(positions) => positions.partition_point(|&needed| needed < position),
        }
    }
}

impl Oracle<'_> {
    /// The demand on each node. That on a leaf is not tracked, since it is read in place.
    pub fn demands(&self) -> Result<Vec<Demand>> {
        let mut demands = vec![Demand::Only(Vec::new()); self.graph.nodes.len()];
        for &result in &self.graph.results {
            demands[result.index()] = Demand::All(self.size(result));
        }
        for node in self.graph.ids().rev() {
            let (earlier, later) = demands.split_at_mut(node.index());
            let (kind, demand) = (&self.graph[node].kind, &mut later[0]);
            if let Demand::Only(positions) = demand {
                positions.sort_unstable();
                positions.dedup();
            }
            if demand.len() == 0 {
                continue;
            }
            for &operand in kind.operands().iter().filter(|&&operand| !self.is_leaf(operand)) {
                let size = self.size(operand);
                let drops_some = matches!(kind, NodeKind::View(..)) && self.size(node) < size;
                if demand.len() == self.size(node) && !drops_some {
                    earlier[operand.index()] = Demand::All(size);
                } else if let Demand::Only(needed) = &mut earlier[operand.index()] {
                    let each = self.sources(node, 0, operand).len();
                    reserve(needed, demand.len().saturating_mul(each))?;
                    needed
                        .extend(demand.positions().flat_map(|at| self.sources(node, at, operand)));
                }
            }
        }
        Ok(demands)
    }
}
