//! Comparisons, which are exact between integers of any types and sizes.

use std::cmp::Ordering;

use super::{Operand, Typer};
use crate::dtype::{DType, Kind};
use crate::error::Result;
use crate::ir::host::{Operation, Weak};
use crate::ir::{InputType, NodeId, Op, weak};
use crate::syntax::{Binary, Comparison};

impl Typer<'_> {
    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        x: Operand,
        y: Operand,
    ) -> Result<NodeId> {
        let common = self.common(&[x, y]);
        match (x, y, self.type_of(x), self.type_of(y)) {
            (Operand::Weak(x), Operand::Weak(y), InputType::Int, InputType::Int) => {
                let result = self.compute(Operation::Binary(Binary::Compare(comparison), x, y))?;
                return self.strong(Operand::Weak(result));
            }
            (
                Operand::Array(array),
                Operand::Weak(value),
                InputType::Array(dtype),
                InputType::Int,
            )
            | (
                Operand::Weak(value),
                Operand::Array(array),
                InputType::Int,
                InputType::Array(dtype),
            ) if dtype.is_integer() => {
                if let Some(side) = self.side_of_range(value, dtype) {
                    let order = if matches!(x, Operand::Weak(_)) { side } else { side.reverse() };
                    return Ok(self.graph.always(comparison.holds(Some(order)), array));
                }
            }
            (
                Operand::Array(x),
                Operand::Array(y),
                InputType::Array(left),
                InputType::Array(right),
            ) if left.is_integer() && right.is_integer() && common.is_float() => {
                return Ok(self.compare_across_signs(comparison, x, y));
            }
            _ => {}
        }
        let nodes = self.convert_all(&[x, y], common)?;
        Ok(self.compare_alike(comparison, nodes[0], nodes[1]))
    }

    /// Whether `value` is less or greater than all of `dtype`, if it is either.
    pub(super) fn side_of_range(&mut self, value: Weak, dtype: DType) -> Option<Ordering> {
        let (least, greatest) = dtype.range().into_inner();
        if self.host.test(value, Comparison::Less, weak::integer(least)) {
            return Some(Ordering::Less);
        }
        let is_above = self.host.test(value, Comparison::Greater, weak::integer(greatest));
        is_above.then_some(Ordering::Greater)
    }

    /// A signed integer against a `uint64`, which no dtype holds both of.
    fn compare_across_signs(&mut self, comparison: Comparison, x: NodeId, y: NodeId) -> NodeId {
        let (signed, order_if_negative) = match self.graph.dtype(x).kind() {
            Kind::Signed => (x, Ordering::Less),
            _ => (y, Ordering::Greater),
        };
        let [x, y] = [x, y].map(|node| self.graph.convert(node, DType::UInt64));
        let as_unsigned = self.compare_alike(comparison, x, y);
        let (op, sign_test) = match comparison.holds(Some(order_if_negative)) {
            true => (Op::Or, Comparison::Less),
            false => (Op::And, Comparison::GreaterEqual),
        };
        let sign = self.compare_with_zero(sign_test, signed);
        self.graph.apply(op, &[sign, as_unsigned])
    }

    pub(super) fn compare_with_zero(&mut self, comparison: Comparison, x: NodeId) -> NodeId {
        let zero = self.graph.constant(0.0, self.graph.dtype(x));
        self.compare_alike(comparison, x, zero)
    }

    fn compare_alike(&mut self, comparison: Comparison, x: NodeId, y: NodeId) -> NodeId {
        let (op, operands) = match comparison {
            Comparison::Equal => (Op::Equal, [x, y]),
            Comparison::NotEqual => (Op::NotEqual, [x, y]),
            Comparison::Less => (Op::Less, [x, y]),
            Comparison::LessEqual => (Op::LessEqual, [x, y]),
            Comparison::Greater => (Op::Less, [y, x]),
            Comparison::GreaterEqual => (Op::LessEqual, [y, x]),
        };
        self.graph.apply(op, &operands)
    }
}
