//! Everything but the text that tells one kernel from another.

use std::str::FromStr;

use numfuse::{Backend, Casting, Dialect, ErrorKind, Isa, Options};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::error::{expected, raise, translate};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Settings {
    pub backend: Backend,
    pub casting: Casting,
    pub dialect: Dialect,
    pub isa: Option<Isa>,
    pub threads: Option<usize>,
    /// A bit for each of the text's constants (`pi`, `inf`, `nan`) that the caller binds.
    pub rebound: u8,
}

impl Settings {
    pub fn options(self) -> Options {
        let mut options = Options::default();
        options.backend = self.backend;
        options.casting = self.casting;
        options.dialect = self.dialect;
        options.isa = self.isa;
        options.threads = self.threads;
        options
    }
}

/// The choice that the argument `name` spells out.
pub fn choice<T: FromStr<Err = numfuse::Error>>(
    name: &str,
    value: &Bound<'_, PyAny>,
) -> PyResult<T> {
    let spelling = value
        .cast::<PyString>()
        .map_err(|_| expected(&format!("'{name}' must be a str"), value))?;
    spelling.to_string_lossy().parse().map_err(|error| translate(error, ""))
}

/// The argument `name`, as an integer that is `least` or more.
pub fn count(name: &str, value: &Bound<'_, PyAny>, least: usize) -> PyResult<usize> {
    if !value.hasattr("__index__")? {
        return Err(expected(&format!("'{name}' must be an integer"), value));
    }
    value.extract().ok().filter(|&count| count >= least).ok_or_else(|| {
        let message = match value.gt(least) {
            Ok(true) => format!("'{name}' is too large"),
            _ => format!("'{name}' must be at least {least}"),
        };
        raise(ErrorKind::Value, message)
    })
}
