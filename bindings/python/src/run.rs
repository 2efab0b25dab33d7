//! Runs an expression, and hands its results to NumPy.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use numfuse::{ErrorKind, Expression, Monitor};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::error::{raise, translate};
use crate::kernel::Kernel;
use crate::libraries;
use crate::operand::{Inputs, Outputs};
use crate::result::{allocate, finish};

/// Shorter calls keep the GIL: taking it back from a busy thread costs milliseconds.
const LONGEST_WITH_GIL: Duration = Duration::from_micros(20);
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Evaluates `kernel` on a value for each input, into `out` or into new arrays.
#[inline]
pub fn run<'py>(
    py: Python<'py>,
    kernel: &Kernel,
    values: &[Bound<'py, PyAny>],
    out: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    kernel
        .shortcuts
        .run(py, values, out)
        .unwrap_or_else(|| prepare_and_run(py, kernel, values, out))
}

#[inline(never)]
fn prepare_and_run<'py>(
    py: Python<'py>,
    kernel: &Kernel,
    values: &[Bound<'py, PyAny>],
    out: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    if !values.iter().all(libraries::is_plain)
        && let Some(result) = libraries::delegate(py, kernel, values, out)?
    {
        return Ok(result);
    }
    let Kernel { expression, shortcuts, .. } = kernel;
    let inputs = Inputs::of(expression, values)?;
    let given = match out.map(|out| (out, out.cast::<PyTuple>())) {
        None => &[],
        Some((_, Ok(tuple))) if tuple.is_empty() => {
            return Err(raise(ErrorKind::Value, "'out' is an empty tuple"));
        }
        Some((_, Ok(tuple))) => tuple.as_slice(),
        Some((single, Err(_))) => std::slice::from_ref(single),
    };
    let mut outputs = Outputs::default();
    for object in given {
        outputs.push_given(object)?;
    }
    let results = expression.result_names().len();
    if given.len() == 1 && results > 1 {
        let problem = format!("'out' has 1 array, but the expression takes {results} outputs");
        let help = "pass a tuple with an array for each result, as in out=(a, b)";
        return Err(raise(ErrorKind::Value, format!("{problem}\nhelp: {help}")));
    }
    let call = expression
        .prepare(inputs.values(), &outputs.views)
        .map_err(|error| translate(error, expression.text()))?;

    let is_short = call.cost() <= LONGEST_WITH_GIL;
    if is_short && !expression.returns_tuple() {
        shortcuts.remember(&call);
    }
    for layout in call.results().iter().filter(|_| out.is_none()) {
        // SAFETY: a new result is dense, and is returned only once the call has written it.
        unsafe { outputs.push(allocate(py, layout)?, layout.clone()) };
    }
    let views = &mut outputs.views[..];
    let outcome = if is_short {
        call.run_into(views, None)
    } else {
        interruptibly(py, |monitor| call.run_into(views, monitor))?
    };
    outcome.map_err(|error| translate(error, expression.text()))?;
    match out {
        Some(_) => pack(py, expression, given.iter().cloned().map(Ok)),
        None => pack(py, expression, outputs.owners.drain(..).map(finish)),
    }
}

/// Does `work` without the GIL. An error if a signal handler raised one, as Ctrl-C's does.
fn interruptibly<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(Option<Monitor<'_>>) -> T + Send,
) -> PyResult<T> {
    py.detach(|| {
        let (mut checked, mut signals) = (Instant::now(), Ok(()));
        let result = work(Some(&mut |_| {
            if signals.is_ok() && checked.elapsed() >= SIGNAL_INTERVAL {
                signals = Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()));
                checked = Instant::now();
            }
            if signals.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        }));
        signals.map(|()| result)
    })
}

/// The one result, or a tuple of them.
#[inline]
fn pack<'py>(
    py: Python<'py>,
    expression: &Expression,
    mut results: impl Iterator<Item = PyResult<Bound<'py, PyAny>>>,
) -> PyResult<Bound<'py, PyAny>> {
    if expression.returns_tuple() {
        return Ok(PyTuple::new(py, results.collect::<PyResult<Vec<_>>>()?)?.into_any());
    }
    results.next().expect("an expression has a result")
}
