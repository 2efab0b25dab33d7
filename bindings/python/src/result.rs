//! New NumPy arrays for results.

use std::ffi::{c_int, c_void};
use std::ptr;

use numfuse::{Array, Layout};
use numpy::npyffi::{NPY_ARRAY_WRITEABLE, PY_ARRAY_API};
use numpy::{PyArrayDescrMethods, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::{PyTypeInfo, ffi};

use crate::dtype;
use crate::error::translate;

/// From this size on, alignment, huge pages and the pool repay the cost of a second object.
const SMALLEST_ENGINE_RESULT: usize = 64 << 10;

/// A writable array for a result.
///
/// # Safety
///
/// `layout` must be dense, and the array must be written in full before Python sees it.
#[inline]
pub unsafe fn allocate<'py>(
    py: Python<'py>,
    layout: &Layout,
) -> PyResult<Bound<'py, PyUntypedArray>> {
    // SAFETY: passed on from the caller.
    unsafe {
        if layout.bytes() < SMALLEST_ENGINE_RESULT {
            return new_array(py, layout, ptr::null_mut());
        }
        adopt(py, Array::uninitialized(layout.clone()).map_err(|error| translate(error, ""))?)
    }
}

/// A NumPy scalar with the `bytes` of a result that has no dimensions.
#[inline]
pub fn scalar<'py>(
    py: Python<'py>,
    layout: &Layout,
    bytes: &mut u128,
) -> PyResult<Bound<'py, PyAny>> {
    let descriptor = dtype::to_numpy(py, layout.dtype())?.as_dtype_ptr();
    // SAFETY: NumPy copies one element, of at most 16 bytes, and borrows the descriptor.
    unsafe {
        let bytes = ptr::from_mut(bytes).cast();
        Bound::from_owned_ptr_or_err(
            py,
            PY_ARRAY_API.PyArray_Scalar(py, bytes, descriptor, ptr::null_mut()),
        )
    }
}

/// The array, or a NumPy scalar if it has no dimensions.
#[inline]
pub fn finish(array: Bound<'_, PyUntypedArray>) -> PyResult<Bound<'_, PyAny>> {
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
        let adopted = new_array(py, array, array.as_mut_ptr().cast())?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, adopted.as_ptr().cast(), memory.into_ptr()) {
            0 => Ok(adopted),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

/// The memory of a large result.
#[pyclass(frozen, module = "numfuse._native")]
struct Memory(Array);

#[pymethods]
impl Memory {
    /// NumPy lets `flags.writeable` be set again only if the base offers a writable buffer.
    unsafe fn __getbuffer__(
        slf: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let array = &slf.get().0;
        let (start, length) = (array.as_mut_ptr().cast(), array.bytes() as ffi::Py_ssize_t);
        // SAFETY: CPython passes a view to fill, which then keeps `slf` and its bytes alive.
        match unsafe { ffi::PyBuffer_FillInfo(view, slf.as_ptr(), start, length, 0, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(slf.py())),
        }
    }
}
