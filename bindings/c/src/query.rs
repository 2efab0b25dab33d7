//! What can be learned about a call without making it.

use std::ffi::{CString, c_char};

use numfuse::{Checked, Layout};
use smallvec::SmallVec;

use crate::dlpack::{DLDataType, DLManagedTensor, DLTensor};
use crate::evaluate::values;
use crate::expression::Compiled;
use crate::options::choice;
use crate::pointer::{borrow, c_string, place, string};
use crate::status::{Result, Status, guard};
use crate::tensor;
use crate::value::Argument;

/// Gives the dtype of each result, or the error that the inputs' types lead to. Of each tensor,
/// it reads only `dtype`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_result_dtypes(
    expression: *const Compiled,
    inputs: *const Argument,
    input_count: i64,
    dtypes: *mut DLDataType,
    result_count: i64,
) -> Status {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let compiled = unsafe { borrow(expression, "expression") }?;
        // SAFETY: as above.
        let dtypes = unsafe { compiled.places(dtypes, result_count, "dtypes") }?;
        // SAFETY: as above.
        let checked = unsafe { check(compiled, inputs, input_count) }?;
        dtypes.iter_mut().zip(checked.results()).for_each(|(place, &dtype)| *place = dtype.into());
        Ok(())
    })
}

/// Gives the dtype and shape of each result, as a tensor in C order whose `data` is null. Free
/// each with numfuse_tensor_free. Of each input tensor, it reads only `dtype`, `ndim` and `shape`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_result_shapes(
    expression: *const Compiled,
    inputs: *const Argument,
    input_count: i64,
    results: *mut *mut DLManagedTensor,
    result_count: i64,
) -> Status {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let compiled = unsafe { borrow(expression, "expression") }?;
        // SAFETY: as above.
        let results = unsafe { compiled.places(results, result_count, "results") }?;
        // SAFETY: as above.
        let (checked, shapes): (_, SmallVec<[_; 4]>) = unsafe {
            let shape = |input: &Argument| {
                input.tensor()?.map_or(Ok(SmallVec::new()), |it: &DLTensor| it.extents())
            };
            (check(compiled, inputs, input_count)?, compiled.convert(inputs, input_count, shape)?)
        };
        let shapes = checked.shapes(&shapes.iter().map(SmallVec::as_slice).collect::<Vec<_>>())?;
        let layouts = checked.results().iter().zip(&shapes);
        let layouts = layouts.map(|(&dtype, shape)| Layout::row_major(dtype, shape));
        for (place, layout) in results.iter_mut().zip(layouts.collect::<Result<Vec<_>, _>>()?) {
            *place = tensor::describing(&layout);
        }
        Ok(())
    })
}

unsafe fn check(compiled: &Compiled, inputs: *const Argument, count: i64) -> Result<Checked<'_>> {
    // SAFETY: the caller's contract is the same.
    let declared: SmallVec<[_; 4]> =
        unsafe { compiled.convert(inputs, count, |it| it.declared()) }?;
    Ok(compiled.expression.check(&declared)?)
}

/// Gives the text of one stage of compiling for these inputs: "types", "plan", "lanes", "clif" or
/// "asm". Free it with numfuse_text_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_explain(
    expression: *const Compiled,
    inputs: *const Argument,
    input_count: i64,
    stage: *const c_char,
    text: *mut *mut c_char,
) -> Status {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let (text, compiled, stage) = unsafe {
            (place(text, "text")?, borrow(expression, "expression")?, string(stage, "stage")?)
        };
        // SAFETY: as above.
        let inputs = unsafe { values(compiled, inputs, input_count) }?;
        *text = c_string(&compiled.expression.explain(&inputs, choice(stage)?)?).into_raw();
        Ok(())
    })
}

/// Frees the unchanged text that numfuse_explain gave. A null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_text_free(text: *mut c_char) {
    if !text.is_null() {
        // SAFETY: it came from `CString::into_raw`.
        drop(unsafe { CString::from_raw(text) });
    }
}
