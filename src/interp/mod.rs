//! The oracle: evaluates a graph one scalar at a time.
//!
//! This is the second implementation of the language, which compiled code is checked against.
//! It is written to be read, and shares no arithmetic with the lane programs. An element is
//! its bits, zero-extended; integers are computed in `i128` and floats in `f64`.
//!
//! A backward pass finds the elements that the results need, and a forward pass computes
//! exactly those, a node at a time.

mod demand;
mod math;
pub(crate) mod number;
mod ops;
mod pulse;
mod reduce;

use smallvec::SmallVec;

pub(crate) use self::demand::Demand;
pub(crate) use self::pulse::Pulse;
use crate::array::{Array, Shape, unravel};
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{AxisMap, Fault, Graph, NodeId, NodeKind, Op, Scalars, Shapes};
use crate::limits::Limits;
use crate::value::Value;

/// The graph's results, in C order.
pub(crate) fn evaluate(
    graph: &Graph,
    shapes: &Shapes,
    inputs: &[Value<'_>],
    scalars: &Scalars,
    limits: &Limits,
    pulse: &Pulse<'_>,
) -> Result<Vec<Array>> {
    let oracle = Oracle { graph, shapes, inputs, scalars };
    let demands = oracle.demands()?;
    let mut last_reader = vec![None; graph.nodes.len()];
    for node in oracle.graph.ids() {
        graph[node].kind.operands().iter().for_each(|it| last_reader[it.index()] = Some(node));
    }
    // A complex node holds nothing itself, so its parts are kept.
    let pairs = oracle.graph.ids().filter(|&node| graph[node].dtype.is_complex());
    let kept = pairs.chain(graph.results.iter().copied()).flat_map(|node| graph.parts(node));
    kept.for_each(|node| last_reader[node.index()] = None);

    let mut values: Vec<Vec<u64>> = vec![Vec::new(); graph.nodes.len()];
    let read = |values: &[Vec<u64>], node: NodeId, position| {
        let stored = || values[node.index()][demands[node.index()].rank(position)];
        oracle.leaf(node, position).unwrap_or_else(stored)
    };
    let mut held = 0;
    for node in oracle.graph.ids().filter(|&node| oracle.is_computed(node)) {
        let demand = &demands[node.index()];
        // Results were counted before the call.
        if last_reader[node.index()].is_some() {
            held += demand.len() as u128;
            limits.check_call(held * size_of::<u64>() as u128, 0)?;
        }
        let mut elements = Vec::new();
        reserve(&mut elements, demand.len())?;
        // Nodes and positions both ascend, so the first fault met is the least.
        for position in demand.positions() {
            let read = |from, at| read(&values, from, at);
            let element = oracle.element_while(node, position, read, || pulse.beat().is_ok());
            pulse.beat()?;
            elements.push(element.map_err(|fault| graph.fault_error(fault, shapes.of(node)))?);
        }
        values[node.index()] = elements;
        for operand in graph[node].kind.operands() {
            if last_reader[operand.index()] == Some(node) {
                held -= std::mem::take(&mut values[operand.index()]).len() as u128;
            }
        }
    }
    let result = |&node: &NodeId| {
        let parts = graph.parts(node);
        let number = |index: usize| read(&values, parts[index % parts.len()], index / parts.len());
        Array::from_bits(graph[node].dtype, shapes.of(node), (0..).map(number))
    };
    graph.results.iter().map(result).collect()
}

/// A graph bound to its inputs. A position counts a node's elements in C order.
#[derive(Clone, Copy)]
pub(crate) struct Oracle<'a> {
    pub graph: &'a Graph,
    pub shapes: &'a Shapes,
    pub inputs: &'a [Value<'a>],
    pub scalars: &'a Scalars,
}

