//! The names that a host adds to the language.

use std::ffi::{c_char, c_void};

use numfuse::Definitions;

use crate::options::Settings;
use crate::pointer::{borrow_mut, list, string};
use crate::status::{Failure, Result, Status, guard};
use crate::value::Argument;

/// A host's function of one element of each operand. It must depend on them alone, since it is
/// called from any thread and in any order. It must not throw or `longjmp`.
pub type Native = Option<unsafe extern "C" fn(context: *mut c_void, operands: *const f64) -> f64>;

struct Closure {
    function: unsafe extern "C" fn(*mut c_void, *const f64) -> f64,
    context: *mut c_void,
}

// SAFETY: the header requires that any thread may call it.
unsafe impl Send for Closure {}
// SAFETY: as above.
unsafe impl Sync for Closure {}

impl Closure {
    fn define<const ARITY: usize>(self, name: &str, definitions: &mut Definitions) -> Result {
        Ok(definitions.callback(name, move |operands: [f64; ARITY]| self.call(&operands))?)
    }

    fn call(&self, operands: &[f64]) -> f64 {
        // SAFETY: the function was registered with this context and this many operands.
        unsafe { (self.function)(self.context, operands.as_ptr()) }
    }
}

/// Defines a constant, whose `value` is a weak scalar.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_define_constant(
    options: *mut Settings,
    name: *const c_char,
    value: Argument,
) -> Status {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let (settings, name, value) =
            unsafe { (borrow_mut(options, "options")?, string(name, "name")?, value.scalar()?) };
        Ok(settings.options.definitions.constant(name, value)?)
    })
}

/// Defines a function in the language, which is inlined. Its `body` may use earlier definitions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_define_function(
    options: *mut Settings,
    name: *const c_char,
    parameters: *const *const c_char,
    parameter_count: i64,
    body: *const c_char,
) -> Status {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        unsafe {
            let definitions = &mut borrow_mut(options, "options")?.options.definitions;
            let parameters = list(parameters, parameter_count, "parameters")?.iter();
            let parameters: Vec<_> =
                parameters.map(|&it| string(it, "parameters[i]")).collect::<Result<_>>()?;
            Ok(definitions.function(string(name, "name")?, &parameters, string(body, "body")?)?)
        }
    })
}

/// Defines a function of 1 to 8 operands that calls the host for each element, in float64.
/// `context` must outlast every expression that is compiled with it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_define_callback(
    options: *mut Settings,
    name: *const c_char,
    operand_count: i64,
    callback: Native,
    context: *mut c_void,
) -> Status {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let (settings, name) = unsafe { (borrow_mut(options, "options")?, string(name, "name")?) };
        let function = callback.ok_or_else(|| Failure::argument("`callback` is null"))?;
        let define = match operand_count {
            1 => Closure::define::<1>,
            2 => Closure::define::<2>,
            3 => Closure::define::<3>,
            4 => Closure::define::<4>,
            5 => Closure::define::<5>,
            6 => Closure::define::<6>,
            7 => Closure::define::<7>,
            8 => Closure::define::<8>,
            _ => return Err(Failure::argument("a callback takes 1 to 8 operands")),
        };
        define(Closure { function, context }, name, &mut settings.options.definitions)
    })
}
