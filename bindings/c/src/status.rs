//! Errors and panics, as a code and a message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use numfuse::ErrorKind;

use crate::pointer::c_string;

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
#[allow(non_camel_case_types)]
pub enum Status {
    /// It succeeded.
    NUMFUSE_OK = 0,
    /// An argument is null or malformed.
    NUMFUSE_ERROR_ARGUMENT = 1,
    /// The text is not an expression of the language.
    NUMFUSE_ERROR_SYNTAX = 2,
    /// A function or variable is unknown.
    NUMFUSE_ERROR_NAME = 3,
    /// An operation is not defined for its operands' dtypes or arguments.
    NUMFUSE_ERROR_TYPE = 4,
    /// Shapes or values do not fit an operation.
    NUMFUSE_ERROR_VALUE = 5,
    /// A number does not fit the type that it must take.
    NUMFUSE_ERROR_OVERFLOW = 6,
    /// Arithmetic on scalars alone divides by zero.
    NUMFUSE_ERROR_ZERO_DIVISION = 7,
    /// An index is out of range.
    NUMFUSE_ERROR_INDEX = 8,
    /// An axis is out of range.
    NUMFUSE_ERROR_AXIS = 9,
    /// An array is too large to allocate.
    NUMFUSE_ERROR_MEMORY = 10,
    /// The expression or the call is past a limit.
    NUMFUSE_ERROR_LIMIT = 11,
    /// The monitor stopped the evaluation.
    NUMFUSE_ERROR_INTERRUPTED = 12,
    /// numfuse itself is at fault.
    NUMFUSE_ERROR_INTERNAL = 13,
    /// Compiled code was asked for, and this CPU or this process cannot run any.
    NUMFUSE_ERROR_UNSUPPORTED = 14,
}

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

pub struct Failure {
    status: Status,
    message: String,
    span: Option<Range<usize>>,
}

impl Failure {
    pub fn argument(message: impl ToString) -> Failure {
        Failure { status: Status::NUMFUSE_ERROR_ARGUMENT, message: message.to_string(), span: None }
    }

    /// Names the argument at fault.
    pub fn about(self, subject: impl std::fmt::Display) -> Failure {
        Failure { message: format!("{subject}: {}", self.message), ..self }
    }

    fn panic(payload: &dyn std::any::Any) -> Failure {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        let message = format!("internal error: {text}");
        Failure { status: Status::NUMFUSE_ERROR_INTERNAL, message, span: None }
    }
}

impl From<numfuse::Error> for Failure {
    fn from(error: numfuse::Error) -> Failure {
        let status = match error.kind() {
            ErrorKind::Syntax => Status::NUMFUSE_ERROR_SYNTAX,
            ErrorKind::Name => Status::NUMFUSE_ERROR_NAME,
            ErrorKind::Type => Status::NUMFUSE_ERROR_TYPE,
            ErrorKind::Value => Status::NUMFUSE_ERROR_VALUE,
            ErrorKind::Overflow => Status::NUMFUSE_ERROR_OVERFLOW,
            ErrorKind::ZeroDivision => Status::NUMFUSE_ERROR_ZERO_DIVISION,
            ErrorKind::Index => Status::NUMFUSE_ERROR_INDEX,
            ErrorKind::Axis => Status::NUMFUSE_ERROR_AXIS,
            ErrorKind::Memory => Status::NUMFUSE_ERROR_MEMORY,
            ErrorKind::Limit => Status::NUMFUSE_ERROR_LIMIT,
            ErrorKind::Interrupted => Status::NUMFUSE_ERROR_INTERRUPTED,
            ErrorKind::Unsupported => Status::NUMFUSE_ERROR_UNSUPPORTED,
            _ => Status::NUMFUSE_ERROR_INTERNAL,
        };
        Failure { status, message: error.to_string(), span: error.span() }
    }
}

thread_local! {
    /// Is gone once the thread has begun to exit, when an `atexit` handler may still call in.
    static LAST_ERROR: RefCell<(CString, Option<Range<usize>>)> = RefCell::default();
}

/// Runs the body of an exported function, so that no panic reaches C.
pub fn guard(body: impl FnOnce() -> Result) -> Status {
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    match outcome.unwrap_or_else(|payload| Err(Failure::panic(&*payload))) {
        Ok(()) => Status::NUMFUSE_OK,
        Err(Failure { status, message, span }) => {
            _ = LAST_ERROR.try_with(|last| last.replace((c_string(&message), span)));
            status
        }
    }
}

/// The message of this thread's last error, or "" if it had none. It lasts until the next error.
#[unsafe(no_mangle)]
pub extern "C" fn numfuse_error_message() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().0.as_ptr()).unwrap_or(c"".as_ptr())
}

/// Whether this thread's last error points at some bytes of the expression. If it does, stores
/// their range in those of `start` and `end` that are not null.
#[unsafe(no_mangle)]
pub extern "C" fn numfuse_error_span(start: Option<&mut i64>, end: Option<&mut i64>) -> bool {
    let Ok(Some(span)) = LAST_ERROR.try_with(|last| last.borrow().1.clone()) else { return false };
    for (place, offset) in [(start, span.start), (end, span.end)] {
        if let Some(place) = place {
            *place = offset as i64;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        assert_eq!(guard(|| panic!("zero\0byte {}", line!())), Status::NUMFUSE_ERROR_INTERNAL);
        let message = LAST_ERROR.with_borrow(|last| last.0.to_str().unwrap().to_owned());
        assert!(message.starts_with("internal error: zero\\0byte"), "{message}");
    }
}