impl Oracle<'_> {
    /// How many elements a node has.
    pub fn size(&self, node: NodeId) -> usize {
        product(self.shapes.of(node))
    }

    pub fn is_leaf(&self, node: NodeId) -> bool {
        self.graph[node].kind.operands().is_empty()
    }

    /// Whether a node has elements of its own to compute, as a leaf and a pair of parts have not.
    pub fn is_computed(&self, node: NodeId) -> bool {
        !self.is_leaf(node) && !self.graph[node].dtype.is_complex()
    }

    /// An element of a node that reads no other.
    pub fn leaf(&self, node: NodeId, position: usize) -> Option<u64> {
        match self.graph[node].kind {
            NodeKind::Input(input) => Some(self.inputs[input].as_array()?.bits_at(position)),
            NodeKind::Part(input, component) => {
                Some(self.inputs[input].as_array()?.part_at(position, component as usize))
            }
            NodeKind::Constant(bits) => Some(bits),
            NodeKind::Scalars { first, .. } => Some(self.scalars.values[first + position]),
            NodeKind::Count(..) => Some(self.shapes.count(node).to_bits()),
            _ => None,
        }
    }

    /// One element of a node, from the elements of its operands that `read` gives.
    pub fn element(
        &self,
        node: NodeId,
        position: usize,
        read: impl Fn(NodeId, usize) -> u64,
    ) -> Result<u64, Fault> {
        self.element_while(node, position, read, || true)
    }

    /// As [`element`](Oracle::element), but a reduction is cut short once `goes_on` is false.
    fn element_while(
        &self,
        node: NodeId,
        position: usize,
        read: impl Fn(NodeId, usize) -> u64,
        goes_on: impl Fn() -> bool,
    ) -> Result<u64, Fault> {
        let (kind, dtype) = (&self.graph[node].kind, self.graph[node].dtype);
        let Some(&first) = kind.operands().first() else {
            return Ok(self.leaf(node, position).expect("a node with no operands is a leaf"));
        };
        let from = self.graph[first].dtype;
        let elements = |operand| self.sources(node, position, operand);
        if let NodeKind::Reduce(reduction, ..) = *kind {
            let (parts, read) = (self.graph.parts(first), &read);
            let positions = elements(first).take_while(|_| goes_on());
            let numbers = positions.flat_map(|at| parts.iter().map(move |&it| read(it, at)));
            return Ok(reduce::reduce(reduction, from.real(), dtype, numbers));
        }
        let operands: SmallVec<[(DType, u64); 3]> = (kind.operands().iter())
            .flat_map(|&operand| elements(operand).map(move |at| (operand, at)))
            .map(|(operand, at)| (self.graph[operand].dtype, read(operand, at)))
            .collect();
        let (_, bits) = operands[operands.len() - 1];
        let result = match *kind {
            NodeKind::Apply(Op::Callback(address), _) => {
                let numbers: Vec<f64> = operands.iter().map(|it| f64::from_bits(it.1)).collect();
                Some(self.graph.callbacks[&address].call(&numbers).to_bits())
            }
            NodeKind::Apply(op, _) => ops::apply(op, &operands),
            NodeKind::Cast(_, overflow) => number::cast(bits, from, dtype, overflow),
            _ => Some(bits),
        };
        result.ok_or(Fault { node, position, bits })
    }

    /// The positions in `operand` that one element of `node` reads: a single one, or for a
    /// reduction all those along its axes, in C order.
    pub fn sources(
        self,
        node: NodeId,
        position: usize,
        operand: NodeId,
    ) -> impl ExactSizeIterator<Item = usize> {
        let (shape, operand_shape) = (self.shapes.of(node), self.shapes.of(operand));
        // What is read is a box: a first element, and a length along each axis, if not just one.
        let mut lengths = Shape::new();
        let first = match self.graph[node].kind {
            NodeKind::View(..) => {
                let index = unravel(position, shape);
                let follow = |map: &AxisMap| match map.step {
                    0 => map.start,
                    step => map.start.strict_add_signed(step * index[map.axis] as isize),
                };
                ravel(self.shapes.view(node).iter().map(follow), operand_shape)
            }
            NodeKind::Reduce(..) => {
                let reduced = self.shapes.reduced(node);
                let length = |(axis, &extent)| if reduced.contains(axis) { extent } else { 1 };
                lengths.extend(operand_shape.iter().enumerate().map(length));
                ravel(unravel(position, shape), operand_shape)
            }
            _ if operand_shape.is_empty() => 0,
            _ if operand_shape == shape => position,
            _ => {
                let index = unravel(position, shape);
                let aligned = index[shape.len() - operand_shape.len()..].iter().zip(operand_shape);
                ravel(aligned.map(|(&at, &extent)| at.min(extent - 1)), operand_shape)
            }
        };
        (0..product(&lengths)).map(move |nth| first + ravel(unravel(nth, &lengths), operand_shape))
    }
}

/// The position of the element at `index`.
fn ravel(index: impl IntoIterator<Item = usize>, shape: &[usize]) -> usize {
    index.into_iter().zip(shape).fold(0, |position, (at, extent)| position * extent + at)
}

/// Only the other axes of an empty shape can overflow, and then the product is still zero.
fn product(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &extent| count.saturating_mul(extent))
}

fn reserve<T>(elements: &mut Vec<T>, more: usize) -> Result<()> {
    elements.try_reserve(more).map_err(|_| {
        let message = format!("the interpreter cannot allocate room for {more} elements");
        Error::new(ErrorKind::Memory, message)
    })
}
