//! One run of a prepared call, by compiled code or by the interpreter.

use std::ops::ControlFlow;

use super::Prepared;
use crate::array::{ArrayView, ArrayViewMut, Layout, Strides, element_count};
use crate::cancel::Monitor;
use crate::choice::Backend;
use crate::error::{Error, ErrorKind, Result};
use crate::expression::Expression;
use crate::float_mode::DefaultFloatMode;
use crate::interp::{self, Pulse};
use crate::ir::{Graph, NodeKind, Scalars, Shapes};
use crate::limits::Limits;
use crate::options::Options;
use crate::runtime::{self, Report};
use crate::value::Value;

/// Inputs that `prepared` [`fits`](Prepared::fits), and their scalars.
pub(crate) struct Run<'a> {
    pub expression: &'a Expression,
    pub prepared: &'a Prepared,
    pub inputs: &'a [Value<'a>],
    pub scalars: &'a Scalars,
}

impl Run<'_> {
    #[inline]
    pub fn write(
        &self,
        outputs: &mut [ArrayViewMut<'_>],
        mut monitor: Option<Monitor<'_>>,
    ) -> Result<Report> {
        if !self.prepared.takes(outputs) {
            let message = "the outputs do not have the layouts that the call was prepared for";
            return Err(Error::new(ErrorKind::Value, message));
        }
        let mut cancellable;
        let monitor: Option<Monitor<'_>> = match &self.expression.options().cancel {
            None => reborrow(&mut monitor),
            Some(cancel) if cancel.is_cancelled() => return Err(Error::interrupted()),
            Some(cancel) => {
                cancellable = |done| match &mut monitor {
                    _ if cancel.is_cancelled() => ControlFlow::Break(()),
                    Some(monitor) => monitor(done),
                    None => ControlFlow::Continue(()),
                };
                Some(&mut cancellable)
            }
        };
        self.dispatch(outputs, monitor).map_err(|error| error.in_text(self.expression.text()))
    }

    #[inline]
    fn dispatch(
        &self,
        outputs: &mut [ArrayViewMut<'_>],
        mut monitor: Option<Monitor<'_>>,
    ) -> Result<Report> {
        let Prepared { graph, shapes, schedule, overlaps, results, limits, .. } = self.prepared;
        if let Some(schedule) = schedule {
            let addresses = runtime::addresses(self.inputs, outputs);
            let monitor = reborrow(&mut monitor);
            // SAFETY: the layouts match, and views may only overlap as they did when prepared.
            match unsafe { schedule.run(graph, shapes, &addresses, self.scalars, monitor) } {
                // Loops are compiled on first need, and a sandbox has closed since planning.
                Err(error)
                    if falls_back(self.expression.options(), &error) && overlaps.is_empty() =>
                {
                    check_interpreted(graph, shapes, results, limits)?;
                }
                outcome => return outcome,
            }
        }
        self.interpret(outputs, monitor)
    }

    fn interpret(
        &self,
        outputs: &mut [ArrayViewMut<'_>],
        monitor: Option<Monitor<'_>>,
    ) -> Result<Report> {
        let _mode = DefaultFloatMode::enter();
        let Prepared { graph, shapes, limits, .. } = self.prepared;
        let pulse = Pulse::new(monitor, interpreted_steps(graph, shapes) as f64);
        let results = interp::evaluate(graph, shapes, self.inputs, self.scalars, limits, &pulse)?;
        let mut report = Report::default();
        for (result, output) in results.iter().zip(outputs) {
            let moving = result.shape().iter().zip(result.strides());
            let strides = moving.map(|(&extent, &stride)| if extent == 1 { 0 } else { stride });
            let added = std::iter::repeat_n(0, output.shape().len() - result.shape().len());
            let strides: Strides = added.chain(strides).collect();
            let broadcast = Layout::strided(result.dtype(), output.shape(), &strides);
            let result = ArrayView::from_bytes(result.as_bytes(), 0, broadcast)?;
            let (numbers, mut output) = (result.as_real(), output.as_real());
            for position in 0..numbers.len() {
                pulse.beat()?;
                output.set_bits_at(position, numbers.bits_at(position));
            }
            report.interpreted += result.len() as u64;
        }
        Ok(report)
    }
}

#[inline]
fn reborrow<'a>(monitor: &'a mut Option<Monitor<'_>>) -> Option<Monitor<'a>> {
    monitor.as_mut().map(|monitor| &mut **monitor as Monitor<'a>)
}

/// Whether the interpreter takes over after this `error`.
pub(super) fn falls_back(options: &Options, error: &Error) -> bool {
    options.backend == Backend::Auto && error.kind() == ErrorKind::Unsupported
}

/// Refuses work that is past the limits for the interpreter, which counts its temporaries itself.
pub(super) fn check_interpreted(
    graph: &Graph,
    shapes: &Shapes,
    results: &[Layout],
    limits: &Limits,
) -> Result<()> {
    let bytes = results.iter().map(|result| result.bytes() as u128).sum();
    limits.check_call(bytes, interpreted_elements(graph, shapes))
}

pub(super) fn interpreted_steps(graph: &Graph, shapes: &Shapes) -> u128 {
    interpreted_elements(graph, shapes) * graph.nodes.len() as u128
}

/// The elements of the results, and of all that is reduced.
fn interpreted_elements(graph: &Graph, shapes: &Shapes) -> u128 {
    let reduced = graph.nodes.iter().filter_map(|node| match node.kind {
        NodeKind::Reduce(_, operand, _) => Some(operand),
        _ => None,
    });
    let visited = graph.results.iter().copied().chain(reduced);
    visited.map(|node| element_count(shapes.of(node)).unwrap_or(usize::MAX) as u128).sum()
}
