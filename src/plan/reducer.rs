//! A reduction as a monoid: a state of up to three numbers, an identity, and a merge.

use smallvec::{SmallVec, smallvec};

use crate::dtype::DType;
use crate::ir::{Op, Reduction};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reducer {
    /// One number, merged by this operation.
    Simple(Op, DType),
    /// A `float64` sum of `float64`s, which has no wider type to hide its rounding in.
    PairwiseSum,
    /// A `float64` product as a factor and an `int64` exponent, so that it cannot overflow.
    ScaledProduct,
    /// As `ScaledProduct`, with a complex factor.
    ComplexProduct,
    /// The least of some positions, where `i64::MAX` stands for none.
    First,
    /// The least or greatest key, or any NaN, with the least payload that goes with it.
    Extreme { least: bool, key: DType, payload: DType },
}

/// One number of a reducer's state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub dtype: DType,
    pub identity: u64,
}

impl Reducer {
    /// The reducer that takes `operand`s to a `result`.
    pub(super) fn new(reduction: Reduction, operand: DType, result: DType) -> Reducer {
        // These compare alike in a type that needs no conversion between steps.
        let key = match operand {
            DType::Bool => DType::UInt8,
            DType::Float16 | DType::BFloat16 => DType::Float32,
            _ => operand,
        };
        match reduction {
            Reduction::Sum if operand == DType::Float64 => Reducer::PairwiseSum,
            Reduction::Sum => Reducer::Simple(Op::Add, result),
            Reduction::Product if result.is_float() => Reducer::ScaledProduct,
            Reduction::Product => Reducer::Simple(Op::Multiply, result),
            Reduction::PartOfProduct(_) => Reducer::ComplexProduct,
            Reduction::Min => Reducer::Simple(Op::Minimum, key),
            Reduction::Max => Reducer::Simple(Op::Maximum, key),
            Reduction::NanMin => Reducer::Simple(Op::Fmin, key),
            Reduction::NanMax => Reducer::Simple(Op::Fmax, key),
            Reduction::ArgMin | Reduction::ArgMax if operand == DType::Bool => Reducer::First,
            Reduction::ArgMin | Reduction::ArgMax => {
                Reducer::Extreme { least: reduction == Reduction::ArgMin, key, payload: result }
            }
        }
    }

    pub fn parts(self) -> SmallVec<[Part; 2]> {
        let part = |dtype, number| Part { dtype, identity: nearest(dtype, number) };
        match self {
            Reducer::Simple(Op::Add, dtype) => smallvec![part(dtype, 0.0)],
            Reducer::Simple(Op::Multiply, dtype) => smallvec![part(dtype, 1.0)],
            Reducer::Simple(Op::Minimum, dtype) => smallvec![part(dtype, f64::INFINITY)],
            Reducer::Simple(Op::Maximum, dtype) => smallvec![part(dtype, f64::NEG_INFINITY)],
            // A step relies on the sign of these.
            Reducer::Simple(Op::Fmin, dtype) => smallvec![part(dtype, f64::NAN.abs())],
            Reducer::Simple(_, dtype) => smallvec![part(dtype, -f64::NAN.abs())],
            Reducer::PairwiseSum => smallvec![part(DType::Float64, 0.0)],
            Reducer::ScaledProduct => smallvec![part(DType::Float64, 1.0), part(DType::Int64, 0.0)],
            Reducer::ComplexProduct => {
                smallvec![
                    part(DType::Float64, 1.0),
                    part(DType::Float64, 0.0),
                    part(DType::Int64, 0.0)
                ]
            }
            Reducer::First => smallvec![part(DType::Int64, f64::INFINITY)],
            Reducer::Extreme { least, key, payload } => {
                let worst = if least { f64::INFINITY } else { f64::NEG_INFINITY };
                smallvec![part(key, worst), part(payload, f64::INFINITY)]
            }
        }
    }

    /// Whether the bits of the result depend on the order of the merges.
    pub fn is_ordered(self) -> bool {
        use Reducer::{ComplexProduct, PairwiseSum, ScaledProduct, Simple};
        matches!(
            self,
            PairwiseSum | ScaledProduct | ComplexProduct | Simple(Op::Add, DType::Float64)
        )
    }

    /// Whether merging an element twice is the same as merging it once.
    pub fn is_idempotent(self) -> bool {
        !self.is_ordered() && !matches!(self, Reducer::Simple(Op::Add | Op::Multiply, _))
    }
}

/// The bits of the element of `dtype` that is nearest to `number`.
fn nearest(dtype: DType, number: f64) -> u64 {
    match dtype {
        DType::Float64 => number.to_bits(),
        DType::Float32 => (number as f32).to_bits().into(),
        DType::Float16 => half::f16::from_f64(number).to_bits().into(),
        DType::BFloat16 => half::bf16::from_f64(number).to_bits().into(),
        _ => {
            let (least, greatest) = dtype.range().into_inner();
            (number as i128).clamp(least, greatest) as u64 & (u64::MAX >> (64 - dtype.bits()))
        }
    }
}
