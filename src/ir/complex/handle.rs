//! Handles that add nodes to a graph, so that an expansion reads like its formula.

use std::cell::RefCell;
use std::ops;

use crate::dtype::DType;
use crate::ir::builder::Builder;
use crate::ir::{MathFunction, NodeId, NodeKind, Op, bits};
use crate::value::Scalar;

/// A node that is not complex: a float, or the `bool` that a test gives.
#[derive(Clone, Copy)]
pub(super) struct Real<'g> {
    pub graph: &'g RefCell<Builder>,
    pub node: NodeId,
}

#[derive(Clone, Copy)]
pub(super) struct Complex<'g> {
    pub re: Real<'g>,
    pub im: Real<'g>,
}

/// A handle, or a number that takes the dtype of the handle that it meets.
pub(super) trait Operand<'g>: Copy {
    fn beside(self, other: Real<'g>) -> Real<'g>;
}

impl<'g> Operand<'g> for Real<'g> {
    fn beside(self, _: Real<'g>) -> Real<'g> {
        self
    }
}

impl<'g> Operand<'g> for f64 {
    fn beside(self, other: Real<'g>) -> Real<'g> {
        other.constant(self)
    }
}

macro_rules! methods {
    (unary: $($unary:ident $unary_op:expr,)* ; binary: $($binary:ident $binary_op:expr,)*) => {
        $(pub fn $unary(self) -> Self {
            self.apply($unary_op, &[])
        })*
        $(pub fn $binary(self, other: impl Operand<'g>) -> Self {
            self.apply($binary_op, &[other.beside(self)])
        })*
    };
}

impl<'g> Real<'g> {
    methods! {
        unary:
        abs Op::Abs,
        sqrt Op::Sqrt,
        floor Op::Floor,
        is_nan Op::IsNan,
        is_infinite Op::IsInf,
        is_finite Op::IsFinite,
        exp Op::Math(MathFunction::Exp),
        exp2 Op::Math(MathFunction::Exp2),
        expm1 Op::Math(MathFunction::Expm1),
        log Op::Math(MathFunction::Log),
        log1p Op::Math(MathFunction::Log1p),
        sin Op::Math(MathFunction::Sin),
        cos Op::Math(MathFunction::Cos),
        arcsinh Op::Math(MathFunction::Arcsinh),
        ;
        binary:
        equals Op::Equal,
        below Op::Less,
        copysign Op::Copysign,
        hypot Op::Math(MathFunction::Hypot),
        arctan2 Op::Math(MathFunction::Arctan2),
    }

    pub fn above(self, other: impl Operand<'g>) -> Self {
        other.beside(self).below(self)
    }

    /// The node that `add` adds to the same graph.
    pub fn build(self, add: impl FnOnce(&mut Builder) -> NodeId) -> Self {
        Real { graph: self.graph, node: add(&mut self.graph.borrow_mut()) }
    }

    pub fn apply(self, op: Op, others: &[Self]) -> Self {
        let operands: Vec<NodeId> = [self].iter().chain(others).map(|it| it.node).collect();
        self.build(|graph| graph.apply(op, &operands))
    }

    pub fn dtype(self) -> DType {
        self.graph.borrow().dtype(self.node)
    }

    pub fn convert(self, to: DType) -> Self {
        self.build(|graph| graph.convert(self.node, to))
    }

    /// A number of the same dtype.
    pub fn constant(self, value: f64) -> Self {
        self.build(|graph| graph.constant(value, graph.dtype(self.node)))
    }

    /// The value of a float, if the text fixes it.
    pub fn fixed(self) -> Option<f64> {
        let &NodeKind::Constant(bits) = self.graph.borrow().kind(self.node) else { return None };
        let Scalar::Float(value) = bits::decode(bits, self.dtype()) else { return None };
        Some(value)
    }

    /// The first number for a `float32`, and the second for a `float64`.
    pub fn by_width<T>(self, single: T, double: T) -> T {
        if self.dtype() == DType::Float32 { single } else { double }
    }

    /// `then` where this is true, and `otherwise` elsewhere.
    pub fn select(self, then: impl Operand<'g>, otherwise: Self) -> Self {
        self.apply(Op::Where, &[then.beside(otherwise), otherwise])
    }

    /// As `select`, for complex values.
    pub fn choose(self, then: Complex<'g>, otherwise: Complex<'g>) -> Complex<'g> {
        Complex::new(self.select(then.re, otherwise.re), self.select(then.im, otherwise.im))
    }

    /// The greater of two numbers, or either if one is NaN.
    pub fn greater(self, other: Self) -> Self {
        self.above(other).select(self, other)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<'g, T: Operand<'g>> ops::$trait<T> for Real<'g> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.apply(Op::$op, &[other.beside(self)])
            }
        }

        impl<'g> ops::$trait<Real<'g>> for f64 {
            type Output = Real<'g>;

            fn $method(self, other: Real<'g>) -> Real<'g> {
                other.constant(self).apply(Op::$op, &[other])
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Subtract,
    Mul mul Multiply,
    Div div Divide,
    BitAnd bitand And,
    BitOr bitor Or,
}

impl ops::Neg for Real<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Op::Negative, &[])
    }
}

impl ops::Not for Real<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.apply(Op::Not, &[])
    }
}

impl<'g> Complex<'g> {
    pub fn new(re: Real<'g>, im: Real<'g>) -> Self {
        Complex { re, im }
    }

    pub fn of(graph: &'g RefCell<Builder>, node: NodeId) -> Self {
        let &NodeKind::Complex([re, im]) = graph.borrow().kind(node) else {
            unreachable!("every complex node is a pair")
        };
        Complex::new(Real { graph, node: re }, Real { graph, node: im })
    }

    pub fn node(self) -> NodeId {
        self.re.graph.borrow_mut().pair([self.re.node, self.im.node])
    }

    /// A number of the same dtype.
    pub fn constant(self, re: f64, im: f64) -> Self {
        Complex::new(self.re.constant(re), self.re.constant(im))
    }

    pub fn map(self, function: impl Fn(Real<'g>) -> Real<'g>) -> Self {
        Complex::new(function(self.re), function(self.im))
    }

    pub fn swap(self) -> Self {
        Complex::new(self.im, self.re)
    }

    pub fn conjugate(self) -> Self {
        Complex::new(self.re, -self.im)
    }

    pub fn abs(self) -> Real<'g> {
        self.re.hypot(self.im)
    }

    pub fn squared_magnitude(self) -> Real<'g> {
        self.re * self.re + self.im * self.im
    }

    /// The greater magnitude of the two parts.
    pub fn extent(self) -> Real<'g> {
        self.re.abs().greater(self.im.abs())
    }

    pub fn is_zero(self) -> Real<'g> {
        self.re.equals(0.0) & self.im.equals(0.0)
    }

    pub fn is_nan(self) -> Real<'g> {
        self.re.is_nan() | self.im.is_nan()
    }

    pub fn is_infinite(self) -> Real<'g> {
        self.re.is_infinite() | self.im.is_infinite()
    }
}

pub(super) fn two_to(exponent: i32) -> f64 {
    libm::scalbn(1.0, exponent)
}
