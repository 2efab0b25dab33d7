//! Matches the arguments of a call to the parameters of its function.

use smallvec::smallvec;

use super::Resolver;
use super::names::{MODULES, callee, dtype_named};
use super::program::{Arguments, Term, TermId};
use crate::error::{Error, ErrorKind, Result, Span, abridged};
use crate::ir::Function;
use crate::ir::definitions::Defined;
use crate::ir::functions::{EXPONENT, MANTISSA, Rule};
use crate::syntax::{Call, Name};

impl Resolver<'_> {
    pub(super) fn call(&mut self, call: &Call, span: Span) -> Result<Term> {
        let name = call.name.text.as_str();
        if let Some(dtype) = dtype_named(name).filter(|_| !call.is_method) {
            let ([x], []) = (&call.arguments[..], &call.keywords[..]) else {
                let error = Error::new(ErrorKind::Type, format!("{name}() takes one argument"));
                return Err(
                    error.with_help(format!("for options, write cast(x, {dtype}, overflow=...)"))
                );
            };
            let arguments = [self.resolved[*x], self.add(Term::DType(dtype), call.name.span)];
            return Ok(Term::Call(
                Function::known("cast"),
                smallvec![Some(arguments[0]), Some(arguments[1]), None],
            ));
        }

        let function = callee(call, self.definitions).map_err(|error| match self.module(call) {
            Some(module) => {
                Error::new(ErrorKind::Name, format!("'{module}.' cannot precede a function"))
                    .with_help(format!("drop it: {}(...)", abridged(name)))
                    .at(span)
            }
            None => error.at(call.name.span),
        })?;
        if matches!(name, "min" | "max") && !call.is_method && call.arguments.len() > 1 {
            let message =
                format!("{name}() reduces one array, so its second argument would be an axis");
            let help = format!(
                "write {name}imum(x, y) to compare elements, or {name}(x, axis=...) to reduce"
            );
            return Err(Error::new(ErrorKind::Type, message).with_help(help));
        }
        if name == "where" && call.arguments.len() + call.keywords.len() == 1 {
            return Err(Error::new(ErrorKind::Type, "there is no where() of one argument")
                .with_help("write where(condition, x, y), or find the indices with NumPy"));
        }
        let arguments = self.bind(function, call).map_err(|error| {
            let Function { name, parameters, summary, .. } = function;
            let asks_dtype = call.keywords.iter().any(|(keyword, _)| keyword.text == "dtype");
            error.with_help(match asks_dtype && !parameters.contains("dtype") {
                true => format!("convert instead: {name}(float32(x)), or float32({name}(x))"),
                false => format!("{name}({parameters}): {summary}"),
            })
        })?;
        Ok(match function.rule {
            Rule::Frexp => {
                let halves = [&MANTISSA, &EXPONENT].map(|half| Term::Call(half, arguments.clone()));
                Term::Tuple(halves.map(|half| self.add(half, span)).to_vec())
            }
            Rule::Grad if let [Some(y), Some(x)] = arguments[..] => {
                if !self.is_variable(x) {
                    let error = Error::new(
                        ErrorKind::Type,
                        "the second argument of grad() must be a variable",
                    );
                    return Err(error.with_help("name it first: u = 2*x; grad(sin(u), u)"));
                }
                self.program.derivative(y, x, span, self.limits)?
            }
            _ => Term::Call(function, arguments),
        })
    }

    /// The module that a method seems to be called on, as in `math.sin(x)`.
    fn module(&self, call: &Call) -> Option<&str> {
        let receiver = call.arguments.first().filter(|_| call.is_method)?;
        let &Term::Input(input) = self.term(self.resolved[*receiver]) else { return None };
        Some(self.program.inputs[input].as_str()).filter(|name| MODULES.contains(name))
    }

    fn is_variable(&self, term: TermId) -> bool {
        matches!(self.term(term), Term::Input(_)) || self.named.contains(&term)
    }

    pub(super) fn call_defined(
        &mut self,
        function: &Defined,
        call: &Call,
        span: Span,
    ) -> Result<TermId> {
        let (arity, names) = match function {
            Defined::Template(template) => (template.parameters.len(), &template.parameters[..]),
            Defined::Callback(callback) => (callback.arity, &[][..]),
        };
        let by_keyword = names.iter().skip(call.arguments.len()).map_while(|name| {
            call.keywords.iter().find(|(keyword, _)| keyword.text == *name).map(|(_, value)| value)
        });
        let arguments: Vec<TermId> =
            call.arguments.iter().chain(by_keyword).map(|&id| self.resolved[id]).collect();
        if arguments.len() != arity || call.arguments.len() + call.keywords.len() != arity {
            let wanted = match names {
                [] => format!("{arity} argument{}", if arity == 1 { "" } else { "s" }),
                _ => format!("the arguments ({})", names.join(", ")),
            };
            return Err(Error::new(
                ErrorKind::Type,
                format!("{}() takes {wanted}", call.name.text),
            ));
        }
        match function {
            Defined::Template(template) => {
                self.program.inline(template, &arguments, span, self.limits)
            }
            Defined::Callback(callback) => {
                Ok(self.add(Term::Callback(callback.clone(), arguments), span))
            }
        }
    }

    fn bind(&self, function: &Function, call: &Call) -> Result<Arguments> {
        let refuse = |problem: String| {
            Error::new(ErrorKind::Type, format!("{}() {problem}", call.name.text))
        };
        let (given, most) = (call.arguments.len(), function.positional());
        if given > most {
            return Err(refuse(format!(
                "got {given} arguments without a keyword, but takes at most {most}"
            )));
        }
        let mut arguments: Arguments =
            call.arguments.iter().map(|&id| Some(self.resolved[id])).collect();
        arguments.resize(function.parameter_names().count(), None);
        for (Name { text, span, .. }, value) in &call.keywords {
            let keyword = match text.as_str() {
                "a_min" => "min",
                "a_max" => "max",
                "correction" => "ddof",
                keyword => keyword,
            };
            let Some(index) = function.parameter_names().position(|name| name == keyword) else {
                return Err(refuse(format!("has no keyword '{}'", abridged(text))).at(*span));
            };
            if arguments[index].replace(self.resolved[*value]).is_some() {
                return Err(refuse(format!("got '{keyword}' twice")).at(*span));
            }
        }
        let mut required = function.parameter_names().zip(&arguments).take(function.arity());
        match required.find(|(_, argument)| argument.is_none()) {
            Some((name, _)) => Err(refuse(format!("is missing its argument '{name}'"))),
            None => Ok(arguments),
        }
    }
}
