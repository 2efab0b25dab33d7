//! The element types of arrays.

use std::fmt;
use std::ops::RangeInclusive;

use half::{bf16, f16};
use num_complex::Complex;

/// The type of an array's elements: a kind and a width, and nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum DType {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float16,
    BFloat16,
    Float32,
    Float64,
    Complex64,
    Complex128,
}

/// The family that a [`DType`] belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
}

/// A Rust type that arrays can hold.
pub trait Element: bytemuck::NoUninit + bytemuck::CheckedBitPattern + sealed::Sealed {
    /// The dtype of an array of this type.
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! dtypes {
    ($($dtype:ident $name:literal $kind:ident $element:ty,)*) => {
        impl DType {
            /// Every dtype.
            pub const ALL: &[DType] = &[$(DType::$dtype),*];

            /// The name that NumPy and the language use.
            pub const fn name(self) -> &'static str {
                match self { $(DType::$dtype => $name),* }
            }

            /// The family of this dtype.
            pub const fn kind(self) -> Kind {
                match self { $(DType::$dtype => Kind::$kind),* }
            }

            /// The size of one element, in bytes.
            pub const fn size(self) -> usize {
                match self { $(DType::$dtype => size_of::<$element>()),* }
            }
        }

        $(
            impl sealed::Sealed for $element {}
            impl Element for $element {
                const DTYPE: DType = DType::$dtype;
            }
        )*
    };
}

dtypes! {
    Bool "bool" Bool bool,
    Int8 "int8" Signed i8,
    Int16 "int16" Signed i16,
    Int32 "int32" Signed i32,
    Int64 "int64" Signed i64,
    UInt8 "uint8" Unsigned u8,
    UInt16 "uint16" Unsigned u16,
    UInt32 "uint32" Unsigned u32,
    UInt64 "uint64" Unsigned u64,
    Float16 "float16" Float f16,
    BFloat16 "bfloat16" Float bf16,
    Float32 "float32" Float f32,
    Float64 "float64" Float f64,
    Complex64 "complex64" Complex Complex<f32>,
    Complex128 "complex128" Complex Complex<f64>,
}

impl DType {
    /// Every dtype but the complex ones.
    pub const REAL: &[DType] = DType::ALL.split_at(DType::Complex64 as usize).0;

    /// The dtype with this name.
    pub fn from_name(name: &str) -> Option<DType> {
        DType::ALL.iter().copied().find(|dtype| dtype.name() == name)
    }

    /// The size of one element, in bits.
    pub const fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    /// Whether this is one of the four float types.
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), Kind::Float)
    }

    /// Whether this is a signed or unsigned integer type. `bool` is neither.
    pub const fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// Whether this is `complex64` or `complex128`.
    pub const fn is_complex(self) -> bool {
        matches!(self.kind(), Kind::Complex)
    }

    /// Whether this is a float or a complex type.
    pub const fn is_inexact(self) -> bool {
        self.is_float() || self.is_complex()
    }

    /// The dtype of an element's real part, which is this one unless it is complex.
    pub const fn real(self) -> DType {
        match self {
            DType::Complex64 => DType::Float32,
            DType::Complex128 => DType::Float64,
            _ => self,
        }
    }

    /// The smallest complex dtype whose parts hold this float type.
    pub(crate) fn complex(self) -> DType {
        if self == DType::Float64 { DType::Complex128 } else { DType::Complex64 }
    }

    /// The values that an integer or `bool` dtype holds.
    pub(crate) fn range(self) -> RangeInclusive<i128> {
        match self.kind() {
            Kind::Bool => 0..=1,
            Kind::Signed => -(1 << (self.bits() - 1))..=(1 << (self.bits() - 1)) - 1,
            Kind::Unsigned => 0..=(1 << self.bits()) - 1,
            Kind::Float | Kind::Complex => unreachable!("{self} has no integer range"),
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
