//! NumPy's dtypes and the engine's.

use numfuse::{DType, ErrorKind};
use numpy::npyffi::NPY_TYPES;
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::error::raise;

static DESCRIPTORS: [PyOnceLock<Py<PyArrayDescr>>; DType::ALL.len()] =
    [const { PyOnceLock::new() }; DType::ALL.len()];

/// The canonical NumPy dtype: `int64`, never `longlong`.
#[inline]
pub fn to_numpy(py: Python<'_>, dtype: DType) -> PyResult<&Bound<'_, PyArrayDescr>> {
    let descriptor = DESCRIPTORS[dtype as usize].get_or_try_init(py, || look_up(py, dtype))?;
    Ok(descriptor.bind(py))
}

#[cold]
fn look_up(py: Python<'_>, dtype: DType) -> PyResult<Py<PyArrayDescr>> {
    // Importing ml_dtypes teaches NumPy the name.
    if dtype == DType::BFloat16 && py.import("ml_dtypes").is_err() {
        let message = "NumPy has no bfloat16 of its own\nhelp: pip install ml_dtypes";
        return Err(raise(ErrorKind::Type, message));
    }
    Ok(PyArrayDescr::new(py, dtype.name())?.unbind())
}

/// The dtype of this kind and width, if the engine has one.
#[inline]
pub fn from_numpy(descriptor: &Bound<'_, PyArrayDescr>) -> Option<DType> {
    if !(0..=NPY_TYPES::NPY_HALF as i32).contains(&descriptor.num()) {
        return is_bfloat16(descriptor).then_some(DType::BFloat16);
    }
    Some(match (descriptor.kind(), descriptor.itemsize()) {
        (b'b', 1) => DType::Bool,
        (b'i', 1) => DType::Int8,
        (b'i', 2) => DType::Int16,
        (b'i', 4) => DType::Int32,
        (b'i', 8) => DType::Int64,
        (b'u', 1) => DType::UInt8,
        (b'u', 2) => DType::UInt16,
        (b'u', 4) => DType::UInt32,
        (b'u', 8) => DType::UInt64,
        (b'f', 2) => DType::Float16,
        (b'f', 4) => DType::Float32,
        (b'f', 8) => DType::Float64,
        (b'c', 8) => DType::Complex64,
        (b'c', 16) => DType::Complex128,
        _ => return None,
    })
}

#[inline]
pub fn is_swapped(descriptor: &Bound<'_, PyArrayDescr>) -> bool {
    descriptor.is_native_byteorder() == Some(false)
}

fn is_bfloat16(descriptor: &Bound<'_, PyArrayDescr>) -> bool {
    to_numpy(descriptor.py(), DType::BFloat16)
        .is_ok_and(|bfloat16| bfloat16.typeobj().is(descriptor.typeobj()))
}
