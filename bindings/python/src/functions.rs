//! `evaluate`, and the functions that take an expression and its variables as it does.

use std::ffi::CStr;

use numfuse::{ErrorKind, Stage, verify};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};

use crate::dtype;
use crate::error::{expected, raise, translate};
use crate::kernel::{Kernel, OUT_IS_NO_VARIABLE, Values, source_text};
use crate::keywords;
use crate::namespace::Namespace;
use crate::operand::{Inputs, convert};
use crate::run::run;
use crate::settings::{Settings, choice};
use crate::vectorcall::{Arguments, Callable, Function};

/// The arguments that `evaluate`, `describe`, `explain` and `check` share.
struct Request<'a, 'py> {
    kernel: Bound<'py, Kernel>,
    values: Values<'py>,
    /// The value of the one keyword that is the function's own, unless it is `None`.
    option: Option<&'a Bound<'py, PyAny>>,
}

impl<'a, 'py> Request<'a, 'py> {
    /// Reads `(expression, variables=None, /, **keywords)`.
    #[inline]
    fn parse(arguments: Arguments<'a, 'py>, own_keyword: Option<&str>) -> PyResult<Self> {
        let py = arguments.py;
        let (expression, mapping) = match arguments.positional {
            [expression] => (expression, None),
            [expression, mapping] => (expression, Some(mapping).filter(|it| !it.is_none())),
            _ => {
                let message = "expected an expression, and at most a mapping of its variables";
                return Err(raise(ErrorKind::Type, message));
            }
        };
        let given = expression.cast_exact::<Kernel>().ok();
        let mut settings = given.map_or_else(Settings::default, |kernel| kernel.get().settings);
        let (mut namespace, mut option) = (Namespace::default(), None);
        for keyword in arguments.keywords() {
            match keyword? {
                (name @ "backend", value) => settings.backend = choice(name, value)?,
                (name @ "casting", value) => settings.casting = choice(name, value)?,
                (name, value) if own_keyword == Some(name) => {
                    option = Some(value).filter(|value| !value.is_none());
                }
                variable => namespace.keywords.push(variable),
            }
        }
        let kernel = match given {
            Some(kernel) => kernel.clone(),
            None => Kernel::cached(py, source_text(expression)?, settings)?,
        };
        match mapping {
            Some(mapping) if is_mapping(mapping)? => namespace.mappings.push(mapping.clone()),
            Some(other) => return Err(expected("the variables must be a mapping", other)),
            None if namespace.keywords.is_empty() => namespace.add_frame(py)?,
            None => {}
        }
        let kernel = Kernel::variant(&kernel, settings, &namespace)?;
        let expression = &kernel.get().expression;
        let undefined = |name: &str| match (name, option) {
            ("out", Some(_)) => raise(ErrorKind::Name, OUT_IS_NO_VARIABLE),
            _ => namespace.undefined(expression, name),
        };
        let values = kernel.get().look_up(&namespace, undefined);
        let may_be_unused = values.is_err() || namespace.keywords.len() > expression.inputs().len();
        if (may_be_unused || mapping.is_some()) && !namespace.keywords.is_empty() {
            keywords::check(expression, namespace.keywords.iter().map(|&(name, _)| name))?;
        }
        let values = values?;
        Ok(Request { kernel, values, option })
    }
}

/// Whether `dict` would take `object` as a mapping.
#[inline]
fn is_mapping(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(object.is_instance_of::<PyDict>() || object.hasattr(intern!(object.py(), "keys"))?)
}

pub struct Evaluate;

impl Function for Evaluate {
    const NAME: &CStr = c"evaluate";
    const DOC: &CStr = cr#"evaluate(expression, variables=None, /, *, out=None, casting='same_kind', backend='auto', **values)
--

Evaluates an expression, as NumPy would, in one fused loop.

Variables are looked up among the keywords and then in the mapping `variables`. With neither,
they are the caller's locals and globals.

Returns a new array, a NumPy scalar if it has no dimensions, or a tuple of them. Given `out` (a
tuple for several results), writes there and returns it. `casting` says which conversions into
`out` are allowed. `backend` is "auto", "cranelift" or "interpreter"."#;
}

impl Callable for Evaluate {
    fn call<'py>(
        _: &Bound<'py, PyAny>,
        arguments: Arguments<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let request = Request::parse(arguments, Some("out"))?;
        run(arguments.py, request.kernel.get(), &request.values, request.option)
    }
}

pub struct Describe;

impl Function for Describe {
    const NAME: &CStr = c"describe";
    const DOC: &CStr = cr#"describe(expression, variables=None, /, *, backend='auto', **values)
--

The dtype and the shape of each result that `evaluate` would give. It computes no element."#;
}

impl Callable for Describe {
    fn call<'py>(
        _: &Bound<'py, PyAny>,
        arguments: Arguments<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, request) = (arguments.py, Request::parse(arguments, None)?);
        let expression = &request.kernel.get().expression;
        let inputs = Inputs::of(expression, &request.values)?;
        let call = expression
            .prepare(inputs.values(), &[])
            .map_err(|error| translate(error, expression.text()))?;
        let results = PyList::empty(py);
        for layout in call.results() {
            results.append((
                dtype::to_numpy(py, layout.dtype())?,
                PyTuple::new(py, layout.shape())?,
            ))?;
        }
        Ok(results.into_any())
    }
}

pub struct Explain;

impl Function for Explain {
    const NAME: &CStr = c"explain";
    const DOC: &CStr =
        cr#"explain(expression, variables=None, /, *, show='plan', backend='auto', **values)
--

Describes how an expression or a `Kernel` would run.

Variables are found as in `evaluate`, and a dtype may stand for a dense array. `show` is the
stage to print: "types", "plan", "lanes", "clif" or "asm"."#;
}

impl Callable for Explain {
    fn call<'py>(
        _: &Bound<'py, PyAny>,
        arguments: Arguments<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, request) = (arguments.py, Request::parse(arguments, Some("show"))?);
        let stage = request.option.map_or(Ok(Stage::Plan), |stage| choice("show", stage))?;
        let (expression, mut inputs) = (&request.kernel.get().expression, Inputs::default());
        for (name, value) in expression.inputs().iter().zip(&request.values) {
            inputs.push(name, &convert(py, "as_sample")?.call1((value, name))?)?;
        }
        let description = expression
            .explain(inputs.values(), stage)
            .map_err(|error| translate(error, expression.text()))?;
        Ok(PyString::new(py, &description).into_any())
    }
}

pub struct Check;

impl Function for Check {
    const NAME: &CStr = c"check";
    const DOC: &CStr = cr#"check(expression, variables=None, /, *, backend='auto', **values)
--

Compares compiled code with the interpreter, node by node, on these inputs.

Variables are found as in `evaluate`. A disagreement raises `errors.InternalError`, which points
at the first node at fault. Otherwise returns how many "nodes" and "elements" were compared."#;
}

impl Callable for Check {
    fn call<'py>(
        _: &Bound<'py, PyAny>,
        arguments: Arguments<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, request) = (arguments.py, Request::parse(arguments, None)?);
        let expression = &request.kernel.get().expression;
        let summary = verify::check(expression, Inputs::of(expression, &request.values)?.values())
            .map_err(|error| translate(error, expression.text()))?;
        let counts = PyDict::new(py);
        counts.set_item("nodes", summary.nodes)?;
        counts.set_item("elements", summary.elements)?;
        Ok(counts.into_any())
    }
}
