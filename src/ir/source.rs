//! A parsed expression, and the way from it to a graph.

use std::fmt;

use super::Definitions;
use super::Graph;
use super::resolve::{Program, resolve};
use super::typing::Typer;
use crate::choice::{Casting, Dialect};
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result};
use crate::float_mode::DefaultFloatMode;
use crate::limits::Limits;
use crate::syntax;
use crate::value::{Scalar, Value};

/// All that typing may know about an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum InputType {
    Array(DType),
    Bool,
    Int,
    Float,
    Complex,
}

impl InputType {
    #[inline]
    pub fn of(value: &Value<'_>) -> InputType {
        match value {
            Value::Array(array) => InputType::Array(array.dtype()),
            Value::Scalar(scalar) => InputType::of_scalar(scalar),
        }
    }

    #[inline]
    pub(super) fn of_scalar(scalar: &Scalar) -> InputType {
        match scalar {
            Scalar::Bool(_) => InputType::Bool,
            Scalar::Int(_) | Scalar::BigInt(_) => InputType::Int,
            Scalar::Float(_) => InputType::Float,
            Scalar::Complex(_) => InputType::Complex,
        }
    }
}

impl fmt::Display for InputType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            InputType::Array(dtype) => dtype.name(),
            InputType::Bool => "a weak bool",
            InputType::Int => "a weak integer",
            InputType::Float => "a weak float",
            InputType::Complex => "a weak complex number",
        })
    }
}

/// What a graph is typed for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Signature<'a> {
    /// One for each variable.
    pub inputs: &'a [Value<'a>],
    /// The dtype that each result is converted to, or empty to leave them as they are.
    pub outputs: &'a [DType],
    pub casting: Casting,
}

/// A parsed expression.
#[derive(Debug)]
pub(crate) struct Source {
    program: Program,
    dialect: Dialect,
}

impl Source {
    /// Parses `text`. Of `pi`, `inf` and `nan`, those in `bound` are variables.
    pub fn parse(
        text: &str,
        bound: &[&str],
        definitions: &Definitions,
        limits: &Limits,
        dialect: Dialect,
    ) -> Result<Source> {
        let program = resolve(&syntax::parse(text, limits)?, bound, definitions, limits)?;
        Ok(Source { program, dialect })
    }

    /// The variables, in order of first use.
    pub fn inputs(&self) -> &[String] {
        &self.program.inputs
    }

    /// The constants in use that a caller could bind instead.
    pub fn constants(&self) -> &[String] {
        &self.program.constants
    }

    /// For each result, the variable that the last statement writes it as, if it is one.
    pub fn result_names(&self) -> &[Option<String>] {
        &self.program.result_names
    }

    /// The error for the input `name`, if only the variables in `known` have values.
    pub fn undefined(&self, name: &str, known: &[&str]) -> Error {
        self.program.undefined(name, known)
    }

    /// Whether the last statement gives a tuple, even of one result.
    pub fn returns_tuple(&self) -> bool {
        self.program.returns_tuple
    }

    /// The value of an expression with no inputs that is a weak scalar, such as `2**70 - 1`.
    pub fn weak_value(&self, limits: &Limits) -> Result<Option<Scalar>> {
        if !self.inputs().is_empty() || self.returns_tuple() {
            return Ok(None);
        }
        let _mode = DefaultFloatMode::enter();
        Ok(Typer::run(&self.program, &[], self.dialect, limits)?.weak_result())
    }

    /// Types the expression. [`Graph::scalars`] accepts the signature's own inputs.
    pub fn graph(&self, signature: Signature<'_>, limits: &Limits) -> Result<Graph> {
        let Signature { inputs, outputs, casting } = signature;
        let (given, results) = (outputs.len(), self.program.results.len());
        if given != 0 && given != results {
            let plural = if results == 1 { "" } else { "s" };
            let message = format!("got {given}, but the expression takes {results} output{plural}");
            return Err(Error::new(ErrorKind::Value, message)
                .with_help("give one output for each result, as in out=(a, b)"));
        }
        Typer::run(&self.program, inputs, self.dialect, limits)?.finish(outputs, casting)
    }
}
