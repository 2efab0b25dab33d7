//! Complex numbers, as formulas over pairs of real nodes.
//!
//! The builder expands an operation as soon as it meets a complex operand. So a finished graph
//! is real throughout, but for the [`NodeKind::Complex`] that pairs up the parts of a result or
//! of a product's factors. The two parts of a value always have one shape.
//!
//! No formula branches. Each treats overflow by scaling and special values by selection, and
//! follows C99 Annex G for branch cuts and signed zeros, as NumPy does.

mod arithmetic;
mod exponential;
mod handle;
mod inverse;
mod order;
mod power;
mod reduction;

use std::cell::RefCell;
use std::f64::consts::{LOG2_E, LOG10_E};

use self::handle::{Complex, Real};
use super::builder::Builder;
use super::{Component, MathFunction, NodeId, NodeKind, Op, Overflow};
use crate::dtype::DType;

/// Whether `op` takes complex operands.
pub(super) fn defines(op: Op) -> bool {
    use MathFunction::{Arctan2, Cbrt, Erf, Erfc, Expit, Hypot, Logaddexp};
    use Op::*;
    match op {
        Add | Subtract | Multiply | Divide | Negative | Abs | Sign | Sqrt | Rint => true,
        Minimum | Maximum | Fmin | Fmax | IsNan | IsInf | IsFinite => true,
        Math(function) => {
            !matches!(function, Arctan2 | Hypot | Cbrt | Logaddexp | Erf | Erfc | Expit)
        }
        _ => false,
    }
}

impl Builder {
    /// The complex value with these parts, which have one dtype and one shape.
    pub fn pair(&mut self, parts: [NodeId; 2]) -> NodeId {
        self.add(NodeKind::Complex(parts), self.dtype(parts[0]).complex())
    }

    /// As `pair`, for parts whose shapes need only broadcast.
    pub fn broadcast_pair(&mut self, [real, imaginary]: [NodeId; 2]) -> NodeId {
        let parts = [self.broadcast(real, imaginary), self.broadcast(imaginary, real)];
        self.pair(parts)
    }

    /// The array bound to an input.
    pub fn input(&mut self, input: usize, dtype: DType) -> NodeId {
        if !dtype.is_complex() {
            return self.add(NodeKind::Input(input), dtype);
        }
        let parts = Component::BOTH.map(|it| self.add(NodeKind::Part(input, it), dtype.real()));
        self.pair(parts)
    }

    /// One part of a value of any dtype.
    pub fn part(&mut self, node: NodeId, component: Component) -> NodeId {
        match (self.kind(node), component) {
            (NodeKind::Complex(parts), _) => parts[component as usize],
            (_, Component::Real) => node,
            (_, Component::Imaginary) => {
                let zero = self.constant(0.0, self.dtype(node));
                self.broadcast(zero, node)
            }
        }
    }

    /// Applies `linear` to each part of a complex value, or to a real one.
    pub fn by_parts(
        &mut self,
        node: NodeId,
        mut linear: impl FnMut(&mut Builder, NodeId) -> NodeId,
    ) -> NodeId {
        let &NodeKind::Complex(parts) = self.kind(node) else { return linear(self, node) };
        let parts = parts.map(|part| linear(self, part));
        self.pair(parts)
    }

    pub fn conjugate(&mut self, z: NodeId) -> NodeId {
        self.expand(|graph| Complex::of(graph, z).conjugate().node())
    }

    /// `1 / z`, whose zeros have the signs of the conjugate's.
    pub fn reciprocal(&mut self, z: NodeId) -> NodeId {
        let one = self.constant(1.0, self.dtype(z));
        let one = if self.dtype(z).is_complex() { self.conjugate(one) } else { one };
        self.apply(Op::Divide, &[one, z])
    }

    /// `abs(x)**2`, with no root.
    pub fn squared_magnitude(&mut self, x: NodeId) -> NodeId {
        match self.dtype(x).is_complex() {
            true => self.expand(|graph| Complex::of(graph, x).squared_magnitude().node),
            false => self.apply(Op::Multiply, &[x, x]),
        }
    }

    /// A cast from or to a complex dtype. A real dtype other than `bool` gets the real part.
    pub(super) fn cast_complex(&mut self, node: NodeId, to: DType, overflow: Overflow) -> NodeId {
        if to == DType::Bool {
            let zero = self.constant(0.0, self.dtype(node));
            return self.apply(Op::NotEqual, &[node, zero]);
        }
        if !to.is_complex() {
            let real = self.part(node, Component::Real);
            return self.cast(real, to, overflow);
        }
        let converted = self.by_parts(node, |graph, part| graph.cast(part, to.real(), overflow));
        let parts = Component::BOTH.map(|component| self.part(converted, component));
        self.pair(parts)
    }

