//! An expression with its inputs.
//!
//! What is `prepared` for some layouts serves many calls, and each `run` hands it their addresses.

mod prepared;
mod run;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::prepared::Prepared;
pub(crate) use self::run::Run;
use crate::array::{Array, ArrayViewMut, Layout};
use crate::cancel::Monitor;
use crate::error::{Error, ErrorKind, Result};
use crate::expression::Expression;
use crate::ir::{Graph, Scalars, Shapes};
use crate::options::Options;
use crate::plan::Request;
use crate::runtime::{self, Report, Schedule};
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
            INTERPRETED_NODE * run::interpreted_steps(graph, shapes).try_into().unwrap_or(u32::MAX)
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
        let Call { expression, inputs, ref scalars, ref prepared } = *self;
        Run { expression, prepared, inputs, scalars }.write(outputs, monitor)
    }
}

/// Compiles and runs a graph once, into new arrays, and never by the interpreter.
pub(crate) fn evaluate(
    graph: &Graph,
    shapes: &Shapes,
    inputs: &[Value<'_>],
    scalars: &Scalars,
    options: &Options,
) -> Result<Vec<Array>> {
    let (layouts, limits, fuse) = (runtime::layouts(inputs), &options.limits, options.fuse);
    let request =
        Request { graph, shapes, inputs: &layouts, outputs: &[], overlaps: &[], limits, fuse };
    let schedule = Schedule::new(request, options.resources())?;
    let (results, _) = runtime::with_new_arrays(schedule.results(), |outputs| {
        // SAFETY: the schedule was made for these inputs, and the outputs have its layouts.
        unsafe { schedule.run(graph, shapes, &runtime::addresses(inputs, outputs), scalars, None) }
    })?;
    Ok(results)
}
