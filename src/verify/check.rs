//! The comparison of compiled code with the interpreter, node by node.
//!
//! A last-bit difference in a math function can grow without bound in later steps, so whole
//! results cannot be compared within a tolerance. Instead a [`Probe`] stores every node, each is
//! judged on the operands that it really had, and the fused results must equal the probe's.

use super::probe::Probe;
use super::tolerance::{agrees, same};
use super::values::show;
use crate::array::{Array, format_shape, unravel};
use crate::choice::Backend;
use crate::error::{Error, ErrorKind, Result};
use crate::expression::Expression;
use crate::interp::{Demand, Oracle};
use crate::ir::{NodeId, NodeKind, Shapes};
use crate::runtime::Report;
use crate::value::Value;

/// What a successful [`check`] covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The nodes that were compared.
    pub nodes: usize,
    /// The elements that were compared, summed over the nodes.
    pub elements: u64,
    /// Which code computed the fused results.
    pub report: Report,
}

/// Evaluates `expression` with compiled code, and checks every node against the interpreter.
///
/// Exact operations must agree bit for bit. Math functions and float sums and products must be
/// within their stated bounds. Every node is stored, so this needs memory for all of them.
///
/// # Errors
///
/// A disagreement is an [`ErrorKind::Internal`] error that points at the first node at fault,
/// and gives the index, the operands and both values. Any other error is the expression's own.
pub fn check(expression: &Expression, inputs: &[Value<'_>]) -> Result<Summary> {
    compare(expression, inputs).map_err(|error| error.in_text(expression.text()))
}

fn compare(expression: &Expression, inputs: &[Value<'_>]) -> Result<Summary> {
    let options = expression.options();
    if options.backend == Backend::Interpreter {
        let error = Error::new(ErrorKind::Value, "the interpreter has no compiled code to check");
        return Err(error.with_help("use the backend 'auto' or 'cranelift'"));
    }
    let call = expression.prepare(inputs, &[])?;
    let (graph, scalars) = expression.typed(inputs)?;
    let shapes = Shapes::infer(&graph, inputs, &scalars, &options.limits)?;
    let oracle = Oracle { graph: &graph, shapes: &shapes, inputs, scalars: &scalars };
    let fused = match call.run(None) {
        Err(error) if matches!(error.kind(), ErrorKind::Memory | ErrorKind::Limit) => Err(error)?,
        outcome => outcome,
    };
    let demands = oracle.demands()?;
    let probe = Probe::run(oracle, &demands, options)?;

    let mut summary = Summary::default();
    for node in oracle.graph.ids().filter(|&node| oracle.is_computed(node)) {
        let demand = &demands[node.index()];
        if let Some(expected) = check_node(oracle, &probe, node, demand)? {
            return Err(match fused {
                Err(error) if same_error(&error, &expected) => error,
                outcome => different_errors(outcome.err().as_ref(), Some(&expected)),
            });
        }
        summary.nodes += 1;
        summary.elements += demand.len() as u64;
    }
    let (results, report) = fused.map_err(|error| different_errors(Some(&error), None))?;
    for (&node, result) in graph.results.iter().zip(probe.stand_ins.as_ref().unwrap_or(&results)) {
        check_result(oracle, &probe, node, result)?;
    }
    Ok(Summary { report, ..summary })
}

/// Judges the needed elements of one node. Gives the value error that they must raise, if any.
fn check_node(
    oracle: Oracle<'_>,
    probe: &Probe,
    node: NodeId,
    demand: &Demand,
) -> Result<Option<Error>> {
    for position in demand.positions() {
        let expected = match oracle.element(node, position, |from, at| probe.read(oracle, from, at))
        {
            Ok(expected) => expected,
            Err(fault) => return Ok(Some(oracle.graph.fault_error(fault, oracle.shapes.of(node)))),
        };
        let operands = || {
            oracle.graph[node].kind.operands().iter().flat_map(move |&operand| {
                oracle.sources(node, position, operand).flat_map(move |at| {
                    let number =
                        move |part| (oracle.graph[part].dtype, probe.read(oracle, part, at));
                    oracle.graph.parts(operand).into_iter().map(number)
                })
            })
        };
        let actual = probe.read(oracle, node, position);
        if !agrees(&oracle.graph[node], actual, expected, operands) {
            const MOST_SHOWN: usize = 8;
            let shown = operands().map(|(dtype, bits)| format!("{dtype}({})", show(bits, dtype)));
            let mut shown: Vec<String> = shown.take(MOST_SHOWN + 1).collect();
            shown.iter_mut().skip(MOST_SHOWN).for_each(|rest| *rest = "...".to_owned());
            let dtype = oracle.graph[node].dtype;
            let (actual, expected) = (show(actual, dtype), show(expected, dtype));
            let detail = format!(
                "from {}, compiled code gives {actual} and the interpreter gives {expected}",
                shown.join(", ")
            );
            return Err(disagreement(oracle, node, position, &detail));
        }
    }
    Ok(None)
}

fn check_result(oracle: Oracle<'_>, probe: &Probe, node: NodeId, result: &Array) -> Result<()> {
    let (dtype, shape) = (oracle.graph[node].dtype, oracle.shapes.of(node));
    if (result.dtype(), result.shape()) != (dtype, shape) {
        let (actual, expected) = (format_shape(result.shape()), format_shape(shape));
        let message = format!("a result is {} {actual}, not {dtype} {expected}", result.dtype());
        return Err(Error::new(ErrorKind::Internal, message).at(oracle.graph[node].span));
    }
    let (result, parts, dtype) = (result.view().as_real(), oracle.graph.parts(node), dtype.real());
    for number in 0..result.len() {
        let (node, position) = (parts[number % parts.len()], number / parts.len());
        let (fused, stored) = (result.bits_at(number), probe.read(oracle, node, position));
        if !same(fused, stored, dtype) {
            let (fused, stored) = (show(fused, dtype), show(stored, dtype));
            let detail = format!("fused code gives {fused}, but {stored} if every node is stored");
            return Err(disagreement(oracle, node, position, &detail));
        }
    }
    Ok(())
}

fn disagreement(oracle: Oracle<'_>, node: NodeId, position: usize, detail: &str) -> Error {
    let operation = match &oracle.graph[node].kind {
        NodeKind::Apply(op, _) => format!("{op:?}"),
        NodeKind::Reduce(reduction, ..) => format!("{reduction:?}"),
        NodeKind::Cast(..) => "Cast".to_owned(),
        NodeKind::View(..) => "View".to_owned(),
        _ => "Copy".to_owned(),
    };
    let index = format_shape(&unravel(position, oracle.shapes.of(node)));
    let (number, dtype) = (node.0, oracle.graph[node].dtype);
    let message = format!("node {number}, {operation} to {dtype}, is wrong at {index}: {detail}");
    Error::new(ErrorKind::Internal, message).at(oracle.graph[node].span)
}

pub(super) fn same_error(first: &Error, second: &Error) -> bool {
    (first.kind(), first.message(), first.span())
        == (second.kind(), second.message(), second.span())
}

pub(super) fn different_errors(actual: Option<&Error>, expected: Option<&Error>) -> Error {
    let describe = |error: Option<&Error>| error.map_or("no error".to_owned(), Error::to_string);
    let (actual, expected) = (describe(actual), describe(expected));
    let message = format!("the errors differ\ngot: {actual}\nexpected: {expected}");
    Error::new(ErrorKind::Internal, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_node_at_fault_is_named() {
        let expression = Expression::new("1 + a // 2").unwrap();
        let (seen, other) = ([(&[5i8, 7]).into()], [(&[5i8, 9]).into()]);
        let (graph, scalars) = expression.typed(&seen).unwrap();
        let shapes = Shapes::infer(&graph, &seen, &scalars, &Default::default()).unwrap();
        let oracle = Oracle { graph: &graph, shapes: &shapes, inputs: &seen, scalars: &scalars };
        // Compiled code that reads other inputs stands in for a wrong kernel.
        let (wrong, demands) = (Oracle { inputs: &other, ..oracle }, oracle.demands().unwrap());
        let probe = Probe::run(wrong, &demands, expression.options()).unwrap();
        let check = |node: NodeId| check_node(oracle, &probe, node, &demands[node.index()]).err();
        let error = oracle.graph.ids().find_map(check).unwrap();
        assert_eq!((error.kind(), error.span()), (ErrorKind::Internal, Some(4..10)));
        let detail = "from int8(7), int8(2), compiled code gives 4 and the interpreter gives 3";
        assert!(error.message().ends_with(&format!("at (1,): {detail}")), "{error}");
    }
}
