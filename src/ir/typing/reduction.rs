//! The reductions of the language, written over the few that the graph has.
//!
//! All the arithmetic keeps the reduced axes and only the last step drops them, so that `mean`
//! and `std` over the same axes share their first sum.

use super::{Typer, type_error};
use crate::dtype::{DType, Kind};
use crate::error::Result;
use crate::ir::functions::Statistic;
use crate::ir::resolve::TermId;
use crate::ir::view::Selection;
use crate::ir::{Axes, Component, NodeId, NodeKind, Op, Reduction, View};
use crate::syntax::Comparison;
use crate::value::Scalar;

impl Typer<'_> {
    /// `options` are `axis`, `keepdims` and, where the function has it, `ddof`.
    pub(super) fn reduction(
        &mut self,
        statistic: Statistic,
        x: TermId,
        options: &[Option<TermId>],
    ) -> Result<NodeId> {
        let x = self.array(x)?;
        let dtype = self.graph.dtype(x);
        let selection = self.selection(options[0])?;
        let needs_elements = matches!(statistic, Statistic::Pick(..));
        let axes = Axes { selection: selection.clone(), needs_elements };
        let as_float = if dtype.is_inexact() { dtype } else { DType::Float64 };

        let kept = match statistic {
            Statistic::Total(reduction) => self.total(reduction, x, &axes),
            Statistic::NanSum => {
                let numbers = self.zero_nans(x);
                self.total(Reduction::Sum, numbers, &axes)
            }
            Statistic::Pick(reduction @ (Reduction::ArgMin | Reduction::ArgMax), _) => {
                if let Selection::Several(_) = selection {
                    return Err(type_error("argmin and argmax take one axis, not a tuple"));
                }
                self.position_of_extreme(reduction, x, &axes)
            }
            Statistic::Pick(on_floats, otherwise) => self.graph.reduce(
                if dtype.is_inexact() { on_floats } else { otherwise },
                x,
                &axes,
                dtype,
            ),
            Statistic::Truth(reduction) => {
                let truth = self.graph.convert(x, DType::Bool);
                self.graph.reduce(reduction, truth, &axes, DType::Bool)
            }
            Statistic::CountNonzero => {
                let truth = self.graph.convert(x, DType::Bool);
                self.total(Reduction::Sum, truth, &axes)
            }
            Statistic::NanMean if dtype.is_inexact() => {
                let mean = self.mean_of_numbers(x, &axes);
                self.graph.convert(mean, dtype)
            }
            Statistic::Mean | Statistic::NanMean => {
                let mean = self.mean(x, &axes);
                self.graph.convert(mean, as_float)
            }
            Statistic::Variance | Statistic::Deviation => {
                let mut spread = self.variance(x, &axes, options[2])?;
                if let Statistic::Deviation = statistic {
                    spread = self.graph.apply(Op::Sqrt, &[spread]);
                }
                self.graph.convert(spread, as_float.real())
            }
        };

        if let Some(keepdims) = options[1] {
            let keepdims = self.host_integer(keepdims, "keepdims")?;
            if self.host.test(keepdims, Comparison::NotEqual, Scalar::Int(0)) {
                return Ok(kept);
            }
        }
        Ok(self.view(kept, View::Drop(selection)))
    }

    fn position_of_extreme(&mut self, reduction: Reduction, x: NodeId, axes: &Axes) -> NodeId {
        let dtype = self.graph.dtype(x);
        let is_of_bytes = matches!(dtype, DType::Int8 | DType::UInt8)
            && matches!(self.graph.kind(x), NodeKind::Input(_));
        if !is_of_bytes || axes.selection != Selection::All {
            return self.graph.reduce(reduction, x, axes, DType::Int64);
        }
        // Positions are wider than bytes. It is faster to find the extreme, and stop at its first.
        let extreme = if reduction == Reduction::ArgMin { Reduction::Min } else { Reduction::Max };
        let extreme = self.graph.reduce(extreme, x, axes, dtype);
        let is_extreme = self.graph.apply(Op::Equal, &[x, extreme]);
        self.graph.reduce(Reduction::ArgMax, is_extreme, axes, DType::Int64)
    }

    fn count(&mut self, x: NodeId, axes: &Axes) -> NodeId {
        let x = self.graph.part(x, Component::Real);
        self.graph.add(NodeKind::Count(x, axes.clone()), DType::Float64)
    }

    fn total(&mut self, reduction: Reduction, x: NodeId, axes: &Axes) -> NodeId {
        let dtype = self.graph.dtype(x);
        match dtype.kind() {
            Kind::Bool | Kind::Signed => self.graph.reduce(reduction, x, axes, DType::Int64),
            Kind::Unsigned => self.graph.reduce(reduction, x, axes, DType::UInt64),
            Kind::Float | Kind::Complex => {
                let total = self.graph.reduce(reduction, x, axes, widest(dtype));
                self.graph.convert(total, dtype)
            }
        }
    }

    /// The sum of `x` over `divisor`, in `float64` or `complex128`.
    fn average(&mut self, x: NodeId, axes: &Axes, divisor: NodeId) -> NodeId {
        let sum = self.graph.reduce(Reduction::Sum, x, axes, widest(self.graph.dtype(x)));
        self.graph.by_parts(sum, |graph, part| graph.apply(Op::Divide, &[part, divisor]))
    }

    fn mean(&mut self, x: NodeId, axes: &Axes) -> NodeId {
        let count = self.count(x, axes);
        self.average(x, axes, count)
    }

    fn mean_of_numbers(&mut self, x: NodeId, axes: &Axes) -> NodeId {
        let is_number = self.graph.apply(Op::Equal, &[x, x]);
        let count = self.total(Reduction::Sum, is_number, axes);
        let (numbers, count) = (self.zero_nans(x), self.graph.convert(count, DType::Float64));
        self.average(numbers, axes, count)
    }

    fn zero_nans(&mut self, x: NodeId) -> NodeId {
        let dtype = self.graph.dtype(x);
        if !dtype.is_inexact() {
            return x;
        }
        let operands = [self.graph.apply(Op::Equal, &[x, x]), x, self.graph.constant(0.0, dtype)];
        self.graph.apply(Op::Where, &operands)
    }

    /// Takes two passes, since the mean of squares less the squared mean cancels.
    fn variance(&mut self, x: NodeId, axes: &Axes, ddof: Option<TermId>) -> Result<NodeId> {
        let operands = [self.graph.convert(x, widest(self.graph.dtype(x))), self.mean(x, axes)];
        let deviation = self.graph.apply(Op::Subtract, &operands);
        let squared = self.graph.squared_magnitude(deviation);
        let mut freedom = self.count(x, axes);
        if let Some(ddof) = ddof {
            let ddof = self.operand(ddof)?;
            let ddof = self.convert(ddof, DType::Float64)?;
            let ddof = self.view(ddof, View::Drop(Selection::All));
            let operands = [
                self.graph.apply(Op::Subtract, &[freedom, ddof]),
                self.graph.constant(0.0, DType::Float64),
            ];
            freedom = self.graph.apply(Op::Maximum, &operands);
        }
        Ok(self.average(squared, axes, freedom))
    }
}

/// The dtype that a mean of a `dtype` is taken in.
fn widest(dtype: DType) -> DType {
    if dtype.is_complex() { DType::Complex128 } else { DType::Float64 }
}
