//! Settles what each name means, before any dtype is known.
//!
//! Statements end here: a local name becomes the term that was assigned to it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::definitions::Defined;
use super::functions::{EXPONENT, MANTISSA, Rule};
use super::names::{
    MODULES, attribute, callee, constant, dtype, dtype_argument, dtype_named, numpy_constant,
    unknown_variable,
};
use super::{Callback, Definitions, Function};
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result, Span};
use crate::options::Limits;
use crate::syntax::{Binary, Call, ExprId, ExprKind, Name, Target, Tree, Unary};
use crate::value::Scalar;

/// The position of a term in [`Program::terms`].
pub(super) type TermId = usize;

/// The argument for each parameter of a function, if one was given.
pub(super) type Arguments = SmallVec<[Option<TermId>; 4]>;

#[derive(Debug, Default)]
pub(super) struct Program {
    /// Each comes after its children.
    pub terms: Vec<(Term, Span)>,
    pub results: Vec<TermId>,
    /// The variable that each result is written as, if it is one.
    pub result_names: Vec<Option<String>>,
    pub returns_tuple: bool,
    pub inputs: Vec<String>,
    pub constants: Vec<String>,
    /// How much inlining and differentiation have added to the text.
    pub generated: usize,
}

impl Program {
    /// The error for the input `name`, if only the variables in `known` have values.
    pub fn undefined(&self, name: &str, known: &[&str]) -> Error {
        let error = unknown_variable(name, known);
        let is_use =
            |term: &Term| matches!(term, &Term::Input(input) if self.inputs[input] == name);
        match self.terms.iter().find(|(term, _)| is_use(term)) {
            Some(&(_, span)) => error.at(span),
            None => error,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Term {
    Number(Scalar),
    Input(usize),
    DType(DType),
    Text(String),
    None,
    Ellipsis,
    Unary(Unary, TermId),
    Binary(Binary, TermId, TermId),
    Conditional([TermId; 3]),
    Tuple(Vec<TermId>),
    List(Vec<TermId>),
    Slice([Option<TermId>; 3]),
    Index(TermId, TermId),
    Transpose(TermId),
    Call(&'static Function, Arguments),
    Callback(Arc<Callback>, Vec<TermId>),
    /// The derivative of a variable by itself.
    Seed(TermId),
    /// A derivative, and the value that it is the derivative of.
    Derivative(TermId, TermId),
}

impl Term {
    pub fn children(&self) -> Vec<TermId> {
        match self {
            Term::Unary(_, x) | Term::Transpose(x) | Term::Seed(x) => vec![*x],
            Term::Binary(_, x, y) | Term::Index(x, y) | Term::Derivative(x, y) => vec![*x, *y],
            Term::Conditional(items) => items.to_vec(),
            Term::Tuple(items) | Term::List(items) | Term::Callback(_, items) => items.clone(),
            Term::Slice(items) => items.iter().flatten().copied().collect(),
            Term::Call(_, items) => items.iter().flatten().copied().collect(),
            _ => Vec::new(),
        }
    }
}

pub(super) fn resolve(
    tree: &Tree,
    bound: &[&str],
    definitions: &Definitions,
    limits: &Limits,
) -> Result<Program> {
    let mut resolver = Resolver {
        bound,
        definitions,
        limits,
        program: Program::default(),
        resolved: Vec::with_capacity(tree.nodes.len()),
        locals: FxHashMap::default(),
        named: FxHashSet::default(),
        inputs: FxHashMap::default(),
    };
    let dtypes: FxHashSet<ExprId> =
        tree.nodes.iter().filter_map(|node| dtype_argument(&node.kind)).collect();
    for statement in &tree.statements {
        for id in resolver.resolved.len()..=statement.value {
            let (kind, span) = (&tree.nodes[id].kind, tree.nodes[id].span);
            let term = if dtypes.contains(&id) {
                dtype(kind).map(|dtype| resolver.add(Term::DType(dtype), span))
            } else {
                resolver.expression(kind, span)
            };
            resolver.resolved.push(term.map_err(|error| error.at(span))?);
        }
        for target in &statement.targets {
            resolver.assign(target, resolver.resolved[statement.value])?;
        }
    }

    let result = *resolver.resolved.last().expect("there is a statement");
    let mut program = resolver.program;
    (program.results, program.returns_tuple) = match &program.terms[result] {
        (Term::Tuple(items), span) if items.is_empty() => {
            return Err(Error::new(ErrorKind::Syntax, "an empty tuple gives no result").at(*span));
        }
        (Term::Tuple(items), span) if items.len() > limits.nodes => {
            return Err(Error::past_limit(limits.nodes, "nodes").at(*span));
        }
        (Term::Tuple(items), _) => (items.clone(), true),
        _ => (vec![result], false),
    };
    let name = |&id: &ExprId| match &tree.nodes[id].kind {
        ExprKind::Name(name) => Some(name.text.clone()),
        _ => None,
    };
    let last = resolver.resolved.len() - 1;
    program.result_names = match &tree.nodes[last].kind {
        ExprKind::Tuple(items) => items.iter().map(name).collect(),
        _ if program.returns_tuple => vec![None; program.results.len()],
        _ => vec![name(&last)],
    };
    Ok(program)
}

struct Resolver<'a> {
    bound: &'a [&'a str],
    definitions: &'a Definitions,
    limits: &'a Limits,
    program: Program,
    /// The term of each expression so far.
    resolved: Vec<TermId>,
    locals: FxHashMap<&'a str, TermId>,
    /// The terms that a local has been used for.
    named: FxHashSet<TermId>,
    inputs: FxHashMap<&'a str, usize>,
}

impl<'a> Resolver<'a> {
    fn add(&mut self, term: Term, span: Span) -> TermId {
        self.program.add(term, span)
    }

    fn term(&self, id: TermId) -> &Term {
        &self.program.terms[id].0
    }

    fn expression(&mut self, kind: &'a ExprKind, span: Span) -> Result<TermId> {
        let of = |id: ExprId| self.resolved[id];
        let term = match kind {
            ExprKind::Number(value) => Term::Number(value.clone()),
            ExprKind::Text(text) => Term::Text(text.clone()),
            ExprKind::None => Term::None,
            ExprKind::Ellipsis => Term::Ellipsis,
            ExprKind::Name(name) if name.qualified => numpy_constant(&name.text)?,
            ExprKind::Name(name) => match self.locals.get(name.text.as_str()) {
                Some(&term) => {
                    self.named.insert(term);
                    return Ok(term);
                }
                None => self.free_name(&name.text)?,
            },
            &ExprKind::Unary(operator, x) => Term::Unary(operator, of(x)),
            &ExprKind::Binary(operator, x, y) => Term::Binary(operator, of(x), of(y)),
            ExprKind::Conditional(items) => Term::Conditional(items.map(of)),
            ExprKind::Tuple(items) => Term::Tuple(items.iter().copied().map(of).collect()),
            ExprKind::List(items) => Term::List(items.iter().copied().map(of).collect()),
            ExprKind::Slice(bounds) => Term::Slice(bounds.map(|bound| bound.map(of))),
            &ExprKind::Index(base, index) => match self.term(of(base)) {
                Term::Tuple(items) => return self.tuple_item(items, of(index)),
                _ => Term::Index(of(base), of(index)),
            },
            ExprKind::Attribute(base, name) => attribute(of(*base), name)?,
            ExprKind::Call(call)
                if let Some(function) = self.definitions.function_named(&call.name.text)
                    && !call.is_method
                    && !call.name.qualified =>
            {
                return self.call_defined(function, call, span);
            }
            ExprKind::Call(call) => self.call(call, span)?,
        };
        Ok(self.add(term, span))
    }

    /// A name that no statement has assigned to.
    fn free_name(&mut self, name: &'a str) -> Result<Term> {
        if let Some(value) =
            self.definitions.constant_named(name).filter(|_| !self.bound.contains(&name))
        {
            return Ok(Term::Number(value.clone()));
        }
        if let Some(value) = constant(name).filter(|_| !self.bound.contains(&name)) {
            if !self.program.constants.iter().any(|known| known == name) {
                self.program.constants.push(name.to_owned());
            }
            return Ok(Term::Number(Scalar::Float(value)));
        }
        let index = *self.inputs.entry(name).or_insert_with(|| {
            self.program.inputs.push(name.to_owned());
            self.program.inputs.len() - 1
        });
        if index >= self.limits.inputs {
            return Err(Error::past_limit(self.limits.inputs, "inputs"));
        }
        Ok(Term::Input(index))
    }

    fn assign(&mut self, target: &'a Target, value: TermId) -> Result<()> {
        match (target, &self.program.terms[value].0) {
            (Target::Name(name), _) => self.locals.extend([(name.as_str(), value)]),
            (Target::Unpack(names, span), Term::Tuple(items) | Term::List(items)) => {
                if names.len() != items.len() {
                    let message =
                        format!("cannot unpack {} values into {} names", items.len(), names.len());
                    return Err(Error::new(ErrorKind::Value, message).at(*span));
                }
                self.locals.extend(names.iter().map(String::as_str).zip(items.iter().copied()));
            }
            (Target::Unpack(_, span), _) => {
                let error = Error::new(ErrorKind::Type, "only a tuple can be unpacked").at(*span);
                return Err(error.with_help("index an array instead: a, b = x[0], x[1]"));
            }
        }
        Ok(())
    }

    fn tuple_item(&self, items: &[TermId], index: TermId) -> Result<TermId> {
        let (sign, literal) = match *self.term(index) {
            Term::Unary(Unary::Negative, literal) => (-1, literal),
            _ => (1, index),
        };
        let &Term::Number(Scalar::Int(index)) = self.term(literal) else {
            return Err(Error::new(
                ErrorKind::Type,
                "the index of a tuple must be an integer literal",
            ));
        };
        let (index, length) = (sign * index, items.len() as i64);
        if !(-length..length).contains(&index) {
            let message = format!("index {index} is out of range for a tuple of {length}");
            return Err(Error::new(ErrorKind::Index, message));
        }
        Ok(items[index.rem_euclid(length) as usize])
    }

    fn call(&mut self, call: &Call, span: Span) -> Result<Term> {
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
                known("cast"),
                smallvec![Some(arguments[0]), Some(arguments[1]), None],
            ));
        }

        let function = callee(call, self.definitions).map_err(|error| match self.module(call) {
            Some(module) => {
                Error::new(ErrorKind::Name, format!("'{module}.' cannot precede a function"))
                    .with_help(format!("drop it: {name}(...)"))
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

    fn call_defined(&mut self, function: &Defined, call: &Call, span: Span) -> Result<TermId> {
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
                return Err(refuse(format!("has no keyword '{text}'")).at(*span));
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

/// The row for a name that is known to be in the table.
pub(super) fn known(name: &str) -> &'static Function {
    Function::named(name).expect("the function is in the table")
}
