//! Entry points that borrow their arguments from the caller's stack.
//!
//! PyO3 builds a tuple and a dict for `*args` and `**kwargs`, which would cost more than a small
//! evaluation does.

use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use numfuse::ErrorKind;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::error::raise;

/// The arguments of one call.
#[derive(Clone, Copy)]
pub struct Arguments<'a, 'py> {
    pub py: Python<'py>,
    pub positional: &'a [Bound<'py, PyAny>],
    names: &'a [Bound<'py, PyAny>],
    values: &'a [Bound<'py, PyAny>],
}

impl<'a, 'py> Arguments<'a, 'py> {
    pub fn keywords(self) -> impl Iterator<Item = PyResult<(&'a str, &'a Bound<'py, PyAny>)>> {
        let pairs = self.names.iter().zip(self.values);
        pairs.map(|(name, value)| Ok((name.cast::<PyString>()?.to_str()?, value)))
    }
}

/// Something that Python can call.
pub trait Callable {
    /// `receiver` is the object called, or the module of a function.
    fn call<'py>(
        receiver: &Bound<'py, PyAny>,
        arguments: Arguments<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>>;
}

/// A function of the module.
pub trait Function: Callable {
    const NAME: &CStr;
    /// Opens with the signature, in the form that `inspect` reads.
    const DOC: &CStr;
}

/// The C function behind a [`Callable`].
///
/// # Safety
///
/// Must be called as CPython calls a `vectorcallfunc`.
pub unsafe extern "C" fn entry<C: Callable>(
    receiver: *mut ffi::PyObject,
    stack: *const *mut ffi::PyObject,
    count_and_flag: usize,
    names: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    let call = |py: Python<'_>| {
        // SAFETY: the receiver is an object, and the names are null or a tuple. The stack holds
        // the positional arguments and then a value for each name, all alive during the call.
        // `Bound` has the layout of a pointer.
        let (receiver, names, stack, count) = unsafe {
            let count = ffi::PyVectorcall_NARGS(count_and_flag) as usize;
            let names = if names.is_null() {
                &[]
            } else {
                Bound::ref_from_ptr(py, &names).cast_unchecked::<PyTuple>().as_slice()
            };
            let stack = match count + names.len() {
                0 => &[],
                length => slice::from_raw_parts(stack.cast::<Bound<'_, PyAny>>(), length),
            };
            (Bound::ref_from_ptr(py, &receiver), names, stack, count)
        };
        let (positional, values) = stack.split_at(count);
        let arguments = Arguments { py, positional, names, values };
        catch_unwind(AssertUnwindSafe(|| C::call(receiver, arguments)))
            .unwrap_or_else(|_| Err(raise(ErrorKind::Internal, "numfuse panicked: this is a bug")))
            .map(Bound::into_ptr)
            .unwrap_or_else(|error| {
                error.restore(py);
                ptr::null_mut()
            })
    };
    // SAFETY: the interpreter is running, since it is the caller.
    unsafe { Python::attach_unchecked(call) }
}

/// Adds `F` to `module`.
pub fn add_function<F: Function>(module: &Bound<'_, PyModule>) -> PyResult<()> {
    unsafe extern "C" fn fastcall<F: Function>(
        module: *mut ffi::PyObject,
        stack: *const *mut ffi::PyObject,
        count: ffi::Py_ssize_t,
        names: *mut ffi::PyObject,
    ) -> *mut ffi::PyObject {
        // SAFETY: `METH_FASTCALL` is the same convention, with no flag in the count.
        unsafe { entry::<F>(module, stack, count as usize, names) }
    }

    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: F::NAME.as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: fastcall::<F> },
        ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
        ml_doc: F::DOC.as_ptr(),
    }));
    let module_name = module.name()?;
    // SAFETY: the definition is never freed, and its flags match its function.
    let function = unsafe {
        let function = ffi::PyCFunction_NewEx(definition, module.as_ptr(), module_name.as_ptr());
        Bound::from_owned_ptr_or_err(module.py(), function)?
    };
    module.add(F::NAME.to_string_lossy(), function)
}

/// Makes CPython call every object of `object`'s class through its copy of `field`.
///
/// # Safety
///
/// `field` must lie inside `object`, and hold the same function in every object of the class.
pub unsafe fn enable(object: &Bound<'_, PyAny>, field: &ffi::vectorcallfunc) {
    let offset = ptr::from_ref(field).addr() - object.as_ptr().addr();
    // SAFETY: the class is alive, and the caller vouches for the offset.
    unsafe {
        let class = ffi::Py_TYPE(object.as_ptr());
        (*class).tp_vectorcall_offset = offset as ffi::Py_ssize_t;
        (*class).tp_flags |= ffi::Py_TPFLAGS_HAVE_VECTORCALL;
    }
}
