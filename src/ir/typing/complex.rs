//! The functions that make complex numbers and take them apart.

use super::{Operand, Typer, type_error};
use crate::dtype::DType;
use crate::error::Result;
use crate::ir::host::{Operation, Weak};
use crate::ir::resolve::TermId;
use crate::ir::{Component, Function, InputType, NodeId, promote};
use crate::syntax::Comparison;
use crate::value::Scalar;

impl Typer<'_> {
    /// `complex(real, imag)`, which stays weak if both are, as Python's does.
    pub(super) fn complex(&mut self, real: TermId, imaginary: Option<TermId>) -> Result<Operand> {
        let real = self.operand(real)?;
        let imaginary = match imaginary {
            Some(imaginary) => self.operand(imaginary)?,
            None if self.common(&[real]).is_complex() => return Ok(real),
            None => Operand::Weak(self.host.literal(Scalar::Int(0))),
        };
        if self.common(&[real, imaginary]).is_complex() {
            let error = type_error("the parts of a complex number must be real");
            return Err(error.with_help("to combine complex numbers, write x + 1j*y"));
        }
        if let (Operand::Weak(real), Operand::Weak(imaginary)) = (real, imaginary) {
            return self.compute(Operation::Complex(real, imaginary)).map(Operand::Weak);
        }
        let types = [self.type_of(real), self.type_of(imaginary), InputType::Complex];
        let dtype = promote::common(&types).real();
        let parts = [self.convert(real, dtype)?, self.convert(imaginary, dtype)?];
        Ok(Operand::Array(self.graph.broadcast_pair(parts)))
    }

    pub(super) fn conjugate(&mut self, z: NodeId) -> NodeId {
        match self.graph.dtype(z) {
            DType::Bool => self.graph.convert(z, DType::Int8),
            dtype if dtype.is_complex() => self.graph.conjugate(z),
            _ => z,
        }
    }

    pub(super) fn angle(&mut self, z: TermId, in_degrees: Option<TermId>) -> Result<NodeId> {
        let z = self.array(z)?;
        let x = Operand::Array(self.graph.part(z, Component::Real));
        let y = match self.graph.dtype(z).is_complex() {
            true => Operand::Array(self.graph.part(z, Component::Imaginary)),
            false => Operand::Weak(self.host.literal(Scalar::Int(0))),
        };
        let angle = self.elementwise(Function::known("arctan2").rule, "angle", &[y, x])?;
        let Some(in_degrees) = in_degrees else { return Ok(angle) };
        let in_degrees = self.host_integer(in_degrees, "deg")?;
        if self.host.test(in_degrees, Comparison::Equal, Scalar::Int(0)) {
            return Ok(angle);
        }
        self.elementwise(Function::known("degrees").rule, "angle", &[Operand::Array(angle)])
    }

    /// A weak value of any kind, as a complex `dtype`.
    pub(super) fn weak_pair(&mut self, value: Weak, dtype: DType) -> Result<NodeId> {
        let mut part = |component| {
            let part = self.weak_part(value, component)?;
            self.convert(Operand::Weak(part), dtype.real())
        };
        let parts = [part(Component::Real)?, part(Component::Imaginary)?];
        Ok(self.graph.pair(parts))
    }

    /// `value.real` or `value.imag`, as Python has them.
    pub(super) fn weak_part(&mut self, value: Weak, component: Component) -> Result<Weak> {
        match (self.host.kind(value), component) {
            (InputType::Complex, _) | (InputType::Bool, Component::Real) => {
                self.compute(Operation::Part(value, component))
            }
            (_, Component::Real) => Ok(value),
            (InputType::Float, _) => Ok(self.host.literal(Scalar::Float(0.0))),
            _ => Ok(self.host.literal(Scalar::Int(0))),
        }
    }
}
