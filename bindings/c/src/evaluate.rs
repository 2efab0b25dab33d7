//! Running an expression.

use numfuse::{Monitor, Value};
use smallvec::SmallVec;

use crate::dlpack::{DLManagedTensor, DLTensor};
use crate::expression::Compiled;
use crate::pointer::{borrow, list};
use crate::status::{Result, Status, guard};
use crate::tensor;
use crate::value::Argument;

/// Evaluates into new tensors, one for each result. Free each with numfuse_tensor_free.
///
/// `inputs` come in the order of numfuse_input_name. A result is dense, with its axes in the
/// inputs' order in memory, which its strides give. A failed evaluation leaves each null,
/// unless their count is wrong.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_evaluate(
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
        let inputs = unsafe { values(compiled, inputs, input_count) }?;
        let call = compiled.expression.prepare(&inputs, &[])?;
        let (arrays, _) = monitored(compiled, |monitor| call.run(monitor))?;
        results.iter_mut().zip(arrays).for_each(|(place, array)| *place = tensor::owning(array));
        Ok(())
    })
}

/// Evaluates into given tensors, one for each result.
///
/// A result is broadcast to its output's shape, and converted as the option "casting" allows.
/// An output may overlap an input. An error in the values leaves every output untouched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_evaluate_into(
    expression: *const Compiled,
    inputs: *const Argument,
    input_count: i64,
    outputs: *const DLTensor,
    output_count: i64,
) -> Status {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let compiled = unsafe { borrow(expression, "expression") }?;
        compiled.check_result_count(output_count)?;
        // SAFETY: as above.
        let outputs = unsafe { list(outputs, output_count, "outputs") }?;
        // SAFETY: as above.
        let inputs = unsafe { values(compiled, inputs, input_count) }?;
        let mut views = SmallVec::<[_; 2]>::new();
        for (index, output) in outputs.iter().enumerate() {
            // SAFETY: as above.
            let view = unsafe { output.view_mut() };
            views.push(view.map_err(|failure| failure.about(format_args!("output {index}")))?);
        }
        let call = compiled.expression.prepare(&inputs, &views)?;
        monitored(compiled, |monitor| call.run_into(&mut views, monitor))?;
        Ok(())
    })
}

pub unsafe fn values<'a>(
    compiled: &Compiled,
    inputs: *const Argument,
    count: i64,
) -> Result<SmallVec<[Value<'a>; 6]>> {
    // SAFETY: the caller's contract is the same.
    unsafe { compiled.convert(inputs, count, |input| input.value()) }
}

fn monitored<T>(compiled: &Compiled, run: impl FnOnce(Option<Monitor<'_>>) -> T) -> T {
    match compiled.monitor {
        Some(monitor) => run(Some(&mut |done| monitor.report(done))),
        None => run(None),
    }
}
