//! The names that the language gives a meaning, and what to say of those that it does not.

use std::f64::consts;

use smallvec::smallvec;

use super::{Term, TermId};
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result, abridged};
use crate::ir::functions::Rule;
use crate::ir::{Definitions, FUNCTIONS, Function, Group};
use crate::syntax::{Call, ExprId, ExprKind, Name};
use crate::value::Scalar;

/// Modules whose functions people write with their prefix, which reads as a method call.
pub(super) const MODULES: &[&str] = &["math", "cmath", "special", "jnp", "torch", "nf", "ne"];

/// Names that are no slips, so the nearest of ours would only give a wrong answer.
const ONLY_IN_NUMPY: &str = "\
    append arange argsort average concatenate convolve corrcoef cov cross cumprod cumsum diag diff \
    dot einsum fft flatten flip gradient inner interp isclose isin len linalg linspace ma matmul \
    median modf nan_to_num nanargmax nanargmin nanmedian nanprod nanstd nanvar nonzero ones outer \
    percentile ptp quantile random ravel reshape roll sinc size sort squeeze stack take tile trace \
    unique vdot zeros";

pub(super) fn callee(call: &Call, definitions: &Definitions) -> Result<&'static Function> {
    let name = call.name.text.as_str();
    match Function::named(name) {
        Some(function) if !call.is_method || is_method(function) => Ok(function),
        Some(_) => Err(Error::new(ErrorKind::Name, format!("'{name}' is not a method"))
            .with_help(format!("write {name}(x, ...)"))),
        None if call.is_method => {
            let methods = FUNCTIONS.iter().filter(|function| is_method(function));
            Err(unknown("method", name, methods.flat_map(Function::names)))
        }
        None if matches!(name, "array" | "asarray") => Err(unknown("function", name, [])
            .with_help("a list is an array already: write [1, 2], or float32([1, 2])")),
        None => {
            let mut known: Vec<&str> = definitions.function_names().collect();
            known.extend(FUNCTIONS.iter().flat_map(Function::names).map(|name| name as &str));
            known.extend(dtype_names());
            Err(unknown("function", name, known))
        }
    }
}

fn is_method(function: &Function) -> bool {
    matches!(function.rule, Rule::Reduce(_) | Rule::Cast | Rule::Conjugate)
}

pub(super) fn attribute(base: TermId, name: &Name) -> Result<Term> {
    match name.text.as_str() {
        "T" => Ok(Term::Transpose(base)),
        part @ ("real" | "imag") => Ok(Term::Call(Function::known(part), smallvec![Some(base)])),
        method if Function::named(method).is_some_and(is_method) => {
            let error = Error::new(ErrorKind::Name, format!("'{method}' is a method"));
            Err(error.at(name.span).with_help(format!("it needs its parentheses: x.{method}()")))
        }
        other => Err(unknown("attribute", other, []).at(name.span).with_help(
            "a value has .T, .real, .imag, .conj(), .astype(dtype) and reductions such as .sum()",
        )),
    }
}

pub(super) fn constant(name: &str) -> Option<f64> {
    match name {
        "pi" => Some(consts::PI),
        "inf" => Some(f64::INFINITY),
        "nan" => Some(f64::NAN),
        _ => None,
    }
}

pub(super) fn numpy_constant(name: &str) -> Result<Term> {
    let value = match name {
        "newaxis" => return Ok(Term::None),
        _ if dtype_named(name).is_some() || Function::named(name).is_some() => {
            let error = Error::new(ErrorKind::Type, format!("'{name}' is a function, not a value"));
            return Err(error.with_help(format!("call it: {name}(x)")));
        }
        "e" => Some(consts::E),
        "euler_gamma" => Some(consts::EULER_GAMMA),
        _ => constant(name),
    };
    let names = ["pi", "e", "inf", "nan", "euler_gamma", "newaxis"];
    value
        .map(|value| Term::Number(Scalar::Float(value)))
        .ok_or_else(|| unknown("constant", name, names))
}

/// The argument of a cast that names its dtype. A name there is no variable.
pub(super) fn dtype_argument(kind: &ExprKind) -> Option<ExprId> {
    let ExprKind::Call(call) = kind else { return None };
    Function::named(&call.name.text).filter(|function| function.group == Group::Cast)?;
    let by_keyword = call.keywords.iter().find(|(keyword, _)| keyword.text == "dtype");
    call.arguments.get(1).or(by_keyword.map(|(_, value)| value)).copied()
}

pub(super) fn dtype(kind: &ExprKind) -> Result<DType> {
    let (ExprKind::Name(Name { text, .. }) | ExprKind::Text(text)) = kind else {
        return Err(Error::new(ErrorKind::Type, "expected a dtype, such as float32"));
    };
    // Python's own types are dtypes to `astype`, but calling one is no cast of an array.
    match text.as_str() {
        "int" => Ok(DType::Int64),
        "float" => Ok(DType::Float64),
        "complex" => Ok(DType::Complex128),
        name => dtype_named(name).ok_or_else(|| unknown("dtype", name, dtype_names())),
    }
}

pub(in crate::ir) fn dtype_named(name: &str) -> Option<DType> {
    DType::from_name(match name {
        "bool_" => "bool",
        "half" => "float16",
        "single" => "float32",
        "double" => "float64",
        "csingle" => "complex64",
        "cdouble" => "complex128",
        "intp" | "int_" => "int64",
        _ => name,
    })
}

fn dtype_names<'a>() -> impl Iterator<Item = &'a str> {
    DType::ALL.iter().map(|dtype| dtype.name())
}

/// Refuses a name, and offers the nearest of the `known` ones if it is near enough.
fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    if ONLY_IN_NUMPY.split(' ').any(|it| it == name) {
        return Error::new(ErrorKind::Name, format!("'{name}' is not supported"))
            .with_help("compute that part with NumPy, and pass it in as a variable");
    }
    let nearest = match name {
        "int" => Some("int64"),
        "float" => Some("float64"),
        "ln" => Some("log"),
        "sigmoid" => Some("expit"),
        _ => nearest(name, known),
    };
    misspelled(what, name, nearest)
}

/// Refuses a variable, and offers the nearest of the `known` ones if it is near enough.
pub(super) fn unknown_variable(name: &str, known: &[&str]) -> Error {
    misspelled("variable", name, nearest(name, known.iter().copied()))
}

/// The known name that `name` is most likely a slip for.
fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > 32 {
        return None;
    }
    let lowercase = name.to_lowercase();
    let distance = |known: &str| strsim::osa_distance(&lowercase, &known.to_lowercase());
    let nearest = known.into_iter().min_by_key(|known| distance(known));
    nearest.filter(|known| distance(known) <= name.len() / 3)
}

fn misspelled(what: &str, name: &str, nearest: Option<&str>) -> Error {
    let guess = nearest.map_or(String::new(), |nearest| format!(": did you mean '{nearest}'?"));
    Error::new(ErrorKind::Name, format!("unknown {what} '{}'{guess}", abridged(name)))
}
