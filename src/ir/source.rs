//! From text to a graph, and from a call's weak scalars to the values that the graph reads.

use smallvec::SmallVec;

use super::Graph;
use crate::dtype::DType;
use crate::error::Result;
use crate::options::{Casting, Limits};
use crate::value::Value;

/// All that typing may know about an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum InputType {
    Array(DType),
    Bool,
    Int,
    Float,
}

impl InputType {
    #[inline]
    pub fn of(_value: &Value<'_>) -> InputType {
        todo!()
    }
}

/// What a graph is typed for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Signature<'a> {
    pub inputs: &'a [Value<'a>],
    /// The dtype that each result is converted to, or empty to leave them as they are.
    pub outputs: &'a [DType],
    pub casting: Casting,
}

/// The numbers that the host computes for one call.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scalars {
    /// The bits that [`NodeKind::Scalars`](super::NodeKind) reads, zero-extended.
    pub values: SmallVec<[u64; 4]>,
    /// The run-time slice bounds, indices and axes. Shapes depend on these alone.
    pub indices: SmallVec<[i64; 2]>,
}

/// A parsed expression.
#[derive(Debug)]
pub(crate) struct Source {}

impl Source {
    /// Parses `text`. Of `pi`, `inf` and `nan`, those in `bound` are variables.
    pub fn parse(_text: &str, _bound: &[&str], _limits: &Limits) -> Result<Source> {
        todo!()
    }

    /// The variables, in order of first use.
    pub fn inputs(&self) -> &[String] {
        todo!()
    }

    /// The constants in use that a caller could bind instead.
    pub fn constants(&self) -> &[String] {
        todo!()
    }

    /// Whether the last statement gives a tuple, even of one result.
    pub fn returns_tuple(&self) -> bool {
        todo!()
    }

    /// The value of an expression with no inputs that is a weak scalar, such as `2**70 - 1`.
    pub fn weak_value(&self, _limits: &Limits) -> Result<Option<crate::value::Scalar>> {
        todo!()
    }

    /// Types the expression. [`Graph::scalars`] accepts the signature's own inputs.
    pub fn graph(&self, _signature: Signature<'_>, _limits: &Limits) -> Result<Graph> {
        todo!()
    }
}

impl Graph {
    /// Evaluates the weak arithmetic for inputs of the [`InputType`]s that the graph was typed
    /// for. `None` if these values need a different graph, as `x**2` differs from `x**3`.
    #[inline]
    pub fn scalars(&self, _inputs: &[Value<'_>], _limits: &Limits) -> Result<Option<Scalars>> {
        todo!()
    }
}
