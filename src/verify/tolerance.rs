//! How far a compiled result may be from the interpreter's.

use super::probe::depends_on_order;
use crate::dtype::DType;
use crate::interp::number::{float, integer, round};
use crate::ir::{MathFunction, Node, NodeKind, Op, Reduction};
use crate::lanes::math_bound;

/// The most terms that pairwise summation adds one after another.
const PAIRWISE_BLOCK: f64 = 128.0;

/// Whether two elements are the same. Any NaN equals any NaN, and the sign of zero counts.
pub(super) fn same(x: u64, y: u64, dtype: DType) -> bool {
    x == y || (dtype.is_float() && float(x, dtype).is_nan() && float(y, dtype).is_nan())
}

/// Whether `actual` is right for an element of `node` that the interpreter makes `expected`.
pub(super) fn agrees<I: Iterator<Item = (DType, u64)>>(
    node: &Node,
    actual: u64,
    expected: u64,
    operands: impl Fn() -> I,
) -> bool {
    let dtype = node.dtype;
    let values = || operands().map(|(dtype, bits)| value(bits, dtype));
    let within = |floats| distance(actual, expected, dtype).is_some_and(|apart| apart <= floats);
    let error = || (float(actual, dtype) - float(expected, dtype)).abs();
    // A zero or an infinity that comes from one is not a matter of rounding.
    let is_special = |x: f64| x == 0.0 || !x.is_finite();
    let exact = || is_special(float(expected, dtype)) && values().any(is_special);
    match node.kind {
        _ if same(actual, expected, dtype) => true,
        NodeKind::Apply(Op::Math(function), _) => {
            let floats = math_bound(function, dtype) + oracle_error(function, dtype);
            if function != MathFunction::Logaddexp {
                return !exact() && within(floats.into());
            }
            let (result, greater) = (float(expected, dtype), values().fold(f64::MIN, f64::max));
            let scale = result.abs().max(greater.abs()).max((result - greater).abs());
            result.is_finite() && error() <= f64::from(floats) * spacing(scale, dtype)
        }
        NodeKind::Reduce(Reduction::Sum, ..) if depends_on_order(node) => {
            let count = values().count() as f64;
            let pairwise = operands().all(|(dtype, _)| dtype == DType::Float64);
            let depth = if pairwise { count.min(PAIRWISE_BLOCK + count.log2()) } else { count };
            let mass: f64 = values().filter(|x| x.is_finite()).map(f64::abs).sum();
            // Whether a partial sum overflows depends on the order.
            let overflowed = !(float(actual, dtype) + float(expected, dtype)).is_finite();
            (overflowed && mass >= f64::MAX * (1.0 - depth * f64::EPSILON))
                || (error() > 0.0 && error() <= depth * (f64::EPSILON / 2.0) * mass.min(f64::MAX))
        }
        NodeKind::Reduce(Reduction::Product, ..) if depends_on_order(node) => {
            !exact() && within(values().count() as u64)
        }
        NodeKind::Reduce(Reduction::PartOfProduct(_), ..) => {
            let parts: Vec<f64> = values().collect();
            let (actual, expected) = (float(actual, dtype), float(expected, dtype));
            // Which parts an infinite factor leaves infinite, and which NaN, depends on the order.
            if parts.iter().any(|part| !part.is_finite()) {
                return !actual.is_finite();
            }
            let log_magnitude: f64 = parts.chunks(2).map(|it| log2_magnitude(it[0], it[1])).sum();
            let bound = (log_magnitude + (2.0 * parts.len() as f64 * f64::EPSILON).log2()).exp2();
            let finite = |x: f64| x.clamp(f64::MIN, f64::MAX);
            (finite(actual) - finite(expected)).abs() <= bound + f64::from_bits(1)
        }
        _ => false,
    }
}

fn log2_magnitude(x: f64, y: f64) -> f64 {
    if x.hypot(y).is_finite() { x.hypot(y).log2() } else { (x / 2.0).hypot(y / 2.0).log2() + 1.0 }
}

/// How many floats the interpreter can be from the correctly rounded result. A narrower result
/// is rounded from a `float64`, which hides that.
fn oracle_error(function: MathFunction, dtype: DType) -> u32 {
    use MathFunction::*;
    match function {
        _ if dtype != DType::Float64 => 0,
        Erfc => 3,
        Sinh | Tanh | Arcsinh | Arccosh | Arctanh | Logaddexp | Expit => 2,
        _ => 1,
    }
}

fn value(bits: u64, dtype: DType) -> f64 {
    if dtype.is_float() { float(bits, dtype) } else { integer(bits, dtype) as f64 }
}

/// How many steps lie between two floats of one sign.
fn distance(x: u64, y: u64, dtype: DType) -> Option<u64> {
    let numbers = !float(x, dtype).is_nan() && !float(y, dtype).is_nan();
    (numbers && (x ^ y) >> (dtype.bits() - 1) == 0).then(|| x.abs_diff(y))
}

/// The gap above the float nearest to `magnitude`.
fn spacing(magnitude: f64, dtype: DType) -> f64 {
    let below_largest = round(f64::INFINITY, dtype) - 2;
    let bits = round(magnitude, dtype).min(below_largest);
    float(bits + 1, dtype) - float(bits, dtype)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expression::Expression;

    fn last_node(text: &str) -> Node {
        let (graph, _) = Expression::new(text).unwrap().typed(&[(&[0.0]).into()]).unwrap();
        graph[graph.results[0]].clone()
    }

    fn accepts(node: &Node, operands: &[f64], actual: f64, expected: f64) -> bool {
        let operands = || operands.iter().map(|operand| (DType::Float64, operand.to_bits()));
        agrees(node, actual.to_bits(), expected.to_bits(), operands)
    }

    fn above(value: f64, floats: u64) -> f64 {
        f64::from_bits(value.to_bits() + floats)
    }

    #[test]
    fn an_exact_operation_has_no_tolerance() {
        let add = last_node("x + 1");
        assert!(accepts(&add, &[], f64::NAN, -f64::NAN));
        assert!(!accepts(&add, &[], 0.0, -0.0));
        assert!(!accepts(&add, &[], above(1.0, 1), 1.0));
    }

    #[test]
    fn a_math_function_has_its_bound_and_exact_special_values() {
        let exp = last_node("exp(x)");
        assert!(accepts(&exp, &[0.5], above(1.6, 2), 1.6));
        assert!(!accepts(&exp, &[0.5], above(1.6, 3), 1.6));
        assert!(!accepts(&exp, &[f64::NEG_INFINITY], above(0.0, 1), 0.0));
        assert!(!accepts(&exp, &[-800.0], -0.0, 0.0));
        assert!(!accepts(&exp, &[800.0], above(f64::INFINITY, 1), f64::INFINITY));
    }

    #[test]
    fn a_sum_may_differ_only_as_another_order_could() {
        let sum = last_node("sum(x, keepdims=True)");
        assert!(accepts(&sum, &[1e20, 1.0, -1e20], 0.0, 1.0));
        assert!(accepts(&sum, &[1e308, 1e308, -1e308], 1e308, f64::INFINITY));
        assert!(!accepts(&sum, &[1.0, 2.0, 3.0], above(6.0, 4), 6.0));
        assert!(!accepts(&sum, &[1.0, f64::INFINITY], f64::NAN, f64::INFINITY));
        assert!(!accepts(&sum, &[-0.0], -0.0, 0.0));
    }
}
