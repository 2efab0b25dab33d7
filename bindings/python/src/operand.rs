//! Python's objects as the engine's inputs and outputs, with no copy.

use std::ptr;

use numfuse::{
    ArrayView, ArrayViewMut, BigInt, Complex, ErrorKind, Expression, Layout, Scalar, Value,
};
use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt};
use smallvec::SmallVec;

use crate::dtype;
use crate::error::raise;

/// The values of an expression's variables, and the arrays that hold their memory.
#[derive(Default)]
pub struct Inputs<'py> {
    values: SmallVec<[Value<'py>; 8]>,
    owners: SmallVec<[Bound<'py, PyUntypedArray>; 8]>,
}

impl<'py> Inputs<'py> {
    /// The `values` of the inputs of `expression`.
    #[inline]
    pub fn of(expression: &Expression, values: &[Bound<'py, PyAny>]) -> PyResult<Self> {
        let mut inputs = Inputs::default();
        for (name, value) in expression.inputs().iter().zip(values) {
            inputs.push(name, value)?;
        }
        Ok(inputs)
    }

    /// Adds the value of the variable `name`.
    #[inline]
    pub fn push(&mut self, name: &str, object: &Bound<'py, PyAny>) -> PyResult<()> {
        let array = if let Ok(array) = object.cast_exact::<PyUntypedArray>() {
            array.clone()
        } else if let Some(scalar) = weak_scalar(object)? {
            self.values.push(scalar.into());
            return Ok(());
        } else if let Some(array) = numpy_scalar(object)? {
            array
        } else {
            convert(object.py(), "as_input")?.call1((object, name))?.cast_into()?
        };
        // SAFETY: NumPy vouches for the layout. `owners` keeps the memory alive, and `values`
        // lends the view out for no longer.
        let view =
            unsafe { ArrayView::from_raw(fields(&array).data.cast(), layout(&array, name)?) };
        self.values.push(view.into());
        self.owners.push(array);
        Ok(())
    }

    #[inline]
    pub fn values(&self) -> &[Value<'_>] {
        &self.values
    }
}

/// The arrays that results are written into.
#[derive(Default)]
pub struct Outputs<'py> {
    pub views: SmallVec<[ArrayViewMut<'py>; 2]>,
    pub owners: SmallVec<[Bound<'py, PyUntypedArray>; 2]>,
}

impl<'py> Outputs<'py> {
    /// Adds an output that the caller gave.
    #[inline]
    pub fn push_given(&mut self, object: &Bound<'py, PyAny>) -> PyResult<()> {
        let array = match object.cast_exact::<PyUntypedArray>() {
            Ok(array) => array.clone(),
            Err(_) => convert(object.py(), "as_output")?.call1((object,))?.cast_into()?,
        };
        if fields(&array).flags & NPY_ARRAY_WRITEABLE == 0 {
            return Err(raise(ErrorKind::Value, "'out' is read-only"));
        }
        let layout = layout(&array, "out")?;
        // SAFETY: the layout is the array's own, and it is writable.
        unsafe { self.push(array, layout) };
        Ok(())
    }

    /// # Safety
    ///
    /// `array` must be writable, and have this layout.
    #[inline]
    pub unsafe fn push(&mut self, array: Bound<'py, PyUntypedArray>, layout: Layout) {
        // SAFETY: `owners` keeps the memory alive. The engine allows for overlap with inputs.
        self.views.push(unsafe { ArrayViewMut::from_raw(fields(&array).data.cast(), layout) });
        self.owners.push(array);
    }
}

/// A function of `numfuse._convert`.
pub fn convert<'py>(py: Python<'py>, function: &str) -> PyResult<Bound<'py, PyAny>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let module = MODULE.get_or_try_init(py, || py.import("numfuse._convert").map(Bound::unbind))?;
    module.bind(py).getattr(function)
}

/// As in NumPy, only the exact classes are weak: `numpy.float64` is a subclass of `float`.
#[inline]
fn weak_scalar(object: &Bound<'_, PyAny>) -> PyResult<Option<Scalar>> {
    match small_weak_scalar(object) {
        None => object.cast_exact::<PyInt>().ok().map(big_integer).transpose(),
        small => Ok(small),
    }
}

/// A weak scalar other than an integer past 64 bits. It runs no Python code.
#[inline]
pub fn small_weak_scalar(object: &Bound<'_, PyAny>) -> Option<Scalar> {
    if let Ok(float) = object.cast_exact::<PyFloat>() {
        Some(Scalar::Float(float.value()))
    } else if let Ok(integer) = object.cast_exact::<PyInt>() {
        let mut overflow = 0;
        // SAFETY: the object is an `int`, for which this raises nothing.
        let value =
            unsafe { ffi::PyLong_AsLongLongAndOverflow(integer.as_ptr(), &raw mut overflow) };
        (overflow == 0).then_some(Scalar::Int(value))
    } else if let Ok(complex) = object.cast_exact::<PyComplex>() {
        Some(Scalar::Complex(Complex::new(complex.real(), complex.imag())))
    } else {
        object.cast_exact::<PyBool>().ok().map(|truth| Scalar::Bool(truth.is_true()))
    }
}

#[cold]
fn big_integer(integer: &Bound<'_, PyInt>) -> PyResult<Scalar> {
    let bytes = convert(integer.py(), "signed_bytes")?.call1((integer,))?;
    Ok(BigInt::from_signed_bytes_le(bytes.extract()?).into())
}

#[inline]
pub fn is_numpy_scalar(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: both the object and NumPy's class of scalars are alive.
    unsafe {
        let generic = npyffi::get_type_object(object.py(), NpyTypes::PyGenericArrType_Type);
        ffi::PyObject_TypeCheck(object.as_ptr(), generic) != 0
    }
}

/// A NumPy scalar, as an array with no dimensions.
fn numpy_scalar<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyUntypedArray>>> {
    if !is_numpy_scalar(object) {
        return Ok(None);
    }
    let py = object.py();
    // SAFETY: `PyArray_FromScalar` is given only a NumPy scalar, and returns a new array.
    unsafe {
        let array = PY_ARRAY_API.PyArray_FromScalar(py, object.as_ptr(), ptr::null_mut());
        Ok(Some(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked()))
    }
}

#[inline]
pub fn fields<'a>(array: &'a Bound<'_, PyUntypedArray>) -> &'a npyffi::PyArrayObject_fields {
    // SAFETY: the object is a live array.
    unsafe { &(*array.as_array_ptr()).fields }
}

#[inline]
fn layout(array: &Bound<'_, PyUntypedArray>, name: &str) -> PyResult<Layout> {
    let descriptor = array.dtype();
    let Some(dtype) = dtype::from_numpy(&descriptor) else {
        let message = format!("'{name}' has the dtype {descriptor}, which is not supported");
        return Err(raise(ErrorKind::Type, message));
    };
    let swapped = dtype::is_swapped(&descriptor);
    Ok(Layout::strided(dtype, array.shape(), array.strides()).with_swapped_bytes(swapped))
}

/// Whether `array` has this layout, found without building its own.
#[inline]
pub fn has_layout(array: &Bound<'_, PyUntypedArray>, layout: &Layout) -> bool {
    let is_canonical = dtype::to_numpy(array.py(), layout.dtype())
        .is_ok_and(|canonical| canonical.as_dtype_ptr() == fields(array).descr);
    let has_dtype = if is_canonical {
        !layout.is_swapped()
    } else {
        let descriptor = array.dtype();
        dtype::from_numpy(&descriptor) == Some(layout.dtype())
            && dtype::is_swapped(&descriptor) == layout.is_swapped()
    };
    let (shape, strides) = (array.shape(), array.strides());
    let axis = |axis: usize| {
        shape[axis] == layout.shape()[axis] && strides[axis] == layout.strides()[axis]
    };
    has_dtype && shape.len() == layout.shape().len() && (0..shape.len()).all(axis)
}
