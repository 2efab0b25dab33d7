//! What a caller can choose before compiling.

use std::ffi::{c_char, c_void};
use std::ops::ControlFlow;
use std::str::FromStr;

use numfuse::Options;

use crate::pointer::{borrow_mut, free, place, string};
use crate::status::{Failure, Result, Status, guard};

/// Is told the share of a long evaluation that is done, from 0 to 1, on the calling thread.
/// It returns true to go on, or false to stop. It must not throw or `longjmp`.
pub type Callback = Option<unsafe extern "C" fn(context: *mut c_void, done: f64) -> bool>;

/// How expressions are compiled and run. An expression keeps its own copy.
#[derive(Clone, Default)]
pub struct Settings {
    pub options: Options,
    pub monitor: Option<Monitor>,
}

#[derive(Clone, Copy)]
pub struct Monitor {
    callback: unsafe extern "C" fn(*mut c_void, f64) -> bool,
    context: *mut c_void,
}

impl Monitor {
    pub fn report(self, done: f64) -> ControlFlow<()> {
        // SAFETY: the callback was registered with this context.
        let goes_on = unsafe { (self.callback)(self.context, done) };
        if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

/// Makes the default options. Free them with numfuse_options_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_options_new(options: *mut *mut Settings) -> Status {
    // SAFETY: the pointer is null or valid.
    guard(|| unsafe { place(options, "options") }.map(|it| *it = Box::into_raw(Box::default())))
}

/// Frees `options`. A null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_options_free(options: *mut Settings) {
    // SAFETY: the pointer is null or came from `numfuse_options_new`.
    unsafe { free(options) }
}

/// Sets the option `name`:
///
/// - "backend": "auto" (the default), "cranelift" or "interpreter".
/// - "isa": a cap on the x86_64 instruction set, "sse4.2", "avx2" or "avx512".
/// - "casting" into outputs: "no", "equiv", "safe", "same_kind" (the default) or "unsafe".
/// - "dialect", for typing rules: "numpy" (the default) or "numexpr".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_options_set(
    options: *mut Settings,
    name: *const c_char,
    value: *const c_char,
) -> Status {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let (Settings { options, .. }, name, value) = unsafe {
            (borrow_mut(options, "options")?, string(name, "name")?, string(value, "value")?)
        };
        match name {
            "backend" => options.backend = choice(value)?,
            "isa" => options.isa = Some(choice(value)?),
            "casting" => options.casting = choice(value)?,
            "dialect" => options.dialect = choice(value)?,
            _ => return Err(unknown("option", name, "backend, isa, casting, dialect")),
        }
        Ok(())
    })
}

/// Sets the limit `name`: "source_bytes", "nesting", "nodes", "inputs", "dimensions",
/// "integer_bits", or for each call "allocated_bytes" and "visited_elements".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_options_set_limit(
    options: *mut Settings,
    name: *const c_char,
    most: i64,
) -> Status {
    const KNOWN: &str = "source_bytes, nesting, nodes, inputs, dimensions, integer_bits, \
                         allocated_bytes, visited_elements";
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let (settings, name) = unsafe { (borrow_mut(options, "options")?, string(name, "name")?) };
        let (limits, most) = (&mut settings.options.limits, count(most, "most")?);
        match name {
            "source_bytes" => limits.source_bytes = most,
            "nesting" => limits.nesting = most,
            "nodes" => limits.nodes = most,
            "inputs" => limits.inputs = most,
            "dimensions" => limits.dimensions = most,
            "integer_bits" => limits.integer_bits = most as u64,
            "allocated_bytes" => limits.allocated_bytes = most,
            "visited_elements" => limits.visited_elements = most as u64,
            _ => return Err(unknown("limit", name, KNOWN)),
        }
        Ok(())
    })
}

/// Sets the most threads that a call uses. 0, the default, means NUMFUSE_THREADS or every core.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_options_set_threads(
    options: *mut Settings,
    threads: i64,
) -> Status {
    guard(|| {
        // SAFETY: the pointer is null or valid.
        let settings = unsafe { borrow_mut(options, "options") }?;
        settings.options.threads = Some(count(threads, "threads")?).filter(|&count| count > 0);
        Ok(())
    })
}

/// Sets the function that watches each evaluation, or none if `monitor` is null. An evaluation
/// that it stops gives NUMFUSE_ERROR_INTERRUPTED, and may have written part of its outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_options_set_monitor(
    options: *mut Settings,
    monitor: Callback,
    context: *mut c_void,
) -> Status {
    guard(|| {
        // SAFETY: the pointer is null or valid.
        let settings = unsafe { borrow_mut(options, "options") }?;
        settings.monitor = monitor.map(|callback| Monitor { callback, context });
        Ok(())
    })
}

pub fn choice<T: FromStr<Err = numfuse::Error>>(name: &str) -> Result<T> {
    name.parse().map_err(Failure::argument)
}

fn count(number: i64, name: &str) -> Result<usize> {
    number.try_into().map_err(|_| Failure::argument(format_args!("`{name}` is negative")))
}

fn unknown(what: &str, name: &str, known: &str) -> Failure {
    Failure::argument(format_args!("unknown {what} '{name}': expected one of {known}"))
}
