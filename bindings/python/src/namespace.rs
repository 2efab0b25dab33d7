//! Where the values of variables come from.

use numfuse::Expression;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{ffi, intern};
use smallvec::SmallVec;

use crate::error::{translate, translate_with_help};

/// Keyword arguments, and then mappings, searched in order.
#[derive(Default)]
pub struct Namespace<'a, 'py> {
    pub keywords: SmallVec<[(&'a str, &'a Bound<'py, PyAny>); 8]>,
    pub mappings: SmallVec<[Bound<'py, PyAny>; 2]>,
    /// The code of a function whose locals were copied into the first mapping.
    copied_from: Option<Bound<'py, PyAny>>,
}

impl<'py> Namespace<'_, 'py> {
    /// Adds the locals and the globals of the Python code that is running.
    pub fn add_frame(&mut self, py: Python<'py>) -> PyResult<()> {
        // SAFETY: these return borrowed references, or null if no Python code is running.
        let (Some(frame), Some(globals)) = (unsafe {
            (
                Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()),
                Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetGlobals()),
            )
        }) else {
            return Ok(());
        };
        let locals = frame.getattr(intern!(py, "f_locals"))?;
        if !locals.is(&globals) {
            let code = frame.getattr(intern!(py, "f_code"))?;
            let flags: i32 = code.getattr(intern!(py, "co_flags"))?.extract()?;
            if flags & ffi::CO_OPTIMIZED != 0 && locals.is_exact_instance_of::<PyDict>() {
                self.copied_from = Some(code);
            }
            self.mappings.push(locals);
        }
        self.mappings.push(globals);
        Ok(())
    }

    /// The value of the variable `name`, which `key` spells as a Python string.
    #[inline]
    pub fn get(&self, name: &str, key: &Py<PyString>) -> PyResult<Option<Bound<'py, PyAny>>> {
        if let Some(&(_, value)) = self.keywords.iter().find(|(keyword, _)| *keyword == name) {
            return Ok(Some(value.clone()));
        }
        for mapping in &self.mappings {
            let value = match mapping.cast_exact::<PyDict>() {
                Ok(dict) => dict.get_item(key)?,
                Err(_) => match mapping.get_item(key) {
                    Err(error) if error.is_instance_of::<PyKeyError>(mapping.py()) => None,
                    found => Some(found?),
                },
            };
            if value.is_some() {
                return Ok(value);
            }
        }
        Ok(None)
    }

    /// The error for a variable of `expression` that has no value here.
    #[cold]
    pub fn undefined(&self, expression: &Expression, name: &str) -> PyErr {
        // The keys only serve a suggestion, so one that cannot be read is passed over.
        let keys = self
            .mappings
            .iter()
            .flat_map(|mapping| mapping.try_iter())
            .flatten()
            .map_while(Result::ok);
        let keys: Vec<String> = keys.flat_map(|key| key.extract()).collect();
        let keywords = self.keywords.iter().map(|&(keyword, _)| keyword);
        let known: Vec<&str> = keywords.chain(keys.iter().map(String::as_str)).collect();
        let error = expression.undefined(name, &known);
        if !self.mappings.is_empty() || self.keywords.is_empty() {
            return translate(error, expression.text());
        }
        let help = "with keywords given, the caller's variables are not read";
        translate_with_help(error, expression.text(), help)
    }

    /// Before Python 3.13, a frame keeps the copy of its locals that `f_locals` made, and so an
    /// array would outlive its `del`. Python refills these entries whenever it is next asked.
    fn release_copied_locals(&self, code: &Bound<'py, PyAny>) -> PyResult<()> {
        let (py, copy) = (code.py(), self.mappings[0].cast::<PyDict>()?);
        // SAFETY: the copy is a live object.
        let holders = unsafe { ffi::Py_REFCNT(copy.as_ptr()) };
        // A third holder, after the frame and this namespace, is a caller of `locals()`.
        if holders > 2 {
            return Ok(());
        }
        for group in
            [intern!(py, "co_varnames"), intern!(py, "co_cellvars"), intern!(py, "co_freevars")]
        {
            for name in code.getattr(group)?.cast::<PyTuple>()?.as_slice() {
                copy.set_item(name, py.None())?;
            }
        }
        Ok(())
    }
}

impl Drop for Namespace<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(code) = &self.copied_from {
            self.release_copied_locals(code)
                .unwrap_or_else(|error| error.write_unraisable(code.py(), None));
        }
    }
}
