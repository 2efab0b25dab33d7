//! The syntax tree: a flat array of expressions, each after its children.

use crate::error::Span;
use crate::value::Scalar;

/// The position of an expression in [`Tree::nodes`].
pub(crate) type ExprId = usize;

#[derive(Debug, Default)]
pub(crate) struct Tree {
    pub nodes: Vec<Expr>,
    /// Never empty. The nodes of each come after those of the one before.
    pub statements: Vec<Statement>,
}

/// `targets[0] = targets[1] = value`.
#[derive(Debug)]
pub(crate) struct Statement {
    pub targets: Vec<Target>,
    /// The last of the statement's nodes.
    pub value: ExprId,
}

#[derive(Debug)]
pub(crate) enum Target {
    Name(String),
    Unpack(Vec<String>, Span),
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum ExprKind {
    Number(Scalar),
    Text(String),
    None,
    Ellipsis,
    Name(Name),
    Unary(Unary, ExprId),
    /// A chain of comparisons is an `and` of pairs, which share their inner operands.
    Binary(Binary, ExprId, ExprId),
    /// The condition, and then the values if it is true and if it is false.
    Conditional([ExprId; 3]),
    Tuple(Vec<ExprId>),
    List(Vec<ExprId>),
    /// The start, the stop and the step.
    Slice([Option<ExprId>; 3]),
    Index(ExprId, ExprId),
    Attribute(ExprId, Name),
    Call(Box<Call>),
}

/// An identifier, in NFKC as Python has it.
#[derive(Debug)]
pub(crate) struct Name {
    pub text: String,
    /// Whether it came after `np.` or `numpy.`.
    pub qualified: bool,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub name: Name,
    /// Whether the first argument was written before a dot.
    pub is_method: bool,
    pub arguments: Vec<ExprId>,
    pub keywords: Vec<(Name, ExprId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unary {
    Negative,
    Positive,
    Invert,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Compare(Comparison),
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl Unary {
    /// How the operator is written, and the NumPy function that it stands for.
    pub fn spelling(self) -> (&'static str, &'static str) {
        match self {
            Unary::Negative => ("-", "negative"),
            Unary::Positive => ("+", "positive"),
            Unary::Invert => ("~", "invert"),
            Unary::Not => ("not", "logical_not"),
        }
    }
}

impl Binary {
    /// How the operator is written, and the NumPy function that it stands for.
    pub fn spelling(self) -> (&'static str, &'static str) {
        match self {
            Binary::Add => ("+", "add"),
            Binary::Subtract => ("-", "subtract"),
            Binary::Multiply => ("*", "multiply"),
            Binary::Divide => ("/", "divide"),
            Binary::FloorDivide => ("//", "floor_divide"),
            Binary::Remainder => ("%", "remainder"),
            Binary::Power => ("**", "power"),
            Binary::ShiftLeft => ("<<", "left_shift"),
            Binary::ShiftRight => (">>", "right_shift"),
            Binary::BitAnd => ("&", "bitwise_and"),
            Binary::BitOr => ("|", "bitwise_or"),
            Binary::BitXor => ("^", "bitwise_xor"),
            Binary::Compare(Comparison::Equal) => ("==", "equal"),
            Binary::Compare(Comparison::NotEqual) => ("!=", "not_equal"),
            Binary::Compare(Comparison::Less) => ("<", "less"),
            Binary::Compare(Comparison::LessEqual) => ("<=", "less_equal"),
            Binary::Compare(Comparison::Greater) => (">", "greater"),
            Binary::Compare(Comparison::GreaterEqual) => (">=", "greater_equal"),
            Binary::And => ("and", "logical_and"),
            Binary::Or => ("or", "logical_or"),
        }
    }
}

impl Comparison {
    /// Whether this is true of operands in this order, which is `None` if one is NaN.
    pub fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        order.map_or(self == Comparison::NotEqual, |order| match self {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessEqual => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::GreaterEqual => order.is_ge(),
        })
    }
}
