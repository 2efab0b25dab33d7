//! The tensors that the library hands out.

use std::ptr;

use numfuse::{Array, Layout};

use crate::dlpack::{DLDevice, DLManagedTensor, DLTensor};
use crate::pointer::{borrow, free, place};
use crate::status::{Status, guard};

/// A tensor, followed by all that it points to.
#[repr(C)]
struct Managed {
    tensor: DLManagedTensor,
    shape: Vec<i64>,
    strides: Vec<i64>,
    elements: Option<Array>,
}

/// A tensor that owns the elements of `array`.
pub fn owning(array: Array) -> *mut DLManagedTensor {
    let (first, layout) = (array.as_mut_ptr(), Layout::clone(&array));
    managed(first, &layout, Some(array))
}

/// A tensor with a dtype and a shape, and no elements.
pub fn describing(layout: &Layout) -> *mut DLManagedTensor {
    managed(ptr::null_mut(), layout, None)
}

fn managed(first: *mut u8, layout: &Layout, elements: Option<Array>) -> *mut DLManagedTensor {
    unsafe extern "C" fn delete(tensor: *mut DLManagedTensor) {
        // SAFETY: the tensor is the first field of a boxed `Managed`.
        unsafe { free(tensor.cast::<Managed>()) }
    }

    let size = layout.dtype().size() as i64;
    let mut shape: Vec<i64> = layout.shape().iter().map(|&extent| extent as i64).collect();
    let mut strides: Vec<i64> = layout.strides().iter().map(|&bytes| bytes as i64 / size).collect();
    let dl_tensor = DLTensor {
        // DLPack asks for a null where there are no elements.
        data: if layout.is_empty() { ptr::null_mut() } else { first.cast() },
        device: DLDevice::CPU,
        ndim: shape.len() as i32,
        dtype: layout.dtype().into(),
        shape: shape.as_mut_ptr(),
        strides: strides.as_mut_ptr(),
        byte_offset: 0,
    };
    let tensor = DLManagedTensor { dl_tensor, manager_ctx: ptr::null_mut(), deleter: Some(delete) };
    Box::into_raw(Box::new(Managed { tensor, shape, strides, elements })).cast()
}

/// Makes a view of the elements `start:stop:step` along one axis of `tensor`, with no copy.
///
/// As in Python, a negative axis or bound counts from the end, and a bound that is out of range
/// is clamped. So INT64_MIN and INT64_MAX stand for the two ends. The view borrows the elements
/// but not `tensor` itself. Free it with numfuse_tensor_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_slice(
    tensor: *const DLTensor,
    axis: i64,
    start: i64,
    stop: i64,
    step: i64,
    view: *mut *mut DLManagedTensor,
) -> Status {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let (view, whole) = unsafe { (place(view, "view")?, borrow(tensor, "tensor")?.view()?) };
        let part = whole.slice(axis, Some(start), Some(stop), step)?;
        *view = managed(part.as_ptr().cast_mut(), &part, None);
        Ok(())
    })
}

/// Calls the deleter of `tensor`. A null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_tensor_free(tensor: *mut DLManagedTensor) {
    // SAFETY: the pointer is null or valid, and a deleter takes its own tensor.
    unsafe {
        if let Some(delete) = tensor.as_ref().and_then(|tensor| tensor.deleter) {
            delete(tensor);
        }
    }
}
