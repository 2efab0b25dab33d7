//! An expression as a function of plain numbers.
//!
//! The plan for 0-d arrays becomes one `formula`, which is compiled to take its arguments in
//! `registers`. That code gets the common case right and otherwise declines, and then the same
//! arguments go through the array path. So the two cannot differ, in a bit or in an error.

mod formula;
mod registers;

use std::fmt;
use std::marker::PhantomData;
use std::slice;

use smallvec::SmallVec;

pub use self::registers::Number;
use self::registers::Register;
use crate::array::{Array, ArrayView, ArrayViewMut};
use crate::codegen::ScalarCode;
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result};
use crate::expression::Expression;
use crate::float_mode::DefaultFloatMode;
use crate::value::Value;

/// A function of a prototype's registers, and then of the code that a gate leads to. Generated code
/// ignores that last argument, as the C calling convention lets it.
type Entry = unsafe extern "C" fn();

/// An expression compiled for single numbers, from [`Expression::scalar_function`].
///
/// `P` is its [`Prototype`], such as `fn(f64, f64) -> f64`, and `call` takes those arguments. The
/// result has the bits that arrays of the same dtypes would give, whatever the caller's rounding
/// or flush-to-zero mode. A call is an error only where an element can be one, as in a checked cast.
pub struct ScalarFunction<P> {
    /// What a call goes to: that of `code` if it tests the mode itself, and otherwise the gate.
    entry: Entry,
    code: Option<Box<ScalarCode>>,
    expression: Expression,
    /// For each of the expression's inputs, the parameter that gives it.
    sources: Vec<usize>,
    prototype: PhantomData<P>,
}

/// The type of a function of up to eight [`Number`]s that gives one.
pub trait Prototype: sealed::Prototype {}

mod sealed {
    use crate::dtype::DType;

    pub trait Prototype {
        const PARAMETERS: &[DType];
        const RESULT: DType;

        /// The entry that declines, unless there is code and the mode is the default.
        fn gate() -> super::Entry;
    }
}

impl Expression {
    /// Compiles the expression as a function whose `parameters` have these names, and the types
    /// in `P`. It need not use them all. The result is converted to the return type as
    /// [`Options::casting`](crate::Options::casting) allows.
    ///
    /// ```
    /// let expression = numfuse::Expression::new("ldexp(sqrt(x*x + y*y), n)")?;
    /// let scaled = expression.scalar_function::<fn(f64, f64, i32) -> f64>(&["x", "y", "n"])?;
    /// assert_eq!(scaled.call(3.0, 4.0, 1)?, 10.0);
    /// # Ok::<(), numfuse::Error>(())
    /// ```
    pub fn scalar_function<P: Prototype>(&self, parameters: &[&str]) -> Result<ScalarFunction<P>> {
        let sources = self.sources(parameters, P::PARAMETERS.len())?;
        let code = self.scalar_code(&sources, P::PARAMETERS, P::RESULT)?.map(Box::new);
        let unaided = code.as_ref().filter(|code| !code.needs_default_mode);
        let entry = unaided.map_or_else(P::gate, |code| code.entry);
        let expression = self.clone();
        Ok(ScalarFunction { entry, code, expression, sources, prototype: PhantomData })
    }

    fn sources(&self, parameters: &[&str], arity: usize) -> Result<Vec<usize>> {
        let refuse = |message: String| Err(Error::new(ErrorKind::Value, message));
        if parameters.len() != arity {
            return refuse(format!("got {} names for {arity} parameters", parameters.len()));
        }
        for (index, name) in parameters.iter().enumerate() {
            if parameters[..index].contains(name) {
                return refuse(format!("the parameter '{name}' is repeated"));
            }
            if self.constants().iter().any(|constant| constant == name) {
                return refuse(format!("the parameter '{name}' is a constant in the expression"))
                    .map_err(|error| error.with_help("parse it with `with_bound_names`"));
            }
        }
        let source = |name: &String| {
            let found = parameters.iter().position(|parameter| parameter == name);
            found.ok_or_else(|| self.undefined(name, parameters))
        };
        self.inputs().iter().map(source).collect()
    }

    /// `None` if the expression is valid, but only the array path can run it.
    fn scalar_code(
        &self,
        sources: &[usize],
        parameters: &[DType],
        result: DType,
    ) -> Result<Option<ScalarCode>> {
        let _mode = DefaultFloatMode::enter();
        let zero = |dtype| Array::from_bits(dtype, &[], std::iter::repeat(0));
        let arrays = sources.iter().map(|&it| zero(parameters[it])).collect::<Result<Vec<_>>>()?;
        let inputs: Vec<Value<'_>> = arrays.iter().map(Value::from).collect();
        let call = self.prepare(&inputs, &[zero(result)?.view_mut()])?;
        formula::compile(&call, sources, parameters, result)
    }
}

