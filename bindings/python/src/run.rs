//! Runs an expression, and hands its results to NumPy.

use std::ffi::{c_int, c_void};
use std::ops::ControlFlow;
use std::ptr;
use std::time::{Duration, Instant};

use numfuse::{Array, Call, ErrorKind, Expression, Layout, Monitor};
use numpy::npyffi::{NPY_ARRAY_WRITEABLE, PY_ARRAY_API};
use numpy::{PyArrayDescrMethods, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTypeInfo, ffi};

use crate::dtype;
use crate::error::{raise, translate};
use crate::operand::{Inputs, Outputs};

/// Shorter calls keep the GIL: taking it back from a busy thread costs milliseconds.
const LONGEST_WITH_GIL: Duration = Duration::from_micros(20);
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// From this size on, alignment, huge pages and the pool repay the cost of a second object.
const SMALLEST_ENGINE_RESULT: usize = 64 << 10;

/// Evaluates `expression` into `out`, or into new arrays.
#[inline]
pub fn run<'py>(
    py: Python<'py>,
    expression: &Expression,
    inputs: &Inputs<'py>,
    out: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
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
    let call = expression
        .prepare(inputs.values(), &outputs.views)
        .map_err(|error| translate(error, expression.text()))?;

    if out.is_none() {
        if call.results().iter().any(is_large) {
            let (arrays, _) = execute(py, expression, &call, |monitor| call.run(monitor))?;
            return pack(py, expression, arrays.into_iter().map(|array| finish(adopt(py, array)?)));
        }
        for layout in call.results() {
            // SAFETY: NumPy allocates a writable array with this layout, which is dense.
            unsafe { outputs.push(new_array(py, layout, ptr::null_mut())?, layout.clone()) };
        }
    }
    let views = &mut outputs.views[..];
    execute(py, expression, &call, |monitor| call.run_into(views, monitor))?;
    match out {
        Some(_) => pack(py, expression, given.iter().cloned().map(Ok)),
        None => pack(py, expression, outputs.owners.drain(..).map(finish)),
    }
}

#[inline]
fn is_large(layout: &Layout) -> bool {
    layout.len() >= SMALLEST_ENGINE_RESULT >> layout.dtype().size().ilog2()
}

/// Does `work`, letting other threads and signal handlers run if `call` is long.
#[inline]
fn execute<T: Send>(
    py: Python<'_>,
    expression: &Expression,
    call: &Call<'_>,
    work: impl FnOnce(Option<Monitor<'_>>) -> numfuse::Result<T> + Send,
) -> PyResult<T> {
    let result =
        if call.cost() <= LONGEST_WITH_GIL { work(None) } else { interruptibly(py, work)? };
    result.map_err(|error| translate(error, expression.text()))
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

/// The array, or a NumPy scalar if it has no dimensions.
#[inline]
fn finish(array: Bound<'_, PyUntypedArray>) -> PyResult<Bound<'_, PyAny>> {
    let py = array.py();
    // SAFETY: `PyArray_Return` takes over a reference to an array, and returns a new one.
    unsafe {
        Bound::from_owned_ptr_or_err(py, PY_ARRAY_API.PyArray_Return(py, array.into_ptr().cast()))
    }
}

/// A writable array over `data`, or over uninitialized memory of its own if that is null.
///
/// # Safety
///
/// `layout` must be dense, and `data` must hold it for as long as the array lives.
#[inline]
unsafe fn new_array<'py>(
    py: Python<'py>,
    layout: &Layout,
    data: *mut c_void,
) -> PyResult<Bound<'py, PyUntypedArray>> {
    let descriptor = dtype::to_numpy(py, layout.dtype())?.clone();
    // NumPy is quicker when it chooses the strides.
    let strides = if layout.shape().len() > 1 { layout.strides().as_ptr() } else { ptr::null() };
    // SAFETY: NumPy only reads the shape and strides, and takes over the descriptor's reference.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            PyUntypedArray::type_object_raw(py),
            descriptor.into_dtype_ptr(),
            layout.shape().len() as c_int,
            layout.shape().as_ptr().cast_mut().cast(),
            strides.cast_mut(),
            data,
            if data.is_null() { 0 } else { NPY_ARRAY_WRITEABLE },
            ptr::null_mut(),
        );
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}

/// A NumPy array over the engine's `array`, which its `base` keeps alive.
fn adopt(py: Python<'_>, array: Array) -> PyResult<Bound<'_, PyUntypedArray>> {
    let memory = Bound::new(py, Memory(array))?;
    let array = &memory.get().0;
    // SAFETY: a result is dense, and `PyArray_SetBaseObject` takes over the reference to it.
    unsafe {
        let adopted = new_array(py, array, memory.get().start())?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, adopted.as_ptr().cast(), memory.into_ptr()) {
            0 => Ok(adopted),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

/// The memory of a large result.
#[pyclass(frozen, module = "numfuse._native")]
struct Memory(Array);

impl Memory {
    fn start(&self) -> *mut c_void {
        self.0.view().as_ptr().cast_mut().cast()
    }
}

#[pymethods]
impl Memory {
    /// NumPy lets `flags.writeable` be set again only if the base offers a writable buffer.
    unsafe fn __getbuffer__(
        slf: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let (start, array) = (slf.get().start(), &slf.get().0);
        let length = (array.len() * array.dtype().size()) as ffi::Py_ssize_t;
        // SAFETY: CPython passes a view to fill, which then keeps `slf` and its bytes alive.
        match unsafe { ffi::PyBuffer_FillInfo(view, slf.as_ptr(), start, length, 0, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(slf.py())),
        }
    }
}
