//! An expression bound to its inputs.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use crate::array::{Array, ArrayView, ArrayViewMut, Layout, Strides, element_count, format_shape};
use crate::cancel::Pulse;
use crate::codegen::permission;
use crate::error::{Error, ErrorKind, Result};
use crate::expression::Expression;
use crate::ir::{Graph, NodeKind, Scalars, Shapes};
use crate::options::{Backend, Casting, Limits, Options};
use crate::plan::{Overlap, Place, Request};
use crate::runtime::{self, DefaultFloatMode, Monitor, Report, Schedule};
use crate::value::Value;

/// An expression bound to inputs, from [`prepare`](crate::Expression::prepare). It can run many
/// times, and from several threads, with no lookup. For inputs that change between runs, use a
/// [`Bound`](crate::Bound).
///
/// ```
/// use std::ops::ControlFlow;
///
/// let (expression, x) = (numfuse::Expression::new("sum(sin(x))")?, vec![0.0; 1000]);
/// let inputs = [(&x).into()];
/// let mut progress = |done: f64| {
///     println!("{:.0}%", 100.0 * done);
///     ControlFlow::Continue(())
/// };
/// let (results, _report) = expression.prepare(&inputs, &[])?.run(Some(&mut progress))?;
/// assert_eq!(results[0].as_slice::<f64>()?, [0.0]);
/// # Ok::<(), numfuse::Error>(())
/// ```
pub struct Call<'a> {
    pub(crate) expression: &'a Expression,
    pub(crate) inputs: &'a [Value<'a>],
    pub(crate) scalars: Scalars,
    pub(crate) prepared: Arc<Prepared>,
}

pub(crate) type Overlaps = SmallVec<[Overlap; 2]>;

/// All that is known about a call before its elements are. It holds no arrays.
pub(crate) struct Prepared {
    pub graph: Arc<Graph>,
    /// `None` for the interpreter.
    pub schedule: Option<Schedule>,
    pub shapes: Shapes,
    pub indices: SmallVec<[i64; 2]>,
    pub inputs: Vec<Option<Layout>>,
    pub has_outputs: bool,
    /// The bytes that each input and then each output covers, from its first element.
    reaches: Vec<Range<isize>>,
    overlaps: Overlaps,
    pub results: Vec<Layout>,
    pub limits: Limits,
}

