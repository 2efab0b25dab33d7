//! What a benchmark cannot see from outside: how much work a run is, and how much compiling.

use std::time::{Duration, Instant};

use crate::array::element_count;
use crate::codegen::generation_time;
use crate::error::Result;
use crate::expression::Expression;
use crate::ir::{NodeId, NodeKind, Shapes};
use crate::options::Options;
use crate::value::Value;

/// The size of one evaluation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Work {
    /// The element-wise operations, casts and reductions in the typed expression.
    pub operations: usize,
    /// The elements of the largest array that is read or computed.
    pub elements: u64,
    /// The bytes of the inputs that are read, and of the results, each counted once.
    pub bytes: u64,
}

impl Work {
    /// Counts the work of evaluating `expression` on `inputs`.
    ///
    /// ```
    /// use numfuse::{Expression, bench::Work};
    ///
    /// let a = [0f32; 1000];
    /// let work = Work::of(&Expression::new("sqrt(a)[:100] > 0")?, &[(&a).into()])?;
    /// assert_eq!((work.operations, work.elements, work.bytes), (2, 100, 100 * 4 + 100));
    /// # Ok::<(), numfuse::Error>(())
    /// ```
    pub fn of(expression: &Expression, inputs: &[Value<'_>]) -> Result<Work> {
        let (graph, scalars) = expression.typed(inputs)?;
        let shapes = Shapes::infer(&graph, inputs, &scalars, &expression.options().limits)
            .map_err(|error| error.in_text(expression.text()))?;
        let length = |node| element_count(shapes.of(node)).unwrap_or(usize::MAX) as u64;
        let mut work = Work::default();

        // How many elements of each node its users ask for. Slices are taken to be disjoint.
        let mut wanted = vec![0u64; graph.nodes.len()];
        let bytes =
            |node: NodeId, count: u64| count.saturating_mul(graph[node].dtype.size() as u64);
        for &result in &graph.results {
            wanted[result.index()] = length(result);
            work.bytes = work.bytes.saturating_add(bytes(result, length(result)));
        }
        for node in (0..graph.nodes.len() as u32).rev().map(NodeId) {
            let (kind, count) = (&graph[node].kind, wanted[node.index()].min(length(node)));
            work.elements = work.elements.max(count);
            match kind {
                NodeKind::Input(_) | NodeKind::Part(..) => {
                    work.bytes = work.bytes.saturating_add(bytes(node, count))
                }
                NodeKind::Apply(..) | NodeKind::Cast(..) | NodeKind::Reduce(..) => {
                    work.operations += 1;
                }
                _ => {}
            }
            for &operand in kind.operands() {
                let each = match kind {
                    NodeKind::Reduce(..) => length(operand) / length(node).max(1),
                    _ => 1,
                };
                let total = &mut wanted[operand.index()];
                *total = match kind {
                    NodeKind::View(..) => total.saturating_add(count),
                    _ => (*total).max(count * each),
                };
            }
        }
        Ok(work)
    }
}

/// Evaluates `expression` on one thread, and gives the time from its text to machine code.
/// Kernels that the process has already compiled cost nothing.
pub fn compile_time(expression: &Expression, inputs: &[Value<'_>]) -> Result<Duration> {
    let options = Options { threads: Some(1), ..expression.options().clone() };
    let start = Instant::now();
    let fresh = reparsed(expression, options)?;
    let call = fresh.prepare(inputs, &[])?;
    let (planning, before) = (start.elapsed(), generation_time());
    call.run(None)?;
    Ok(planning + generation_time() - before)
}

/// The same text with the same variables, under other options.
pub fn reparsed(expression: &Expression, options: Options) -> Result<Expression> {
    let variables: Vec<&str> = expression.inputs().iter().map(String::as_str).collect();
    Expression::with_bound_names(expression.text(), options, &variables)
}
