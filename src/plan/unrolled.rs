//! Reductions over so few elements that they are written out, as `x[0] + x[1] + x[2]`.
//!
//! They need no state, and fuse with their users like any other operation.

use smallvec::SmallVec;

use super::region::IndexMap;
use super::{Reducer, Request};
use crate::ir::{AxisMap, NodeId, NodeKind, Op};

/// With more, a loop is as fast, and compiles sooner.
const MOST_ELEMENTS: usize = 7;

#[derive(Clone, Copy)]
pub(super) struct Unrolled {
    pub operand: NodeId,
    pub op: Op,
    pub elements: usize,
}

impl Request<'_> {
    /// The reducer of a reduction.
    pub(super) fn reducer(self, node: NodeId) -> Option<Reducer> {
        let NodeKind::Reduce(reduction, operand, _) = self.graph[node].kind else { return None };
        Some(Reducer::new(reduction, self.graph[operand].dtype, self.graph[node].dtype))
    }

    /// Whether `node` is a reduction that keeps a state.
    pub(super) fn folds(self, node: NodeId) -> bool {
        self.reducer(node).is_some() && self.unrolled(node).is_none()
    }

    /// It depends on the shapes alone, and so do the bits of the result.
    pub(super) fn unrolled(self, node: NodeId) -> Option<Unrolled> {
        let op = match self.reducer(node)? {
            Reducer::Simple(op, _) => op,
            Reducer::PairwiseSum => Op::Add,
            _ => return None,
        };
        let (operand, elements) =
            (self.graph[node].kind.operands()[0], self.reduced_elements(node));
        (1..=MOST_ELEMENTS).contains(&elements).then_some(Unrolled { operand, op, elements })
    }

    fn reduced_elements(self, node: NodeId) -> usize {
        let shape = self.shapes.of(self.graph[node].kind.operands()[0]);
        let axes = (0..shape.len()).filter(|&axis| self.shapes.reduced(node).contains(axis));
        axes.fold(1, |elements, axis| shape[axis].saturating_mul(elements))
    }

    /// How each element of an unrolled reduction is read, when `node` is read by `map`.
    pub(super) fn through_unrolled(self, node: NodeId, map: &[AxisMap]) -> SmallVec<[IndexMap; 3]> {
        let Unrolled { operand, elements, .. } = self.unrolled(node).expect("it is unrolled");
        let (reduced, shape) = (self.shapes.reduced(node), self.shapes.of(operand));
        let element = |mut index: usize| {
            let mut map = IndexMap::from_slice(map);
            for axis in (0..shape.len()).rev().filter(|&axis| reduced.contains(axis)) {
                map[axis] = AxisMap { start: index % shape[axis], step: 0, axis: 0 };
                index /= shape[axis];
            }
            map
        };
        (0..elements).map(element).collect()
    }
}
