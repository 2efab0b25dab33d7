//! Which elements of a node a loop reads, and how that passes on to the node's operands.

use smallvec::SmallVec;

use crate::array::Shape;
use crate::ir::{AxisMap, AxisSet, Graph, NodeId, NodeKind, Shapes};

/// For each axis of a node, how its index follows the loop's.
pub(super) type IndexMap = SmallVec<[AxisMap; 4]>;

const FIRST: AxisMap = AxisMap { start: 0, step: 0, axis: 0 };

/// How an operand of `shape` is read when it is broadcast to a node that is read by `map`.
pub(super) fn through_broadcast(map: &[AxisMap], shape: &[usize]) -> IndexMap {
    let aligned = map[map.len() - shape.len()..].iter().zip(shape);
    aligned.map(|(&axis, &extent)| if extent == 1 { FIRST } else { axis }).collect()
}

/// How `operand` is read when `node`, which is not a reduction, is read by `map`.
pub(super) fn through_node(
    graph: &Graph,
    shapes: &Shapes,
    node: NodeId,
    operand: NodeId,
    map: &[AxisMap],
) -> IndexMap {
    let compose = |inner: &AxisMap| {
        let outer = if inner.step == 0 { FIRST } else { map[inner.axis] };
        let start = inner.start.wrapping_add_signed(inner.step * outer.start as isize);
        AxisMap { start, step: inner.step * outer.step, axis: outer.axis }
    };
    match graph[node].kind {
        NodeKind::View(..) => shapes.view(node).iter().map(compose).collect(),
        _ => through_broadcast(map, shapes.of(operand)),
    }
}

/// Evenly spaced, rising indices along one axis. One index alone has a step of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    start: usize,
    step: usize,
    count: usize,
}

impl Run {
    fn whole(count: usize) -> Run {
        Run { start: 0, step: 1, count }
    }

    fn last(self) -> usize {
        self.start + self.step * (self.count - 1)
    }
}

/// A grid of a node's elements. It is never empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Region(SmallVec<[Run; 2]>);

impl Region {
    pub fn whole(shape: &[usize]) -> Region {
        Region(shape.iter().copied().map(Run::whole).collect())
    }

    /// The elements that a loop of `shape` reads by `map`.
    pub fn read_by(map: &[AxisMap], shape: &[usize]) -> Region {
        let run = |&AxisMap { start, step, axis }: &AxisMap| {
            let count = if step == 0 { 1 } else { shape[axis] };
            let start = start.wrapping_add_signed(step.min(0) * (count - 1) as isize);
            Run { start, step: step.unsigned_abs().max(1), count }
        };
        Region(map.iter().map(run).collect())
    }

    /// The smallest grid that holds both.
    pub fn hull(&self, other: &Region) -> Region {
        let hull = |(&a, &b): (&Run, &Run)| {
            let spacing = |run: Run| if run.count > 1 { run.step } else { 0 };
            let gaps = [spacing(a), spacing(b), a.start.abs_diff(b.start)];
            let step = gaps.into_iter().fold(0, num_integer::gcd).max(1);
            let start = a.start.min(b.start);
            Run { start, step, count: (a.last().max(b.last()) - start) / step + 1 }
        };
        Region(self.0.iter().zip(&other.0).map(hull).collect())
    }

    /// What a reduction over `axes` of an operand of `shape` reads to give this region.
    pub fn unreduced(&self, axes: AxisSet, shape: &[usize]) -> Region {
        let run = |axis| if axes.contains(axis) { Run::whole(shape[axis]) } else { self.0[axis] };
        Region((0..shape.len()).map(run).collect())
    }

    /// The shape of the loop that visits these elements.
    pub fn shape(&self) -> Shape {
        self.0.iter().map(|run| run.count).collect()
    }

    /// How that loop reads the node.
    pub fn map(&self) -> IndexMap {
        let map = |(axis, &Run { start, step, count }): (usize, &Run)| match count {
            1 => AxisMap { start, ..FIRST },
            _ => AxisMap { start, step: step as isize, axis },
        };
        self.0.iter().enumerate().map(map).collect()
    }

    /// How an array of just these elements is read, when the node is read by `map`.
    pub fn relative(&self, map: &[AxisMap]) -> IndexMap {
        let relative = |(map, run): (&AxisMap, &Run)| AxisMap {
            start: (map.start - run.start) / run.step,
            step: map.step / run.step as isize,
            axis: map.axis,
        };
        map.iter().zip(&self.0).map(relative).collect()
    }

    /// The elements of `operand` that this region of `node` depends on, if any.
    pub fn of_operand(
        &self,
        graph: &Graph,
        shapes: &Shapes,
        node: NodeId,
        operand: NodeId,
    ) -> Option<Region> {
        let shape = shapes.of(operand);
        (!shape.contains(&0)).then(|| match graph[node].kind {
            NodeKind::Reduce(..) => self.unreduced(shapes.reduced(node), shape),
            _ => {
                let map = through_node(graph, shapes, node, operand, &self.map());
                Region::read_by(&map, &self.shape())
            }
        })
    }
}
