//! List literals, as small arrays.

use super::{Operand, Typer, type_error};
use crate::array::{Shape, format_shape};
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::host::Weak;
use crate::ir::resolve::{Term, TermId};
use crate::ir::shape::check_dimensions;
use crate::ir::{Component, InputType, NodeId, NodeKind, promote};

impl<'a> Typer<'a> {
    /// The array for a list, as `dtype` or else as the dtype that NumPy would pick.
    pub(super) fn list(&mut self, list: TermId, dtype: Option<DType>) -> Result<NodeId> {
        if let Some(&node) = self.lists.get(&(list, dtype)) {
            return Ok(node);
        }
        let (shape, leaves) = self.flatten(list)?;
        let elements: Vec<Weak> =
            leaves.iter().map(|&leaf| self.element(leaf)).collect::<Result<_>>()?;
        let element_dtype = dtype.unwrap_or_else(|| self.list_dtype(&elements));
        let mut export = |component: Option<Component>| {
            let first = self.host.exported();
            for (&element, &leaf) in elements.iter().zip(&leaves) {
                let number = component.map_or(Ok(element), |it| self.weak_part(element, it))?;
                self.host.export_next(number, element_dtype.real(), self.span(leaf))?;
            }
            let kind = NodeKind::Scalars { first, shape: shape.clone() };
            Ok::<_, Error>(self.graph.add(kind, element_dtype.real()))
        };
        let node = if element_dtype.is_complex() {
            let parts = [export(Some(Component::Real))?, export(Some(Component::Imaginary))?];
            self.graph.pair(parts)
        } else {
            export(None)?
        };
        self.lists.insert((list, dtype), node);
        Ok(node)
    }

    pub(super) fn items(&self, term: TermId) -> Option<&'a [TermId]> {
        match self.term(term) {
            Term::List(items) | Term::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// The shape of a list and its innermost items, found one level at a time.
    fn flatten(&mut self, list: TermId) -> Result<(Shape, Vec<TermId>)> {
        let mut shape = Shape::new();
        let mut level = vec![list];
        while let Some(length) = level.first().and_then(|&first| self.items(first)).map(<[_]>::len)
        {
            shape.push(length);
            check_dimensions(shape.len(), self.limits)?;
            // Names can double a list at each statement, so the text does not bound its size.
            self.listed += level.len() * length.saturating_sub(1);
            if self.listed > self.limits.nodes {
                return Err(Error::past_limit(self.limits.nodes, "nodes"));
            }
            let mut next = Vec::with_capacity(level.len() * length);
            for row in level {
                let items = self.items(row).filter(|items| items.len() == length);
                next.extend(items.ok_or_else(|| self.ragged(row, &shape))?);
            }
            level = next;
        }
        match level.iter().find(|&&leaf| self.items(leaf).is_some()) {
            Some(&row) => Err(self.ragged(row, &shape)),
            None => Ok((shape, level)),
        }
    }

    fn ragged(&self, row: TermId, shape: &[usize]) -> Error {
        let message = format!("this item does not fit a list of shape {}", format_shape(shape));
        let help = "the rows of a list must all have one length";
        Error::new(ErrorKind::Value, message).at(self.span(row)).with_help(help)
    }

    fn element(&self, leaf: TermId) -> Result<Weak> {
        self.weak(leaf).ok_or_else(|| {
            type_error("a list holds only literals, weak scalars and arithmetic on them")
                .at(self.span(leaf))
                .with_help("apply functions to the whole list, as in sqrt([2, 3])")
        })
    }

    fn list_dtype(&mut self, elements: &[Weak]) -> DType {
        let holds = |kind| elements.iter().any(|&element| self.host.kind(element) == kind);
        if holds(InputType::Complex) {
            return DType::Complex128;
        }
        if elements.is_empty() || holds(InputType::Float) {
            return DType::Float64;
        }
        let own = |&element: &Weak| InputType::Array(self.own_dtype(Operand::Weak(element)));
        promote::common(&elements.iter().map(own).collect::<Vec<_>>())
    }
}
