//! Repeats a short call on arguments that lie in memory as those of a recent one did.

use std::sync::Mutex;

use numfuse::{Call, ErrorKind, Layout, Shortcut};
use numpy::PyUntypedArray;
use numpy::npyffi::NPY_ARRAY_WRITEABLE;
use pyo3::prelude::*;

use crate::error::translate;
use crate::operand::{fields, has_layout, small_weak_scalar};
use crate::result;

const MOST_REMEMBERED: usize = 4;

/// The shortcuts of one kernel, newest first. Nobody waits for the lock.
#[derive(Default)]
pub struct Shortcuts(Mutex<Vec<Shortcut>>);

impl Shortcuts {
    /// Keeps the shortcut of a call that has one result.
    pub fn remember(&self, call: &Call<'_>) {
        if let (Ok(mut shortcuts), Some(shortcut)) = (self.0.try_lock(), Shortcut::of(call)) {
            shortcuts.truncate(MOST_REMEMBERED - 1);
            shortcuts.insert(0, shortcut);
        }
    }

    /// The result, if one of the shortcuts takes these arguments.
    #[inline]
    pub fn run<'py>(
        &self,
        py: Python<'py>,
        values: &[Bound<'py, PyAny>],
        out: Option<&Bound<'py, PyAny>>,
    ) -> Option<PyResult<Bound<'py, PyAny>>> {
        let mut shortcuts = self.0.try_lock().ok()?;
        let shortcut = shortcuts.iter_mut().find_map(|it| bind(it, values, out).map(|()| it))?;
        // SAFETY: `bind` has just set every argument, and no Python code has run since.
        unsafe { compute(py, shortcut, out) }.transpose()
    }
}

/// Sets the arguments, unless they need another plan.
#[inline]
fn bind(
    shortcut: &mut Shortcut,
    values: &[Bound<'_, PyAny>],
    out: Option<&Bound<'_, PyAny>>,
) -> Option<()> {
    (out.is_some() == shortcut.has_outputs()).then_some(())?;
    for (input, value) in values.iter().enumerate() {
        match &shortcut.inputs()[input] {
            Some(layout) => shortcut.set_array(input, address(value, layout, 0)?),
            None => shortcut.set_scalar(input, small_weak_scalar(value)?).then_some(())?,
        }
    }
    if let Some(out) = out {
        shortcut
            .set_array(values.len(), address(out, &shortcut.results()[0], NPY_ARRAY_WRITEABLE)?);
    }
    shortcut.holds().then_some(())
}

/// The first element of `object`, if it is a plain array with this layout and these flags.
#[inline]
fn address(object: &Bound<'_, PyAny>, layout: &Layout, flags: i32) -> Option<*mut u8> {
    let array = object.cast_exact::<PyUntypedArray>().ok()?;
    let fits = has_layout(array, layout) && fields(array).flags & flags == flags;
    fits.then(|| fields(array).data.cast())
}

/// The result, or `None` if a loop cannot be compiled and a full call should take over.
///
/// # Safety
///
/// `shortcut` is bound to live arguments, of which `out` is the output.
#[inline]
unsafe fn compute<'py>(
    py: Python<'py>,
    shortcut: &mut Shortcut,
    out: Option<&Bound<'py, PyAny>>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let output = shortcut.inputs().len();
    // SAFETY: passed on from the caller, and a new result is set before this is called.
    let run = |shortcut: &Shortcut| match unsafe { shortcut.run() } {
        Ok(_) => Ok(true),
        // A partly written `out` may overlap an input, so that call cannot start again.
        Err(error) if error.kind() == ErrorKind::Unsupported && out.is_none() => Ok(false),
        Err(error) => Err(translate(error, "")),
    };
    if let Some(out) = out {
        return Ok(run(shortcut)?.then(|| out.clone()));
    }
    if shortcut.results()[0].shape().is_empty() {
        let mut element = 0_u128;
        shortcut.set_array(output, (&raw mut element).cast());
        let has_run = run(shortcut)?;
        return has_run
            .then(|| result::scalar(py, &shortcut.results()[0], &mut element))
            .transpose();
    }
    // SAFETY: a new result is dense, and is returned only once it is written.
    let array = unsafe { result::allocate(py, &shortcut.results()[0])? };
    shortcut.set_array(output, fields(&array).data.cast());
    Ok(run(shortcut)?.then(|| array.into_any()))
}
