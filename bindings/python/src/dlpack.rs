//! The one part of DLPack that `numpy.from_dlpack` lacks: `bfloat16`.

use std::ffi::c_void;

use numfuse::DType;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::dtype;

/// A `DLDataType`: the type code, the bits and the lanes.
type DataType = [u8; 4];

const BFLOAT16: DataType = data_type(4, 16);
const UINT16: DataType = data_type(1, 16);

const fn data_type(code: u8, bits: u8) -> DataType {
    let lanes = 1u16.to_ne_bytes();
    [code, bits, lanes[0], lanes[1]]
}

/// The start of a `DLTensor`, and so of a `DLManagedTensor`.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    dimensions: i32,
    dtype: DataType,
}

/// The start of a `DLManagedTensorVersioned`, in major version 1.
#[repr(C)]
struct VersionedTensor {
    version: [u32; 2],
    manager: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    tensor: Tensor,
}

/// Marks the tensor in an unused DLPack capsule as `uint16` if it is `bfloat16`, and returns the
/// dtype to view it as. Returns `None` for any other tensor.
#[pyfunction]
pub fn relabel_bfloat16<'py>(
    capsule: &Bound<'py, PyCapsule>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    // SAFETY: the capsule's name says what it points to, and its consumer owns that.
    let tensor = unsafe {
        match capsule.pointer_checked(Some(c"dltensor_versioned")) {
            Ok(pointer) if pointer.cast::<u32>().read() != 1 => return Ok(None),
            Ok(pointer) => &mut pointer.cast::<VersionedTensor>().as_mut().tensor,
            Err(_) => capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>().as_mut(),
        }
    };
    if tensor.dtype != BFLOAT16 {
        return Ok(None);
    }
    tensor.dtype = UINT16;
    Ok(Some(dtype::to_numpy(capsule.py(), DType::BFloat16)?.clone().into_any()))
}
