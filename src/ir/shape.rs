//! The shape of every node, given the shapes of the inputs.

use smallvec::SmallVec;

use super::{Graph, NodeId, Scalars};
use crate::array::Shape;
use crate::error::Result;
use crate::options::Limits;
use crate::value::Value;

/// A set of axes, one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct AxisSet(pub u64);

impl AxisSet {
    pub fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }
}

/// Where one axis of an operand is read: at `start + step * index[axis]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AxisMap {
    pub start: usize,
    /// Zero if the index is always `start`, and then `axis` is zero too.
    pub step: isize,
    pub axis: usize,
}

/// The shapes of a graph's nodes, with every index and axis resolved and checked.
/// An `int64` can count the elements of each.
#[derive(Clone, Debug)]
pub(crate) struct Shapes {
    shapes: Vec<Shape>,
}

impl Shapes {
    pub fn infer(
        _graph: &Graph,
        _inputs: &[Value<'_>],
        _scalars: &Scalars,
        _limits: &Limits,
    ) -> Result<Shapes> {
        todo!()
    }

    pub fn of(&self, node: NodeId) -> &[usize] {
        &self.shapes[node.index()]
    }

    /// For a view, how each axis of its operand follows the view's own axes.
    pub fn view(&self, _node: NodeId) -> &[AxisMap] {
        todo!()
    }

    /// For a reduction or a count, the axes of its operand that it covers.
    pub fn reduced(&self, _node: NodeId) -> AxisSet {
        todo!()
    }

    /// The value of a count.
    pub fn count(&self, _node: NodeId) -> f64 {
        todo!()
    }
}
