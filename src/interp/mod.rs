//! The oracle: evaluates a graph one scalar at a time.

use crate::array::Array;
use crate::error::Result;
use crate::ir::{Graph, Scalars, Shapes};
use crate::value::Value;

/// The graph's results, in C order.
pub(crate) fn evaluate(
    _graph: &Graph,
    _shapes: &Shapes,
    _inputs: &[Value<'_>],
    _scalars: &Scalars,
) -> Result<Vec<Array>> {
    todo!()
}
