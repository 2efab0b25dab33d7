//! What a variable can be bound to.

use num_bigint::BigInt;
use num_complex::Complex;

use crate::array::{Array, ArrayView};
use crate::dtype::Element;

/// A weak number, like Python's: it takes the dtype of the array that it meets.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// `True` or `False`.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// An integer outside the range of `i64`. Build it with `Scalar::from`.
    BigInt(BigInt),
    /// A float.
    Float(f64),
    /// A complex number.
    Complex(Complex<f64>),
}

impl From<BigInt> for Scalar {
    fn from(value: BigInt) -> Scalar {
        i64::try_from(&value).map_or(Scalar::BigInt(value), Scalar::Int)
    }
}

/// The value of a variable: a borrowed array, or a weak scalar.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    /// An array of any shape. One with no dimensions still has a dtype of its own.
    Array(ArrayView<'a>),
    /// A number with no dtype of its own.
    Scalar(Scalar),
}

impl<'a> Value<'a> {
    /// The array, unless this is a weak scalar.
    pub fn as_array(&self) -> Option<&ArrayView<'a>> {
        match self {
            Value::Array(array) => Some(array),
            Value::Scalar(_) => None,
        }
    }
}

macro_rules! weak_scalars {
    ($($number:ty => $variant:ident,)*) => {$(
        impl From<$number> for Value<'_> {
            fn from(value: $number) -> Self {
                Value::Scalar(value.into())
            }
        }

        impl From<$number> for Scalar {
            fn from(value: $number) -> Self {
                Scalar::$variant(value.into())
            }
        }
    )*};
}

weak_scalars! {
    bool => Bool,
    i32 => Int,
    i64 => Int,
    f64 => Float,
    Complex<f64> => Complex,
}

impl From<Scalar> for Value<'_> {
    fn from(scalar: Scalar) -> Self {
        Value::Scalar(scalar)
    }
}

impl<'a> From<ArrayView<'a>> for Value<'a> {
    fn from(view: ArrayView<'a>) -> Self {
        Value::Array(view)
    }
}

impl<'a> From<&'a Array> for Value<'a> {
    fn from(array: &'a Array) -> Self {
        Value::Array(array.view())
    }
}

impl<'a, T: Element> From<&'a [T]> for Value<'a> {
    fn from(elements: &'a [T]) -> Self {
        Value::Array(elements.into())
    }
}

impl<'a, T: Element, const N: usize> From<&'a [T; N]> for Value<'a> {
    fn from(elements: &'a [T; N]) -> Self {
        elements.as_slice().into()
    }
}

impl<'a, T: Element> From<&'a Vec<T>> for Value<'a> {
    fn from(elements: &'a Vec<T>) -> Self {
        elements.as_slice().into()
    }
}
