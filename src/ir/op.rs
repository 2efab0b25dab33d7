//! The element-wise operations.

/// An element-wise operation. Its operands all have one dtype, and so does its result, unless
/// its own line says otherwise. A half-precision result is rounded after every operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    // On integers and floats.
    Add,
    Subtract,
    Multiply,
    FloorDivide,
    Remainder,
    Fmod,
    Negative,
    Abs,
    Sign,
    Minimum,
    Maximum,

    // On integers.
    /// A negative exponent is a [`Fault`](super::Fault).
    IntegerPower,
    ShiftLeft,
    ShiftRight,

    // On integers and `bool`.
    And,
    Or,
    Xor,
    Not,

    // On floats.
    Divide,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Rint,
    Fmin,
    Fmax,
    Copysign,
    Nextafter,
    Fma,
    /// The exponent is `int32` or `int64`.
    Ldexp,
    /// The first result of `frexp`.
    Mantissa,
    /// The second result of `frexp`, an `int32`.
    Exponent,
    /// Within a bound of the true result, where all the others are exact.
    Math(MathFunction),
    /// On `float64`: the entry of [`Graph::callbacks`](super::Graph) with this address.
    Callback(usize),

    // From floats to `bool`.
    Signbit,
    IsNan,
    IsInf,
    IsFinite,

    // From any dtype to `bool`.
    Equal,
    NotEqual,
    Less,
    LessEqual,

    /// A `bool`, and then two values of any one dtype.
    Where,
}

/// A function on floats that is computed within a stated bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MathFunction {
    Exp,
    Exp2,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Power,
    Sin,
    Cos,
    Tan,
    Arcsin,
    Arccos,
    Arctan,
    Arctan2,
    Sinh,
    Cosh,
    Tanh,
    Arcsinh,
    Arccosh,
    Arctanh,
    Hypot,
    Cbrt,
    Logaddexp,
    Erf,
    Erfc,
    Expit,
}
