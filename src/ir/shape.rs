//! The shape of every node, given the shapes of the inputs.

use super::{Axes, AxisMap, AxisSet, Graph, NodeId, NodeKind, Scalars, View};
use crate::array::{Shape, element_count, format_shape};
use crate::error::{Error, ErrorKind, Result, abridged};
use crate::limits::Limits;
use crate::value::Value;

/// The shapes of a graph's nodes, with every index and axis resolved and checked.
/// An `int64` can count the elements of each.
#[derive(Clone, Debug)]
pub(crate) struct Shapes {
    nodes: Vec<(Shape, Detail)>,
}

#[derive(Clone, Debug)]
enum Detail {
    None,
    View(Vec<AxisMap>),
    /// The axes, and how many elements lie along them.
    Reduced(AxisSet, usize),
}

impl Shapes {
    pub fn infer(
        graph: &Graph,
        inputs: &[Value<'_>],
        scalars: &Scalars,
        limits: &Limits,
    ) -> Result<Shapes> {
        let mut shapes = Shapes { nodes: Vec::with_capacity(graph.nodes.len()) };
        for (index, node) in graph.nodes.iter().enumerate() {
            let inferred = shapes.next(&node.kind, inputs, scalars).and_then(|(shape, detail)| {
                check_size(&shape, limits)?;
                Ok((shape, detail))
            });
            let explain = |error| shapes.explain(error, graph, NodeId(index as u32), inputs);
            let inferred = inferred.map_err(explain)?;
            shapes.nodes.push(inferred);
        }
        Ok(shapes)
    }

    /// Points an error at `node`, with the shapes that led to it.
    fn explain(&self, error: Error, graph: &Graph, node: NodeId, inputs: &[Value<'_>]) -> Error {
        let error = error.at(graph[node].span).with_facts(input_shapes(graph, node, inputs));
        let dropped_axes = |it: NodeId| {
            matches!(graph[it].kind, NodeKind::View(_, View::Drop(_))) && !self.of(it).is_empty()
        };
        let is_broadcast = matches!(graph[node].kind, NodeKind::Apply(..));
        if is_broadcast
            && error.kind() == ErrorKind::Value
            && ancestry(graph, node).any(dropped_axes)
        {
            return error.with_help("a reduction drops its axes, unless it is given keepdims=True");
        }
        error
    }

    pub fn of(&self, node: NodeId) -> &[usize] {
        &self.nodes[node.index()].0
    }

    /// For a view, how each axis of its operand follows the view's own axes.
    pub fn view(&self, node: NodeId) -> &[AxisMap] {
        let Detail::View(maps) = &self.nodes[node.index()].1 else { panic!("not a view") };
        maps
    }

    /// For a reduction or a count, the axes of its operand that it covers.
    pub fn reduced(&self, node: NodeId) -> AxisSet {
        let Detail::Reduced(axes, _) = self.nodes[node.index()].1 else {
            panic!("not a reduction")
        };
        axes
    }

    /// The value of a count.
    pub fn count(&self, node: NodeId) -> f64 {
        let Detail::Reduced(_, count) = self.nodes[node.index()].1 else { panic!("not a count") };
        count as f64
    }

    fn next(
        &self,
        kind: &NodeKind,
        inputs: &[Value<'_>],
        scalars: &Scalars,
    ) -> Result<(Shape, Detail)> {
        let plain = |shape: &[usize]| (Shape::from_slice(shape), Detail::None);
        Ok(match kind {
            NodeKind::Input(input) | NodeKind::Part(input, _) => {
                plain(inputs[*input].as_array().map_or(&[], |array| array.shape()))
            }
            NodeKind::Constant(_) => plain(&[]),
            NodeKind::Scalars { shape, .. } => plain(shape),
            NodeKind::Cast(operand, _) | NodeKind::Complex([operand, _]) => {
                plain(self.of(*operand))
            }
            NodeKind::Apply(_, operands) => (self.broadcast(operands)?, Detail::None),
            NodeKind::View(operand, view) => {
                let view = view.arrange(self.of(*operand), scalars)?;
                (view.shape, Detail::View(view.maps))
            }
            NodeKind::Reduce(_, operand, axes) => reduce(self.of(*operand), axes, scalars, true)?,
            NodeKind::Count(operand, axes) => {
                (Shape::new(), reduce(self.of(*operand), axes, scalars, false)?.1)
            }
        })
    }

    fn broadcast(&self, operands: &[NodeId]) -> Result<Shape> {
        let shapes = operands.iter().map(|&operand| self.of(operand));
        let mut result = Shape::from_elem(1, shapes.clone().map(<[_]>::len).max().unwrap_or(0));
        for shape in shapes.clone() {
            for (merged, &length) in result.iter_mut().rev().zip(shape.iter().rev()) {
                if *merged == 1 {
                    *merged = length;
                } else if length != 1 && length != *merged {
                    let listed: Vec<String> =
                        shapes.filter(|shape| !shape.is_empty()).map(format_shape).collect();
                    let message =
                        format!("shapes {} cannot be broadcast together", listed.join(" and "));
                    let help =
                        "shapes line up from their last axes; x[:, None] adds an axis of length 1";
                    return Err(Error::new(ErrorKind::Value, message).with_help(help));
                }
            }
        }
        Ok(result)
    }
}

fn reduce(
    shape: &[usize],
    axes: &Axes,
    scalars: &Scalars,
    lenient: bool,
) -> Result<(Shape, Detail)> {
    let set = axes.selection.resolve(shape, scalars, lenient)?;
    let (mut kept, mut covered) = (Shape::from_slice(shape), Shape::new());
    for axis in (0..shape.len()).filter(|&axis| set.contains(axis)) {
        if axes.needs_elements && shape[axis] == 0 {
            let shape = format_shape(shape);
            let message = format!(
                "there is no least or greatest element along empty axis {axis} of shape {shape}"
            );
            return Err(Error::new(ErrorKind::Value, message));
        }
        covered.push(std::mem::replace(&mut kept[axis], 1));
    }
    // Only an empty operand can have too many to count, and then the result is empty as well.
    Ok((kept, Detail::Reduced(set, element_count(&covered).unwrap_or(usize::MAX))))
}

pub(super) fn check_dimensions(dimensions: usize, limits: &Limits) -> Result<()> {
    let most = limits.dimensions.min(u64::BITS as usize);
    if dimensions > most { Err(Error::past_limit(most, "dimensions")) } else { Ok(()) }
}

fn check_size(shape: &[usize], limits: &Limits) -> Result<()> {
    check_dimensions(shape.len(), limits)?;
    element_count(shape).map(drop).ok_or_else(|| {
        Error::new(
            ErrorKind::Memory,
            format!("shape {} has too many elements", format_shape(shape)),
        )
    })
}

/// `root` and the nodes that it is computed from, from first to last.
fn ancestry(graph: &Graph, root: NodeId) -> impl Iterator<Item = NodeId> {
    let mut reached = vec![false; root.index() + 1];
    reached[root.index()] = true;
    for (index, node) in graph.nodes[..=root.index()].iter().enumerate().rev() {
        match node.kind {
            _ if !reached[index] => {}
            NodeKind::Count(operand, _) => reached[operand.index()] = true,
            _ => node.kind.operands().iter().for_each(|operand| reached[operand.index()] = true),
        }
    }
    (0..=root.0).map(NodeId).filter(move |node| reached[node.index()])
}

/// Describes the arrays that `root` is computed from.
fn input_shapes(graph: &Graph, root: NodeId, inputs: &[Value<'_>]) -> Vec<String> {
    let describe = |node| {
        let (NodeKind::Input(input) | NodeKind::Part(input, _)) = graph[node].kind else {
            return None;
        };
        let (name, array) = graph.names.get(input).zip(inputs[input].as_array())?;
        Some(format!("{} has shape {}", abridged(name), format_shape(array.shape())))
    };
    let mut facts: Vec<String> = ancestry(graph, root).filter_map(describe).collect();
    facts.dedup();
    facts
}
