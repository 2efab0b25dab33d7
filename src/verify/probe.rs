//! A second compiled version of a graph, which stores every node.

use smallvec::smallvec;

use crate::array::Array;
use crate::call;
use crate::error::{Error, ErrorKind, Result};
use crate::interp::{Demand, Oracle};
use crate::ir::{Graph, Node, NodeId, NodeKind, Op, Overflow, Reduction, Shapes};
use crate::options::Options;
use crate::value::Value;

/// What compiled code gives for each node of a graph.
pub(super) struct Probe {
    /// `None` for a leaf, and for a node that no result reads.
    values: Vec<Option<Array>>,
    /// Stand-ins for the fused results, where storing a float sum or product changes a loop, and
    /// so perhaps its bits: if only a slice of it is used, or if it reduces nothing and can join
    /// the loop of the next one.
    pub stand_ins: Option<Vec<Array>>,
}

impl Probe {
    pub fn run(oracle: Oracle<'_>, demands: &[Demand], options: &Options) -> Result<Probe> {
        let (mut graph, renumbered) = without_faults(oracle.graph);
        let renumber = |nodes: &[NodeId]| nodes.iter().map(|it| renumbered[it.index()]).collect();
        let evaluate = |graph: &Graph, inputs: &[Value<'_>]| {
            if graph.results.is_empty() {
                return Ok(Vec::new());
            }
            let shapes = &Shapes::infer(graph, inputs, oracle.scalars, &options.limits)?;
            call::evaluate(graph, shapes, inputs, oracle.scalars, options)
        };
        let (cuts, others): (Vec<_>, Vec<_>) = (oracle.graph.ids())
            .filter(|&node| oracle.is_computed(node) && demands[node.index()].len() > 0)
            .partition(|&node| depends_on_order(&oracle.graph[node]));

        // Storing more nodes can change the order of a loop, and with it the bits of a float
        // sum. So those come from a run that is otherwise fused, and go on as inputs.
        let (mut cut_values, mut stand_ins) = (Vec::new(), None);
        if !cuts.is_empty() {
            graph.results = renumber(&[&cuts[..], &oracle.graph.results].concat());
            cut_values = evaluate(&graph, oracle.inputs).map_err(unexpected)?;
            let reorders = |&cut: &NodeId| {
                let operand = oracle.graph[cut].kind.operands()[0];
                demands[cut.index()].len() < oracle.size(cut)
                    || oracle.size(cut) == oracle.size(operand)
            };
            stand_ins =
                Some(cut_values.split_off(cuts.len())).filter(|_| cuts.iter().any(reorders));
        }
        let mut inputs = oracle.inputs.to_vec();
        for (cut, value) in cuts.iter().zip(&cut_values) {
            graph.nodes[renumbered[cut.index()].index()].kind = NodeKind::Input(inputs.len());
            graph.names.push(format!("node {}", cut.0));
            inputs.push(value.into());
        }
        graph.results = renumber(&others);
        let other_values = evaluate(&graph, &inputs).map_err(unexpected)?;
        drop(inputs);

        let mut values: Vec<_> = oracle.graph.ids().map(|_| None).collect();
        for (node, value) in cuts.iter().zip(cut_values).chain(others.iter().zip(other_values)) {
            values[node.index()] = Some(value);
        }
        Ok(Probe { values, stand_ins })
    }

    pub fn read(&self, oracle: Oracle<'_>, node: NodeId, position: usize) -> u64 {
        match &self.values[node.index()] {
            Some(value) => value.view().bits_at(position),
            None => oracle.leaf(node, position).expect("every needed node is stored"),
        }
    }
}

pub(super) fn depends_on_order(node: &Node) -> bool {
    node.dtype.is_float()
        && matches!(
            node.kind,
            NodeKind::Reduce(Reduction::Sum | Reduction::Product | Reduction::PartOfProduct(_), ..)
        )
}

/// A graph that has some value wherever `graph` has a fault, and where each node went in it.
/// The probe computes the elements that a slice drops, and those must not stop it.
fn without_faults(graph: &Graph) -> (Graph, Vec<NodeId>) {
    let (mut total, mut renumbered) = (graph.clone(), Vec::new());
    total.nodes.clear();
    for (id, node) in graph.ids().zip(&graph.nodes) {
        let mut add = |kind| {
            total.nodes.push(Node { kind, ..node.clone() });
            NodeId(total.nodes.len() as u32 - 1)
        };
        let mut kind = node.kind.clone();
        kind.references().iter_mut().for_each(|operand| *operand = renumbered[operand.index()]);
        match &mut kind {
            NodeKind::Cast(_, overflow @ Overflow::Error) => *overflow = Overflow::Saturate,
            NodeKind::Apply(Op::IntegerPower, operands) if graph.can_fault(id) => {
                let zero = add(NodeKind::Constant(0));
                operands[1] = add(NodeKind::Apply(Op::Maximum, smallvec![operands[1], zero]));
            }
            _ => {}
        }
        renumbered.push(add(kind));
    }
    (total, renumbered)
}

/// The probe may run out of room, but has no other reason to fail.
fn unexpected(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Memory | ErrorKind::Limit | ErrorKind::Internal => error,
        _ => Error::new(ErrorKind::Internal, format!("storing every node failed: {error}")),
    }
}
