//! The terms that no function of NumPy's stands behind: derivatives and callbacks.

use std::sync::Arc;

use super::{Operand, Typer, type_error};
use crate::dtype::DType;
use crate::error::Result;
use crate::ir::resolve::TermId;
use crate::ir::{Callback, InputType, NodeId, Op};
use crate::value::Scalar;

impl Typer<'_> {
    /// The derivative of `x` by itself.
    pub(super) fn seed(&mut self, x: TermId) -> Result<Operand> {
        let x = self.operand(x)?;
        match self.type_of(x) {
            InputType::Array(dtype) if dtype.is_float() => {
                Ok(Operand::Array(self.graph.constant(1.0, dtype)))
            }
            InputType::Float => Ok(Operand::Weak(self.host.literal(Scalar::Float(1.0)))),
            other => Err(type_error(format!("grad() needs a real float variable, not {other}"))
                .with_help("convert it first: u = float64(x); grad(sin(u), u)")),
        }
    }

    /// `tangent`, with the dtype and the shape of `y`.
    pub(super) fn derivative(&mut self, tangent: TermId, y: TermId) -> Result<NodeId> {
        let (tangent, y) = (self.operand(tangent)?, self.array(y)?);
        let dtype = self.graph.dtype(y);
        if !dtype.is_float() {
            return Err(type_error(format!("grad() needs a real float result, not {dtype}")));
        }
        // The unselected branch lends its shape, and is never computed.
        let operands = [self.graph.constant(1.0, DType::Bool), self.convert(tangent, dtype)?, y];
        Ok(self.graph.apply(Op::Where, &operands))
    }

    pub(super) fn callback(
        &mut self,
        callback: &Arc<Callback>,
        terms: &[TermId],
    ) -> Result<NodeId> {
        let operands: Vec<_> =
            terms.iter().map(|&term| self.operand(term)).collect::<Result<_>>()?;
        if self.common(&operands).is_complex() {
            return Err(type_error(format!("{}() takes no complex numbers", callback.name)));
        }
        let operands = self.convert_all(&operands, DType::Float64)?;
        self.callbacks.insert(callback.address(), callback.clone());
        Ok(self.graph.apply(Op::Callback(callback.address()), &operands))
    }
}
