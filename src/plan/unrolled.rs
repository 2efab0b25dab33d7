//! Reductions over so few elements that they are written out, as `x[0] + x[1] + x[2]`.
//!
//! They need no state, and fuse with their users like any other operation. A loop adds so few in
//! the same order, so the choice changes no bit.

use super::region::IndexMap;
use super::{Reducer, Request};
use crate::ir::{AxisMap, NodeId, Op, Shapes};

/// With more elements, or more work in all of them, a loop is as fast and compiles sooner.
pub(crate) const MOST_UNROLLED: usize = 7;
const MOST_COST: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Unrolled {
    node: NodeId,
    pub operand: NodeId,
    pub op: Op,
    elements: usize,
    /// In simple operations, with those of the operand.
    pub cost: u32,
}

impl Unrolled {
    /// `None` unless `node` is such a reduction, where each element of its operand has this `cost`.
    pub fn new(request: Request<'_>, node: NodeId, operand: NodeId, cost: u32) -> Option<Unrolled> {
        let reducer = request.reducer(node);
        let op = match reducer {
            Reducer::Simple(op, _) => op,
            Reducer::PairwiseSum => Op::Add,
            _ => return None,
        };
        let (reduced, shape) = (request.shapes.reduced(node), request.shapes.of(operand));
        let axes = (0..shape.len()).filter(|&axis| reduced.contains(axis) && shape[axis] != 1);
        // Over several axes, a loop's order follows the memory.
        if reducer.is_ordered() && axes.clone().count() > 1 {
            return None;
        }
        let elements = axes.fold(1, |elements, axis| shape[axis].saturating_mul(elements));
        let cost = elements.saturating_mul(cost as usize + 1);
        ((1..=MOST_UNROLLED).contains(&elements) && cost <= MOST_COST).then_some(Unrolled {
            node,
            operand,
            op,
            elements,
            cost: cost as u32,
        })
    }

    /// How each element is read, when the reduction is read by `map`.
    pub fn maps(self, shapes: &Shapes, map: &[AxisMap]) -> impl Iterator<Item = IndexMap> {
        let (reduced, shape) = (shapes.reduced(self.node), shapes.of(self.operand));
        (0..self.elements).map(move |mut index| {
            let mut map = IndexMap::from_slice(map);
            for axis in (0..shape.len()).rev().filter(|&axis| reduced.contains(axis)) {
                map[axis] = AxisMap { start: index % shape[axis], step: 0, axis: 0 };
                index /= shape[axis];
            }
            map
        })
    }
}