impl<P> ScalarFunction<P> {
    /// The expression that was compiled.
    pub fn expression(&self) -> &Expression {
        &self.expression
    }

    /// Whether a call goes straight to machine code of its own. It does not under the interpreter,
    /// if the expression has arrays inside, as `sum(x * [1, 2])` does, or if complex parameters make
    /// more than eight floats. Each call is then an evaluation of 0-d arrays.
    pub fn is_direct(&self) -> bool {
        self.code.is_some()
    }

    fn on_arrays<R: Number>(&self, arguments: &[ArrayView<'_>]) -> Result<R> {
        let inputs: SmallVec<[Value<'_>; 8]> =
            self.sources.iter().map(|&source| arguments[source].clone().into()).collect();
        let mut result = R::from_register(Default::default());
        let output = ArrayViewMut::from_shape(slice::from_mut(&mut result), &[])?;
        self.expression.eval_into(&inputs, &mut [output])?;
        Ok(result)
    }
}

macro_rules! prototypes {
    ($(($($argument:ident: $type:ident),*))*) => {$(
        impl<$($type: Number,)* R: Number> Prototype for fn($($type),*) -> R {}

        impl<$($type: Number,)* R: Number> sealed::Prototype for fn($($type),*) -> R {
            const PARAMETERS: &[DType] = &[$($type::DTYPE),*];
            const RESULT: DType = R::DTYPE;

            fn gate() -> Entry {
                let gate = ScalarFunction::<Self>::gate as *const ();
                // SAFETY: this is a function, and `invoke` gives it its true signature back.
                unsafe { std::mem::transmute::<*const (), Entry>(gate) }
            }
        }

        #[allow(clippy::too_many_arguments)]
        impl<$($type: Number,)* R: Number> ScalarFunction<fn($($type),*) -> R> {
            /// The value of the expression for these arguments.
            #[inline(always)]
            pub fn call(&self, $($argument: $type),*) -> Result<R> {
                // A taken branch here would cost a quarter of a native call, and much more code
                // would keep a caller's own wrapper from being inlined.
                let code = self.code.as_deref();
                let result = Self::invoke(self.entry, $($argument.to_register(),)* code);
                match result.accepted() {
                    Some(result) => Ok(R::from_register(result)),
                    None => self.declined($($argument),*),
                }
            }

            #[cold]
            #[inline(never)]
            fn declined(&self, $($argument: $type),*) -> Result<R> {
                if !DefaultFloatMode::is_current() {
                    let _mode = DefaultFloatMode::enter();
                    let result = Self::gate($($argument.to_register(),)* self.code.as_deref());
                    if let Some(result) = result.accepted() {
                        return Ok(R::from_register(result));
                    }
                }
                self.on_arrays(&[$(ArrayView::from_shape(slice::from_ref(&$argument), &[])?),*])
            }

            extern "C" fn gate(
                $($argument: $type::Register,)*
                code: Option<&ScalarCode>,
            ) -> R::Register {
                match code.filter(|_| DefaultFloatMode::is_current()) {
                    Some(own) => Self::invoke(own.entry, $($argument,)* code),
                    None => R::Register::DECLINED,
                }
            }

            #[inline(always)]
            fn invoke(
                entry: Entry,
                $($argument: $type::Register,)*
                code: Option<&ScalarCode>,
            ) -> R::Register {
                // SAFETY: every entry here is this prototype's gate, or live code that was compiled
                // for its registers and touches no memory but its own.
                unsafe {
                    let entry: unsafe extern "C" fn(
                        $($type::Register,)*
                        Option<&ScalarCode>,
                    ) -> R::Register = std::mem::transmute(entry);
                    entry($($argument,)* code)
                }
            }
        }
    )*};
}

prototypes! {
    ()
    (a: A)
    (a: A, b: B)
    (a: A, b: B, c: C)
    (a: A, b: B, c: C, d: D)
    (a: A, b: B, c: C, d: D, e: E)
    (a: A, b: B, c: C, d: D, e: E, f: F)
    (a: A, b: B, c: C, d: D, e: E, f: F, g: G)
    (a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H)
}

impl<P> fmt::Debug for ScalarFunction<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ScalarFunction").field(&self.expression).finish()
    }
}
