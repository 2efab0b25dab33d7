//! Compiling an expression, and what it takes and gives.

use std::ffi::{CString, c_char};

use numfuse::Expression;
use smallvec::{Array, SmallVec};

use crate::options::{Monitor, Settings};
use crate::pointer::{borrow, c_string, free, list, place, places, string};
use crate::status::{Failure, Result, Status, guard};
use crate::value::Argument;

/// An expression. It makes machine code for the dtypes and layouts that it is called with, and
/// any number of threads may use it at once.
pub struct Compiled {
    pub expression: Expression,
    pub monitor: Option<Monitor>,
    names: Vec<CString>,
}

impl Compiled {
    /// Converts one argument for each variable. A failure names the variable.
    pub unsafe fn convert<'a, A: Array>(
        &self,
        inputs: *const Argument,
        count: i64,
        convert: impl Fn(&'a Argument) -> Result<A::Item>,
    ) -> Result<SmallVec<A>> {
        let names = self.expression.inputs();
        if count != names.len() as i64 {
            let names = names.join(", ");
            let message = format!("expected a value for each of ({names}), but got {count}");
            return Err(Failure::argument(message));
        }
        // SAFETY: the pointer is null or valid for its count.
        let inputs = unsafe { list(inputs, count, "inputs") }?;
        let mut converted = SmallVec::new();
        for (name, input) in names.iter().zip(inputs) {
            converted.push(convert(input).map_err(|it| it.about(format_args!("input '{name}'")))?);
        }
        Ok(converted)
    }

    /// One place for each result. A wrong count is refused before anything is written.
    pub unsafe fn places<'a, T>(
        &self,
        first: *mut T,
        count: i64,
        name: &str,
    ) -> Result<&'a mut [T]> {
        self.check_result_count(count)?;
        // SAFETY: the pointer is null or valid for its count.
        unsafe { places(first, count, name) }
    }

    pub fn check_result_count(&self, given: i64) -> Result {
        let wanted = self.result_count() as i64;
        if given == wanted {
            return Ok(());
        }
        Err(Failure::argument(format_args!("the result count is {wanted}, not {given}")))
    }

    fn result_count(&self) -> usize {
        self.expression.result_names().len()
    }
}

/// Compiles `text`, with the defaults if `options` is null. Free it with numfuse_expression_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_compile(
    text: *const c_char,
    options: *const Settings,
    expression: *mut *mut Compiled,
) -> Status {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let (answer, text, settings) =
            unsafe { (place(expression, "expression")?, string(text, "text")?, options.as_ref()) };
        let Settings { options, monitor } = settings.cloned().unwrap_or_default();
        let expression = Expression::with_options(text, options)?;
        let names = expression.inputs().iter().map(|name| c_string(name)).collect();
        *answer = Box::into_raw(Box::new(Compiled { expression, monitor, names }));
        Ok(())
    })
}

/// Frees `expression`, which no thread may still be using. Its results stay valid. A null is
/// ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_expression_free(expression: *mut Compiled) {
    // SAFETY: the pointer is null or came from `numfuse_compile`.
    unsafe { free(expression) }
}

/// Gives the number of variables.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_input_count(
    expression: *const Compiled,
    count: *mut i64,
) -> Status {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let (count, compiled) =
            unsafe { (place(count, "count")?, borrow(expression, "expression")?) };
        *count = compiled.names.len() as i64;
        Ok(())
    })
}

/// Gives the name of a variable, in order of first use. It lasts as long as the expression.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_input_name(
    expression: *const Compiled,
    index: i64,
    name: *mut *const c_char,
) -> Status {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let (name, compiled) = unsafe { (place(name, "name")?, borrow(expression, "expression")?) };
        let found = usize::try_from(index).ok().and_then(|index| compiled.names.get(index));
        let count = compiled.names.len();
        let missing = || Failure::argument(format_args!("there is no input {index} of {count}"));
        *name = found.ok_or_else(missing)?.as_ptr();
        Ok(())
    })
}

/// Gives the number of results.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_result_count(
    expression: *const Compiled,
    count: *mut i64,
) -> Status {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let (count, compiled) =
            unsafe { (place(count, "count")?, borrow(expression, "expression")?) };
        *count = compiled.result_count() as i64;
        Ok(())
    })
}
