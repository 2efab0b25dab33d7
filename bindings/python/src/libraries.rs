//! Hands a call on masked, labelled or chunked arrays to `numfuse._arrays`.

use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyTuple};

use crate::kernel::Kernel;
use crate::operand::is_numpy_scalar;

/// Whether `object` is a plain array or a scalar, which no library can claim.
#[inline]
pub fn is_plain(object: &Bound<'_, PyAny>) -> bool {
    object.is_exact_instance_of::<PyUntypedArray>()
        || object.is_exact_instance_of::<PyFloat>()
        || object.is_exact_instance_of::<PyInt>()
        || object.is_exact_instance_of::<PyBool>()
        || object.is_exact_instance_of::<PyComplex>()
        || is_numpy_scalar(object)
}

/// The result of the call, if one of `values` belongs to a library that numfuse knows.
#[cold]
pub fn delegate<'py>(
    py: Python<'py>,
    kernel: &Kernel,
    values: &[Bound<'py, PyAny>],
    out: Option<&Bound<'py, PyAny>>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    static RECOGNISES: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static EVALUATE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let values = PyTuple::new(py, values)?;
    if !RECOGNISES.import(py, "numfuse._arrays", "recognises")?.call1((&values,))?.is_truthy()? {
        return Ok(None);
    }
    let expression = &kernel.expression;
    let arguments = (expression.text(), kernel.options(py)?, expression.inputs(), values, out);
    EVALUATE.import(py, "numfuse._arrays", "evaluate")?.call1(arguments).map(Some)
}
