//! A program whose names are settled: a flat array of terms, with no dtypes yet.

use std::sync::Arc;

use smallvec::SmallVec;

use super::names::unknown_variable;
use crate::dtype::DType;
use crate::error::{Error, Result, Span};
use crate::ir::{Callback, Function};
use crate::limits::Limits;
use crate::syntax::{Binary, Unary};
use crate::value::Scalar;

/// The position of a term in [`Program::terms`].
pub(in crate::ir) type TermId = usize;

/// The argument for each parameter of a function, if one was given.
pub(in crate::ir) type Arguments = SmallVec<[Option<TermId>; 4]>;

#[derive(Debug, Default)]
pub(in crate::ir) struct Program {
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
    pub fn add(&mut self, term: Term, span: Span) -> TermId {
        self.terms.push((term, span));
        self.terms.len() - 1
    }

    /// Accounts for work that the text did not spell out, which could grow exponentially.
    pub fn charge(&mut self, terms: usize, limits: &Limits) -> Result<()> {
        // A node comes from a few terms: its own, and those of its literals and options.
        self.generated += terms;
        match self.generated > limits.nodes.saturating_mul(4) {
            true => Err(Error::past_limit(limits.nodes, "nodes")),
            false => Ok(()),
        }
    }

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
pub(in crate::ir) enum Term {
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

    /// A copy with `new` children.
    pub fn renumbered(&self, new: impl Fn(TermId) -> TermId) -> Term {
        let mut term = self.clone();
        let children: Vec<&mut TermId> = match &mut term {
            Term::Unary(_, x) | Term::Transpose(x) | Term::Seed(x) => vec![x],
            Term::Binary(_, x, y) | Term::Index(x, y) | Term::Derivative(x, y) => vec![x, y],
            Term::Conditional(items) => items.iter_mut().collect(),
            Term::Tuple(items) | Term::List(items) | Term::Callback(_, items) => {
                items.iter_mut().collect()
            }
            Term::Slice(items) => items.iter_mut().flatten().collect(),
            Term::Call(_, items) => items.iter_mut().flatten().collect(),
            _ => Vec::new(),
        };
        children.into_iter().for_each(|child| *child = new(*child));
        term
    }
}
