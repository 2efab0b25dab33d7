//! The typed graph: what an expression means, given the dtypes of its inputs.
//!
//! Promotion, weak scalars and every convenience of the language end here. The stages below
//! see only [`Op`]s on operands of one dtype, explicit casts, views and reductions.
//!
//! `resolve` settles names once for each text. `typing` then runs for each set of input types,
//! and gives a [`Graph`] and the `host` program that feeds it weak values at each call.
//! [`Shapes`] are inferred last, so one graph serves every shape.

mod bits;
mod builder;
mod complex;
mod definitions;
mod derivative;
mod display;
mod functions;
mod graph;
mod host;
mod inline;
mod op;
mod promote;
mod resolve;
mod shape;
mod source;
mod typing;
mod view;
mod weak;
mod weak_complex;

pub(crate) use definitions::Callback;
pub use definitions::Definitions;
pub(crate) use functions::{FUNCTIONS, Function, Group};
pub(crate) use graph::{Component, Fault, Graph, Node, NodeId, NodeKind, Overflow, Reduction};
pub(crate) use host::Scalars;
pub(crate) use op::{MathFunction, Op};
pub(crate) use shape::Shapes;
pub(crate) use source::{InputType, Signature, Source};
pub(crate) use view::{Axes, AxisMap, AxisSet, View};
