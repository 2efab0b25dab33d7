//! What is settled for the dtypes and layouts of a call's arguments.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::run::{check_interpreted, falls_back};
use crate::array::{ArrayViewMut, Layout, format_shape};
use crate::choice::{Backend, Casting};
use crate::codegen::permission;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Graph, Scalars, Shapes};
use crate::limits::Limits;
use crate::options::Options;
use crate::plan::{Overlap, Place, Request};
use crate::runtime::{self, Schedule};
use crate::value::Value;

type Overlaps = SmallVec<[Overlap; 2]>;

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
    pub(super) overlaps: Overlaps,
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
            limits: &options.limits,
            fuse: options.fuse,
        };
        // A run in place cannot start over in the interpreter, so it must know beforehand.
        let compiles = options.backend != Backend::Interpreter;
        if compiles && !overlaps.is_empty() {
            permission::probe();
        }
        let schedule =
            match compiles.then(|| Schedule::new(request, options.resources())).transpose() {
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
    pub(super) fn takes(&self, outputs: &[ArrayViewMut<'_>]) -> bool {
        self.results.iter().eq(outputs.iter().map(|output| &**output))
    }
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
