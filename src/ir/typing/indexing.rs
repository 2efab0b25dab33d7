//! Indices, axes and options: the values that the host must know before any kernel runs.

use super::{Operand, Typer, type_error};
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result, Span};
use crate::ir::host::{Operation, Weak};
use crate::ir::resolve::{Term, TermId};
use crate::ir::view::{Selection, Subscript};
use crate::ir::{InputType, NodeId, NodeKind, Op, Overflow, View, bits};
use crate::syntax::{Binary, Unary};

/// An index can drop 64 axes, add 64, and hold a `...`.
const MOST_SUBSCRIPTS: usize = 129;

const SECOND_ARGUMENT: &str =
    "the second argument of a reduction is an axis; to combine two arrays, write x + y or x * y";

impl Typer<'_> {
    pub(super) fn index(&mut self, index: TermId) -> Result<View> {
        let items = match self.term(index) {
            Term::Tuple(items) => items,
            _ => std::slice::from_ref(&index),
        };
        if items.len() > MOST_SUBSCRIPTS {
            return Err(Error::new(ErrorKind::Index, "too many indices"));
        }
        if items.iter().filter(|&&item| matches!(self.term(item), Term::Ellipsis)).count() > 1 {
            return Err(Error::new(ErrorKind::Index, "an index can hold only one '...'"));
        }
        items.iter().map(|&item| self.subscript(item)).collect::<Result<_>>().map(View::Index)
    }

    fn subscript(&mut self, item: TermId) -> Result<Subscript> {
        Ok(match *self.term(item) {
            Term::None => Subscript::NewAxis,
            Term::Ellipsis => Subscript::Ellipsis,
            Term::Slice(terms) => {
                let mut bounds = [None; 3];
                for (bound, term) in bounds.iter_mut().zip(terms) {
                    if let Some(term) = self.given(term) {
                        let value = self.host_integer(term, "a slice bound")?;
                        *bound = Some(self.host.integer(value));
                    }
                }
                Subscript::Slice(bounds)
            }
            _ => {
                let value = self.strict_integer(item, "an index");
                let value = value.map_err(|error| self.bad_index(item, &error))?;
                Subscript::At(self.host.integer(value))
            }
        })
    }

    /// NumPy raises an `IndexError` for an index of the wrong type.
    fn bad_index(&self, item: TermId, cause: &Error) -> Error {
        let message = match self.values[item].map(|operand| self.type_of(operand)) {
            Some(InputType::Array(DType::Bool)) => "there is no indexing by masks",
            _ => cause.message(),
        };
        let help = "an index is an integer, a slice, None or '...'; to mask, use where()";
        Error::new(ErrorKind::Index, message).at(self.span(item)).with_help(help)
    }

    pub(super) fn selection(&mut self, axis: Option<TermId>) -> Result<Selection> {
        let Some(axis) = self.given(axis) else { return Ok(Selection::All) };
        let term = self.term(axis);
        let mut integer = |&axis: &TermId| {
            let value =
                self.strict_integer(axis, "an axis").map_err(|error| match self.term(axis) {
                    Term::Input(_) => error.with_help(SECOND_ARGUMENT),
                    _ => error,
                })?;
            Ok(self.host.integer(value))
        };
        match term {
            Term::Tuple(axes) if axes.len() > 64 => {
                Err(Error::new(ErrorKind::Axis, "too many axes"))
            }
            Term::Tuple(axes) => {
                axes.iter().map(integer).collect::<Result<_>>().map(Selection::Several)
            }
            _ => integer(&axis).map(Selection::One),
        }
    }

    /// An integer, where a bool will not do.
    fn strict_integer(&mut self, term: TermId, what: &str) -> Result<Weak> {
        let value = self.host_integer(term, what)?;
        if self.host.kind(value) == InputType::Bool {
            return Err(
                type_error(format!("{what} must be an integer, not a bool")).at(self.span(term))
            );
        }
        Ok(value)
    }

    /// An integer or a bool, weak or computed from 0-d inputs.
    pub(super) fn host_integer(&mut self, term: TermId, what: &str) -> Result<Weak> {
        let span = self.span(term);
        let refuse =
            |found: &str| type_error(format!("{what} must be an integer, not {found}")).at(span);
        let Some(operand) = self.values[term] else {
            return Err(refuse(if self.items(term).is_some() { "a sequence" } else { "this" }));
        };
        if self.common(&[operand]).is_float() {
            return Err(refuse("a float").with_help("'//' divides integers to an integer"));
        }
        if self.common(&[operand]).is_complex() {
            return Err(refuse("a complex number"));
        }
        match operand {
            Operand::Weak(value) => Ok(value),
            Operand::Array(node) => self.move_to_host(node, span)?.ok_or_else(|| {
                type_error(format!("{what} must be known before any array is read"))
                    .at(span)
                    .with_help("compute it from literals and scalar variables, with + - * // and %")
            }),
        }
    }

    /// Repeats integer arithmetic on the host, so that `x[-n:]` works for a 0-d `n`.
    fn move_to_host(&mut self, root: NodeId, span: Span) -> Result<Option<Weak>> {
        let mut pending = vec![root];
        while let Some(&node) = pending.last() {
            let (kind, dtype) = (self.graph.kind(node), self.graph.dtype(node));
            let moved: Result<Vec<Weak>, NodeId> =
                kind.operands().iter().map(|id| self.on_host.get(id).copied().ok_or(*id)).collect();
            let operands = match moved {
                _ if dtype.is_inexact() => return Ok(None),
                Ok(operands) => operands,
                Err(operand) => {
                    pending.push(operand);
                    continue;
                }
            };
            let host = &mut self.host;
            let mut wrapped = |operation| {
                let exact = host.compute(operation, span)?;
                host.compute(Operation::Wrap(exact, dtype), span)
            };
            let value = match (kind, &operands[..]) {
                (&NodeKind::Input(input), _) => host.compute(Operation::Load(input), span)?,
                (&NodeKind::Constant(bits), _) => host.literal(bits::decode(bits, dtype)),
                _ if !dtype.is_integer() => return Ok(None),
                (NodeKind::Scalars { first, shape }, _) if shape.is_empty() => {
                    let source = host.source_of(*first, dtype);
                    host.compute(Operation::Wrap(source, dtype), span)?
                }
                (NodeKind::Cast(_, Overflow::Wrap), &[x]) => {
                    host.compute(Operation::Wrap(x, dtype), span)?
                }
                (NodeKind::Apply(Op::Negative, _), &[x]) => {
                    wrapped(Operation::Unary(Unary::Negative, x))?
                }
                (&NodeKind::Apply(op, _), &[x, y]) => match host_operator(op) {
                    Some(operator) => wrapped(Operation::Binary(operator, x, y))?,
                    None => return Ok(None),
                },
                _ => return Ok(None),
            };
            self.on_host.insert(node, value);
            pending.pop();
        }
        Ok(Some(self.on_host[&root]))
    }
}

fn host_operator(op: Op) -> Option<Binary> {
    Some(match op {
        Op::Add => Binary::Add,
        Op::Subtract => Binary::Subtract,
        Op::Multiply => Binary::Multiply,
        Op::FloorDivide => Binary::FloorDivide,
        Op::Remainder => Binary::Remainder,
        _ => return None,
    })
}
