//! Settles what each name means, before any dtype is known.
//!
//! Statements end here: a local name becomes the term that was assigned to it.

mod call;
mod names;
mod program;

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::names::dtype_named;
use self::names::{attribute, constant, dtype, dtype_argument, numpy_constant};
pub(super) use self::program::{Program, Term, TermId};
use super::Definitions;
use crate::error::{Error, ErrorKind, Result, Span};
use crate::limits::Limits;
use crate::syntax::{ExprId, ExprKind, Target, Tree, Unary};
use crate::value::Scalar;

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
        let is_unbound = || !self.bound.contains(&name);
        if let Some(value) = self.definitions.constant_named(name).filter(|_| is_unbound()) {
            return Ok(Term::Number(value.clone()));
        }
        if let Some(value) = constant(name).filter(|_| is_unbound()) {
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
}
