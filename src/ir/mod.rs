//! The typed graph: what an expression means, given the dtypes of its inputs.
//!
//! Promotion, weak scalars and every convenience of the language end here. The stages below
//! see only [`Op`]s on operands of one dtype, explicit casts, views and reductions.

mod functions;
mod graph;
mod op;
mod shape;
mod source;

pub(crate) use functions::{FUNCTIONS, Function, Group};
pub(crate) use graph::{Axes, Fault, Graph, Node, NodeId, NodeKind, Overflow, Reduction, View};
pub(crate) use op::{MathFunction, Op};
pub(crate) use shape::{AxisMap, AxisSet, Shapes};
pub(crate) use source::{InputType, Scalars, Signature, Source};
