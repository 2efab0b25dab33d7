//! The element types of arrays.

use std::fmt;
use std::ops::RangeInclusive;

use half::{bf16, f16};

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
}

impl DType {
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

    /// The values that an integer or `bool` dtype holds.
    pub(crate) fn range(self) -> RangeInclusive<i128> {
        match self.kind() {
            Kind::Bool => 0..=1,
            Kind::Signed => -(1 << (self.bits() - 1))..=(1 << (self.bits() - 1)) - 1,
            Kind::Unsigned => 0..=(1 << self.bits()) - 1,
            Kind::Float => unreachable!("{self} has no integer range"),
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