    /// An operation whose last operand is complex.
    pub(super) fn apply_complex(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        self.expand(|graph| match *operands {
            [z] => unary(op, Complex::of(graph, z)),
            [z, w] => binary(op, Complex::of(graph, z), Complex::of(graph, w)),
            [condition, z, w] => {
                let condition = Real { graph, node: condition };
                condition.choose(Complex::of(graph, z), Complex::of(graph, w)).node()
            }
            _ => unreachable!("an operation has up to three operands"),
        })
    }

    /// The elements of `node`, repeated as if it met `like`. The selection folds away in lanes.
    fn broadcast(&mut self, node: NodeId, like: NodeId) -> NodeId {
        match self.kind(like) {
            NodeKind::Constant(_) => node,
            NodeKind::Scalars { shape, .. } if shape.is_empty() => node,
            _ => {
                let always = self.constant(1.0, DType::Bool);
                self.apply(Op::Where, &[always, node, like])
            }
        }
    }

    /// Lends the builder to the handles of a formula.
    fn expand(&mut self, formula: impl FnOnce(&RefCell<Builder>) -> NodeId) -> NodeId {
        let shared = RefCell::new(std::mem::take(self));
        let result = formula(&shared);
        *self = shared.into_inner();
        result
    }
}

fn unary(op: Op, z: Complex<'_>) -> NodeId {
    match op {
        Op::Negative | Op::Rint => z.map(|part| part.apply(op, &[])).node(),
        Op::Abs => z.abs().node,
        Op::Sign => arithmetic::sign(z).node(),
        Op::Sqrt => arithmetic::sqrt(z).node(),
        Op::IsNan => z.is_nan().node,
        Op::IsInf => z.is_infinite().node,
        Op::IsFinite => (z.re.is_finite() & z.im.is_finite()).node,
        Op::Math(function) => math(function, z).node(),
        _ => unreachable!("{op:?} is not defined on one complex number"),
    }
}

fn binary(op: Op, z: Complex<'_>, w: Complex<'_>) -> NodeId {
    match op {
        Op::Add => Complex::new(z.re + w.re, z.im + w.im).node(),
        Op::Subtract => Complex::new(z.re - w.re, z.im - w.im).node(),
        Op::Multiply => arithmetic::multiply(z, w).node(),
        Op::Divide => arithmetic::divide(z, w).node(),
        Op::Math(MathFunction::Power) => power::power(z, w).node(),
        Op::Equal => order::equal(z, w).node,
        Op::NotEqual => (!order::equal(z, w)).node,
        Op::Less | Op::LessEqual => order::precedes(op, z, w).node,
        Op::Minimum | Op::Maximum | Op::Fmin | Op::Fmax => order::extreme(op, z, w).node(),
        _ => unreachable!("{op:?} is not defined on two complex numbers"),
    }
}

fn math(function: MathFunction, z: Complex<'_>) -> Complex<'_> {
    use MathFunction::*;
    match function {
        Exp => exponential::exp(z),
        Exp2 => exponential::exp2(z),
        Expm1 => exponential::expm1(z),
        Sinh => exponential::sinh(z),
        Cosh => exponential::cosh(z),
        Tanh => exponential::tanh(z),
        // Swapping the parts gives `i * conj(z)`, which turns an odd function into its twin.
        Sin => exponential::sinh(z.swap()).swap(),
        Cos => exponential::cosh(z.swap()).conjugate(),
        Tan => exponential::tanh(z.swap()).swap(),
        Log => inverse::log(z),
        Log2 => inverse::log(z).map(|part| part * LOG2_E),
        Log10 => inverse::log(z).map(|part| part * LOG10_E),
        Log1p => inverse::log1p(z),
        Arcsin => inverse::arcsin(z),
        Arccos => inverse::arccos(z),
        Arctan => inverse::arctanh(z.swap()).swap(),
        Arcsinh => inverse::arcsin(z.swap()).swap(),
        Arccosh => inverse::arccosh(z),
        Arctanh => inverse::arctanh(z),
        _ => unreachable!("{function:?} is not defined on one complex number"),
    }
}
