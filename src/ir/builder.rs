//! Adds nodes to a graph, sharing equal ones and simplifying where no bit changes.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Node, NodeId, NodeKind, Op, Overflow, bits, promote};
use crate::dtype::DType;
use crate::error::Span;
use crate::value::Scalar;

#[derive(Default)]
pub(super) struct Builder {
    pub nodes: Vec<Node>,
    /// The span of the nodes that are added next.
    pub span: Span,
    known: FxHashMap<(NodeKind, DType), NodeId>,
}

impl Builder {
    pub fn dtype(&self, node: NodeId) -> DType {
        self.nodes[node.index()].dtype
    }

    pub fn kind(&self, node: NodeId) -> &NodeKind {
        &self.nodes[node.index()].kind
    }

    pub fn add(&mut self, kind: NodeKind, dtype: DType) -> NodeId {
        *self.known.entry((kind, dtype)).or_insert_with_key(|(kind, _)| {
            self.nodes.push(Node { kind: kind.clone(), dtype, span: self.span });
            NodeId(self.nodes.len() as u32 - 1)
        })
    }

    /// `value`, which must fit `dtype`.
    pub fn constant(&mut self, value: f64, dtype: DType) -> NodeId {
        if dtype.is_complex() {
            let parts = [value, 0.0].map(|part| self.constant(part, dtype.real()));
            return self.pair(parts);
        }
        let bits = bits::encode(&Scalar::Float(value), dtype).expect("the value fits");
        self.add(NodeKind::Constant(bits), dtype)
    }

    pub fn apply(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        if operands.last().is_some_and(|&last| self.dtype(last).is_complex()) {
            return self.apply_complex(op, operands);
        }
        if let (Op::Divide, &[x, divisor]) = (op, operands)
            && let Some(reciprocal) = self.exact_reciprocal(divisor)
        {
            return self.apply(Op::Multiply, &[x, reciprocal]);
        }
        let dtype = match op {
            Op::Signbit | Op::IsNan | Op::IsInf | Op::IsFinite => DType::Bool,
            Op::Equal | Op::NotEqual | Op::Less | Op::LessEqual => DType::Bool,
            Op::Exponent => DType::Int32,
            Op::Where => self.dtype(operands[1]),
            _ => self.dtype(operands[0]),
        };
        self.add(NodeKind::Apply(op, SmallVec::from_slice(operands)), dtype)
    }

    /// The reciprocal of a constant power of two, unless it is out of range or slow to multiply by.
    fn exact_reciprocal(&mut self, divisor: NodeId) -> Option<NodeId> {
        let dtype = self.dtype(divisor);
        let &NodeKind::Constant(bits) = self.kind(divisor) else { return None };
        let Scalar::Float(divisor) = bits::decode(bits, dtype) else { return None };
        let reciprocal = 1.0 / divisor;
        let is_normal = match dtype {
            DType::Float64 => reciprocal.is_normal(),
            DType::Float16 => half::f16::from_f64(reciprocal).is_normal(),
            _ => (reciprocal as f32).is_normal(),
        };
        (is_normal && libm::frexp(divisor).0.abs() == 0.5).then(|| self.constant(reciprocal, dtype))
    }

    /// A `bool` that is the same everywhere, with the shape of `like`. Only "false" suits floats.
    pub fn always(&mut self, value: bool, like: NodeId) -> NodeId {
        self.apply(if value { Op::Equal } else { Op::Less }, &[like, like])
    }

    /// The default conversion: floats saturate and integers wrap.
    pub fn convert(&mut self, node: NodeId, to: DType) -> NodeId {
        let overflow =
            if self.dtype(node).is_inexact() { Overflow::Saturate } else { Overflow::Wrap };
        self.cast(node, to, overflow)
    }

    pub fn cast(&mut self, mut node: NodeId, to: DType, overflow: Overflow) -> NodeId {
        if let &NodeKind::Cast(origin, _) = self.kind(node)
            && promote::is_lossless(self.dtype(origin), self.dtype(node))
        {
            node = origin;
        }
        let from = self.dtype(node);
        if from == to {
            return node;
        }
        if from.is_complex() || to.is_complex() {
            return self.cast_complex(node, to, overflow);
        }
        let can_overflow = to.is_integer() && !promote::is_lossless(from, to);
        self.add(NodeKind::Cast(node, if can_overflow { overflow } else { Overflow::Wrap }), to)
    }

    /// The nodes that `results` depend on, and the new places of the results among them.
    pub fn finish(mut self, results: &[NodeId]) -> (Vec<Node>, Vec<NodeId>) {
        let mut live = vec![false; self.nodes.len()];
        results.iter().for_each(|result| live[result.index()] = true);
        for (index, node) in self.nodes.iter_mut().enumerate().rev() {
            if live[index] {
                node.kind.references().iter().for_each(|operand| live[operand.index()] = true);
            }
        }
        let mut places = Vec::with_capacity(live.len());
        let mut nodes = Vec::new();
        for (mut node, live) in self.nodes.into_iter().zip(live) {
            places.push(NodeId(nodes.len() as u32));
            if live {
                node.kind.references().iter_mut().for_each(|id| *id = places[id.index()]);
                nodes.push(node);
            }
        }
        (nodes, results.iter().map(|result| places[result.index()]).collect())
    }
}
