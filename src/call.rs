//! An expression bound to its inputs.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use crate::array::{Array, ArrayView, ArrayViewMut, Layout, Strides, element_count, format_shape};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Graph, NodeKind, Scalars, Shapes};
use crate::options::{Backend, Casting, Limits, Options};
use crate::plan::{Overlap, Place, Request};
use crate::runtime::{self, DefaultFloatMode, Monitor, Report, Schedule};
use crate::value::Value;

/// An expression bound to inputs, from [`prepare`](crate::Expression::prepare). It can run many
/// times, and from several threads, with no lookup.
pub struct Call<'a> {
    pub(crate) text: &'a str,
    pub(crate) inputs: &'a [Value<'a>],
    pub(crate) scalars: Scalars,
    pub(crate) prepared: Arc<Prepared>,
}

pub(crate) type Overlaps = SmallVec<[Overlap; 2]>;
pub(crate) type Reaches = SmallVec<[Range<isize>; 8]>;

/// All that is known about a call before its elements are. It holds no arrays.
pub(crate) struct Prepared {
    pub graph: Arc<Graph>,
    /// `None` for the interpreter.
    pub schedule: Option<Schedule>,
    pub shapes: Shapes,
    pub indices: SmallVec<[i64; 2]>,
    pub inputs: Vec<Option<Layout>>,
    pub has_outputs: bool,
    pub overlaps: Overlaps,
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
        let overlaps = overlaps(inputs, outputs);
        let inputs = runtime::layouts(inputs);
        let outputs: Vec<Layout> = outputs.iter().map(|output| Layout::clone(output)).collect();
        let request = Request {
            graph: &graph,
            shapes: &shapes,
            inputs: &inputs,
            outputs: &outputs,
            overlaps: &overlaps,
            options,
        };
        let compiles = options.backend != Backend::Interpreter;
        let schedule = compiles.then(|| Schedule::new(request)).transpose()?;
        let results = match &schedule {
            Some(schedule) => schedule.results().to_vec(),
            None => interpreted_results(request)?,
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
            overlaps,
            results,
            limits,
        })
    }

    /// Whether the arrays among these arguments lie in memory as those it was made for did.
    #[inline]
    pub fn fits(
        &self,
        inputs: &[Value<'_>],
        outputs: &[ArrayViewMut<'_>],
        overlaps: &[Overlap],
    ) -> bool {
        let same = |(layout, input): (&Option<Layout>, &Value<'_>)| {
            layout.as_ref() == input.as_array().map(|array| &**array)
        };
        self.inputs.iter().zip(inputs).all(same)
            && if self.has_outputs { self.takes(outputs) } else { outputs.is_empty() }
            && self.overlaps.as_slice() == overlaps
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
        let interpreted = || {
            let steps = interpreted_elements(graph, shapes) * graph.nodes.len() as u128;
            INTERPRETED_NODE * steps.try_into().unwrap_or(u32::MAX)
        };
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
        let Prepared { graph, shapes, schedule, .. } = &*self.prepared;
        if !self.prepared.takes(outputs) {
            let message = "the outputs do not have the layouts that the call was prepared for";
            return Err(Error::new(ErrorKind::Value, message));
        }
        let outcome = match schedule {
            // SAFETY: the layouts match, and views may only overlap as they did when prepared.
            Some(schedule) => unsafe {
                let addresses = runtime::addresses(self.inputs, outputs);
                schedule.run(graph, shapes, &addresses, &self.scalars, monitor)
            },
            None => self.interpret(outputs),
        };
        outcome.map_err(|error| error.in_text(self.text))
    }

    fn interpret(&self, outputs: &mut [ArrayViewMut<'_>]) -> Result<Report> {
        let _mode = DefaultFloatMode::enter();
        let Prepared { graph, shapes, .. } = &*self.prepared;
        let results = crate::interp::evaluate(graph, shapes, self.inputs, &self.scalars)?;
        let mut report = Report::default();
        for (result, output) in results.iter().zip(outputs) {
            let moving = result.shape().iter().zip(result.strides());
            let strides = moving.map(|(&extent, &stride)| if extent == 1 { 0 } else { stride });
            let added = std::iter::repeat_n(0, output.shape().len() - result.shape().len());
            let strides: Strides = added.chain(strides).collect();
            let broadcast = Layout::strided(result.dtype(), output.shape(), &strides);
            let result = ArrayView::from_bytes(result.as_bytes(), 0, broadcast)?;
            (0..result.len())
                .for_each(|position| output.set_bits_at(position, result.bits_at(position)));
            report.interpreted += result.len() as u64;
        }
        Ok(report)
    }
}

/// The layouts that the interpreter writes, if its work is within the limits.
fn interpreted_results(request: Request<'_>) -> Result<Vec<Layout>> {
    let results = request.results_in_c_order()?;
    let bytes = results.iter().map(|result| result.bytes() as u128).sum();
    let elements = interpreted_elements(request.graph, request.shapes);
    request.options.limits.check_call(bytes, elements).map(|()| results)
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

/// The bytes that each input and then each output covers, from its first element.
pub(crate) fn reaches<'a>(
    inputs: impl Iterator<Item = Option<&'a Layout>>,
    outputs: impl Iterator<Item = &'a Layout>,
) -> Reaches {
    let reach = |layout: Option<&Layout>| layout.and_then(Layout::reach).unwrap_or_default();
    inputs.map(reach).chain(outputs.map(Some).map(reach)).collect()
}

/// Each output whose span of addresses meets that of another argument.
#[inline]
pub(crate) fn overlaps(inputs: &[Value<'_>], outputs: &[ArrayViewMut<'_>]) -> Overlaps {
    if outputs.is_empty() {
        return Overlaps::new();
    }
    let layouts = inputs.iter().map(|input| input.as_array().map(|array| &**array));
    let reaches = reaches(layouts, outputs.iter().map(|output| &**output));
    overlaps_at(&runtime::addresses(inputs, outputs), &reaches, inputs.len())
}

/// As [`overlaps`], for arguments of which the first are `inputs`.
#[inline]
pub(crate) fn overlaps_at(
    addresses: &[*mut u8],
    reaches: &[Range<isize>],
    inputs: usize,
) -> Overlaps {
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