impl Prepared {
    pub fn new(
        graph: Arc<Graph>,
        inputs: &[Value<'_>],
        scalars: &Scalars,
        outputs: &[ArrayViewMut<'_>],
        options: &Options,
    ) -> Result<Prepared> {
        let shapes = Shapes::infer(&graph, inputs, scalars, &options.limits)?;
        for (output, &node) in outputs.iter().zip(&graph.results) {
            check_output(output, shapes.of(node), options).map_err(|it| it.at(graph[node].span))?;
        }
        let addresses = runtime::addresses(inputs, outputs);
        let inputs = runtime::layouts(inputs);
        let outputs: Vec<Layout> = outputs.iter().map(|output| Layout::clone(output)).collect();
        let layouts = inputs.iter().map(Option::as_ref).chain(outputs.iter().map(Some));
        let reaches: Vec<_> =
            layouts.map(|layout| layout.and_then(Layout::reach).unwrap_or_default()).collect();
        let overlaps = overlaps(&addresses, &reaches, inputs.len());
        let request = Request {
            graph: &graph,
            shapes: &shapes,
            inputs: &inputs,
            outputs: &outputs,
            overlaps: &overlaps,
            options,
        };
        // A run in place cannot start over in the interpreter, so it must know beforehand.
        let compiles = options.backend != Backend::Interpreter;
        if compiles && !overlaps.is_empty() {
            permission::probe();
        }
        let schedule = match compiles.then(|| Schedule::new(request)).transpose() {
            Err(error) if falls_back(options, &error) => None,
            schedule => schedule?,
        };
        let results = match &schedule {
            Some(schedule) => schedule.results().to_vec(),
            None => {
                let results = request.results_in_c_order()?;
                check_interpreted(&graph, &shapes, &results, &options.limits)?;
                results
            }
        };
        let (indices, has_outputs) = (scalars.indices.clone(), !outputs.is_empty());
        let limits = options.limits.clone();
        Ok(Prepared {
            graph,
            schedule,
            shapes,
            indices,
            inputs,
            has_outputs,
            reaches,
            overlaps,
            results,
            limits,
        })
    }

    /// Whether the arrays among these arguments lie in memory as those it was made for did.
    #[inline]
    pub fn fits(&self, inputs: &[Value<'_>], outputs: &[ArrayViewMut<'_>]) -> bool {
        let same = |(layout, input): (&Option<Layout>, &Value<'_>)| {
            layout.as_ref() == input.as_array().map(|array| &**array)
        };
        self.inputs.len() == inputs.len()
            && self.inputs.iter().zip(inputs).all(same)
            && match self.has_outputs {
                true => {
                    self.takes(outputs) && self.overlaps_alike(&runtime::addresses(inputs, outputs))
                }
                false => outputs.is_empty(),
            }
    }

    /// Whether inputs and outputs at these `addresses` overlap as those it was made for did.
    #[inline]
    pub fn overlaps_alike(&self, addresses: &[*mut u8]) -> bool {
        overlaps(addresses, &self.reaches, self.inputs.len()) == self.overlaps
    }

    #[inline]
    fn takes(&self, outputs: &[ArrayViewMut<'_>]) -> bool {
        self.results.iter().eq(outputs.iter().map(|output| &**output))
    }
}

impl Call<'_> {
    /// The layout of each result: that of the prepared output, or a dense one in the inputs' order.
    #[inline]
    pub fn results(&self) -> &[Layout] {
        &self.prepared.results
    }

    /// A rough estimate of the time on one thread.
    #[inline]
    pub fn cost(&self) -> Duration {
        const INTERPRETED_NODE: Duration = Duration::from_nanos(20);
        let Prepared { graph, shapes, schedule, .. } = &*self.prepared;
        let interpreted =
            || INTERPRETED_NODE * interpreted_steps(graph, shapes).try_into().unwrap_or(u32::MAX);
        schedule.as_ref().map_or_else(interpreted, Schedule::cost)
    }

    /// Allocates the results and writes them. An error if the call was prepared with outputs.
    pub fn run(&self, monitor: Option<Monitor<'_>>) -> Result<(Vec<Array>, Report)> {
        if self.prepared.has_outputs {
            let message = "a call that was prepared with outputs can only run into them";
            return Err(Error::new(ErrorKind::Value, message));
        }
        runtime::with_new_arrays(self.results(), |outputs| self.run_into(outputs, monitor))
    }

    /// Writes into outputs that have exactly the layouts of [`results`](Call::results).
    ///
    /// A value error, such as a checked cast that overflows, leaves them untouched.
    #[inline]
    pub fn run_into(
        &self,
        outputs: &mut [ArrayViewMut<'_>],
        monitor: Option<Monitor<'_>>,
    ) -> Result<Report> {
        let Call { expression, inputs, ref scalars, ref prepared } = *self;
        Run { expression, prepared, inputs, scalars }.write(outputs, monitor)
    }
}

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
        let results =
            crate::interp::evaluate(graph, shapes, self.inputs, self.scalars, limits, &pulse)?;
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
fn falls_back(options: &Options, error: &Error) -> bool {
    options.backend == Backend::Auto && error.kind() == ErrorKind::Unsupported
}

/// Refuses work that is past the limits for the interpreter, which counts its temporaries itself.
fn check_interpreted(
    graph: &Graph,
    shapes: &Shapes,
    results: &[Layout],
    limits: &Limits,
) -> Result<()> {
    let bytes = results.iter().map(|result| result.bytes() as u128).sum();
    limits.check_call(bytes, interpreted_elements(graph, shapes))
}

fn interpreted_steps(graph: &Graph, shapes: &Shapes) -> u128 {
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

fn check_output(output: &Layout, result: &[usize], options: &Options) -> Result<()> {
    let mut aligned = result.iter().rev().zip(output.shape().iter().rev());
    let broadcasts =
        result.len() <= output.shape().len() && aligned.all(|(r, o)| r == o || *r == 1);
    let (shape, strides) = (format_shape(output.shape()), format_shape(output.strides()));
    let (kind, message) = if !broadcasts {
        let result = format_shape(result);
        (
            ErrorKind::Value,
            format!("a result of shape {result} does not fit an output of shape {shape}"),
        )
    } else if output.shape().len() > options.limits.dimensions.min(64) {
        (ErrorKind::Limit, format!("an output of shape {shape} has too many dimensions"))
    } else if !output.is_injective() {
        (
            ErrorKind::Value,
            format!("an output of shape {shape} and strides {strides} overlaps itself"),
        )
    } else if output.is_swapped() && options.casting == Casting::No {
        (ErrorKind::Type, "the output is byte-swapped, which casting=\"no\" does not allow".into())
    } else {
        return Ok(());
    };
    Err(Error::new(kind, message))
}

/// Each output whose span of addresses meets that of another argument. The first are `inputs`.
#[inline]
fn overlaps(addresses: &[*mut u8], reaches: &[Range<isize>], inputs: usize) -> Overlaps {
    let first = |argument: usize| addresses[argument].addr() as isize;
    let span = |it: usize| first(it) + reaches[it].start..first(it) + reaches[it].end;
    let mut overlaps = Overlaps::new();
    for output in inputs..addresses.len() {
        let own = span(output);
        for (other, span) in (0..addresses.len()).map(span).enumerate() {
            if own.start.max(span.start) < own.end.min(span.end) && other != output {
                overlaps.push(Overlap {
                    output: output - inputs,
                    other: other.checked_sub(inputs).map_or(Place::Input(other), Place::Output),
                    distance: first(output) - first(other),
                });
            }
        }
    }
    overlaps
}
