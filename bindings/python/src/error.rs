//! The engine's errors, as the classes of `numfuse.errors`.

use numfuse::{Error, ErrorKind};
use pyo3::prelude::*;

/// An error that the bindings found themselves.
#[cold]
pub fn raise(kind: ErrorKind, message: impl AsRef<str>) -> PyErr {
    exception(kind, message.as_ref(), None)
}

/// An error of the engine, about the expression `text`.
#[cold]
pub fn translate(error: Error, text: &str) -> PyErr {
    exception(error.kind(), &error.to_string(), span(&error, text))
}

/// As [`translate`], with advice that only holds in Python.
#[cold]
pub fn translate_with_help(error: Error, text: &str, help: &str) -> PyErr {
    exception(error.kind(), &format!("{error}\nhelp: {help}"), span(&error, text))
}

/// Python counts characters, where the engine counts bytes.
fn span(error: &Error, text: &str) -> Option<(usize, usize)> {
    let characters = |bytes| text.char_indices().take_while(|&(start, _)| start < bytes).count();
    error.span().map(|span| (characters(span.start), characters(span.end)))
}

/// The error for an argument of the wrong class.
#[cold]
pub fn expected(what: &str, found: &Bound<'_, PyAny>) -> PyErr {
    match found.get_type().name() {
        Ok(class) => raise(ErrorKind::Type, format!("{what}, not {class}")),
        Err(error) => error,
    }
}

fn exception(kind: ErrorKind, message: &str, span: Option<(usize, usize)>) -> PyErr {
    let class = match kind {
        ErrorKind::Syntax => "SyntaxError",
        ErrorKind::Name => "NameError",
        ErrorKind::Type => "TypeError",
        ErrorKind::Value => "ValueError",
        ErrorKind::Overflow => "OverflowError",
        ErrorKind::ZeroDivision => "ZeroDivisionError",
        ErrorKind::Index => "IndexError",
        ErrorKind::Axis => "AxisError",
        ErrorKind::Memory => "MemoryError",
        ErrorKind::Limit => "LimitError",
        ErrorKind::Unsupported => "UnsupportedError",
        _ => "InternalError",
    };
    let build = |py: Python<'_>| {
        let exception = py.import("numfuse.errors")?.call_method1(class, (message,))?;
        exception.setattr("span", span)?;
        Ok(PyErr::from_value(exception))
    };
    Python::attach(build).unwrap_or_else(|failure| failure)
}
