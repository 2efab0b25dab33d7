//! The graph itself: a flat array of typed nodes, each after its operands.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::host::Host;
use super::{Axes, Callback, Op, View, bits, promote, weak};
use crate::array::{Shape, format_shape, unravel};
use crate::dtype::{DType, Kind};
use crate::error::{Error, ErrorKind, Span};

/// The position of a node in [`Graph::nodes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A typed program. It knows no shapes, and no two of its nodes are equal.
#[derive(Clone, Debug)]
pub(crate) struct Graph {
    /// Every node comes after its operands, and some result depends on it.
    pub nodes: Vec<Node>,
    pub results: Vec<NodeId>,
    /// The name of each input.
    pub names: Vec<String>,
    /// Keeps alive the host's functions that the nodes call, by address.
    pub callbacks: FxHashMap<usize, Arc<Callback>>,
    pub(super) host: Option<Host>,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub kind: NodeKind,
    pub dtype: DType,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum NodeKind {
    /// The real array bound to an input.
    Input(usize),
    /// One part of the complex array bound to an input.
    Part(usize, Component),
    /// A real and an imaginary part of one shape. No other node has a complex dtype, and this one
    /// is only a result or the operand of a [`Reduction::PartOfProduct`].
    Complex([NodeId; 2]),
    /// The bits of a number that the text fixes, zero-extended.
    Constant(u64),
    /// Consecutive entries of [`Scalars::values`](super::Scalars), in C order: a run-time
    /// scalar if the shape is empty, and otherwise a list.
    Scalars { first: usize, shape: Shape },
    /// An element-wise operation, which broadcasts its operands.
    Apply(Op, SmallVec<[NodeId; 3]>),
    /// An element-wise conversion to the node's dtype, from a different one.
    Cast(NodeId, Overflow),
    /// Some or all of the same elements, arranged differently.
    View(NodeId, View),
    /// A reduction, which keeps each reduced axis with a length of one.
    Reduce(Reduction, NodeId, Axes),
    /// How many elements a reduction over these axes combines, as a 0-d `float64`.
    /// It needs its operand's shape and none of its elements.
    Count(NodeId, Axes),
}

/// One of the parts of a complex number, in their order in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Component {
    Real,
    Imaginary,
}

impl Component {
    pub const BOTH: [Component; 2] = [Component::Real, Component::Imaginary];
}

/// What a cast to an integer type does with a value that does not fit. Other casts say `Wrap`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Overflow {
    /// Keeps the low bits of the truncated value, or gives 0 if it is not finite.
    Wrap,
    /// Gives the nearest value that fits, or 0 for NaN.
    Saturate,
    /// Is a [`Fault`].
    Error,
}

/// The reductions that all the others are written over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reduction {
    /// Converts any operand to the node's dtype, `int64`, `uint64` or `float64`, and adds.
    Sum,
    /// As `Sum`. A float product does not overflow or underflow before its end.
    Product,
    /// One part, in `float64`, of the `Product` of a complex operand.
    PartOfProduct(Component),
    /// Folds with [`Op::Minimum`]. On `bool` this is "all", and true over nothing.
    Min,
    /// Folds with [`Op::Maximum`]. On `bool` this is "any", and false over nothing.
    Max,
    /// Folds floats with [`Op::Fmin`].
    NanMin,
    /// Folds floats with [`Op::Fmax`].
    NanMax,
    /// The position of the first NaN, or else of the first least element, counted in C order
    /// over the reduced axes. The two zeros tie.
    ArgMin,
    /// As `ArgMin`, for the greatest element.
    ArgMax,
}

/// An element that an operation has no result for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fault {
    /// Of several faults, the least is reported: the first node, then its first element.
    pub node: NodeId,
    /// Counted in C order over the node's own shape.
    pub position: usize,
    /// The bits of the node's last operand there, zero-extended.
    pub bits: u64,
}

impl NodeKind {
    /// The nodes whose elements this one reads.
    pub fn operands(&self) -> &[NodeId] {
        match self {
            NodeKind::Apply(_, operands) => operands,
            NodeKind::Complex(parts) => parts,
            NodeKind::Cast(operand, _)
            | NodeKind::View(operand, _)
            | NodeKind::Reduce(_, operand, _) => std::slice::from_ref(operand),
            _ => &[],
        }
    }

    /// The nodes whose elements or shape this one needs.
    pub fn references(&mut self) -> &mut [NodeId] {
        match self {
            NodeKind::Apply(_, operands) => operands,
            NodeKind::Complex(parts) => parts,
            NodeKind::Cast(operand, _)
            | NodeKind::View(operand, _)
            | NodeKind::Reduce(_, operand, _)
            | NodeKind::Count(operand, _) => std::slice::from_mut(operand),
            NodeKind::Input(_)
            | NodeKind::Part(..)
            | NodeKind::Constant(_)
            | NodeKind::Scalars { .. } => &mut [],
        }
    }
}

impl Graph {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// The real nodes that hold a value: its two parts, or else itself.
    pub fn parts(&self, node: NodeId) -> SmallVec<[NodeId; 2]> {
        match self[node].kind {
            NodeKind::Complex(parts) => parts.into(),
            _ => SmallVec::from_slice(&[node]),
        }
    }

    /// Whether some element of this node could be a [`Fault`]: a checked cast, or a signed
    /// integer power whose exponent is not known to be at least zero.
    pub fn can_fault(&self, node: NodeId) -> bool {
        match &self[node].kind {
            NodeKind::Cast(_, overflow) => *overflow == Overflow::Error,
            NodeKind::Apply(Op::IntegerPower, operands) => self.can_be_negative(operands[1]),
            _ => false,
        }
    }

    fn can_be_negative(&self, integer: NodeId) -> bool {
        let Node { kind, dtype, .. } = &self[integer];
        match *kind {
            _ if dtype.kind() != Kind::Signed => false,
            NodeKind::Constant(bits) => bits >> (dtype.bits() - 1) == 1,
            NodeKind::Cast(from, _) => {
                let from = self[from].dtype;
                from.kind() == Kind::Signed || !promote::is_lossless(from, *dtype)
            }
            _ => true,
        }
    }

    /// The error for `fault`, whose node has this `shape`.
    pub fn fault_error(&self, fault: Fault, shape: &[usize]) -> Error {
        let node = &self[fault.node];
        let operand = *node.kind.operands().last().expect("a fault has an operand");
        let value = weak::show(&bits::decode(fault.bits, self[operand].dtype));
        let index = unravel(fault.position, shape);
        let culprit = match index[..] {
            [] => value,
            [index] => format!("{value} at index {index}"),
            _ => format!("{value} at index {}", format_shape(&index)),
        };
        let error = match node.kind {
            NodeKind::Cast(..) => bits::does_not_fit(&culprit, node.dtype)
                .with_help(r#"cast to a wider type, or with overflow="saturate" or "wrap""#),
            _ => {
                let message = format!("an integer cannot be raised to a negative power: {culprit}");
                Error::new(ErrorKind::Value, message).with_help("convert the base: float64(x) ** n")
            }
        };
        error.at(node.span)
    }
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }
}
