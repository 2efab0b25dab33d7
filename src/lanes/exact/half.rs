//! `float16` and `bfloat16`, which travel as `f32` lanes that hold a half's value.
//!
//! An `f32` has more than twice the bits of a half, so rounding the result of `+`, `-`, `*`, `/`
//! or `sqrt` a second time changes nothing. Anything else first rounds to odd: an inexact
//! result gets an odd last bit, so that the second rounding never mistakes it for a tie.
//!
//! The low 16 bits of a `bfloat16` lane are zero, in a NaN too. Each function here also accepts
//! `float32` and `float64`, and then does what those need.

use crate::dtype::DType;
use crate::lanes::{Float, Handle, Int, Primitive};

pub(super) fn decode(bits: Int<'_>, dtype: DType) -> Float<'_> {
    match dtype {
        DType::Float16 => bits.bits_as_half(),
        DType::BFloat16 => (bits.unsigned().resize(32) << 16).bits_as_float(),
        _ => bits.bits_as_float(),
    }
}

pub(super) fn encode(x: Float<'_>, dtype: DType) -> Int<'_> {
    match dtype {
        DType::Float16 => x.to_half(),
        DType::BFloat16 => (x.to_bits() >> 16).resize(16),
        _ => x.to_bits(),
    }
}

/// The nearest value of `dtype` to the result of arithmetic on that dtype. A NaN then has no low
/// bits to carry into its exponent.
pub(super) fn round_result(x: Float<'_>, dtype: DType) -> Float<'_> {
    match dtype {
        DType::Float16 => Float(x.value().apply(Primitive::RoundToHalf, &[])),
        DType::BFloat16 => {
            let bits = x.to_bits().unsigned();
            ((bits + 0x7fff + ((bits >> 16) & 1)) & -0x1_0000).bits_as_float()
        }
        _ => x,
    }
}

/// The nearest value of `dtype` to any `f32` or `f64`.
pub(super) fn round(x: Float<'_>, dtype: DType) -> Float<'_> {
    if dtype.bits() > 16 {
        return x.resize(dtype.bits() as u8);
    }
    // Thirteen bits are two more than a half has, and few enough to be an `f32` exactly unless
    // they are far below the least half.
    let x = if x.width() == 64 { round_to_odd(x.to_bits(), 53 - 13).bits_as_float() } else { x };
    let x = x.resize(32);
    round_result(if dtype == DType::BFloat16 { x.is_nan().select(f64::NAN, x) } else { x }, dtype)
}

/// Clears the `dropped` low bits, and sets the next if any of them was set.
pub(super) fn round_to_odd(bits: Int<'_>, dropped: u8) -> Int<'_> {
    let low = (1 << dropped) - 1;
    (bits | ((bits & low) + low)) & !low
}

/// `a * b + c`, rounded once.
pub(super) fn fma<'b>(a: Float<'b>, b: Float<'b>, c: Float<'b>, dtype: DType) -> Float<'b> {
    // The width in which a product of halves is exact, and cannot overflow.
    let width = match dtype {
        DType::Float16 => 32,
        DType::BFloat16 => 64,
        _ => return a.mul_add(b, c),
    };
    let (product, addend) = (a.resize(width) * b.resize(width), c.resize(width));
    let sum = product + addend;
    let added = sum - product;
    let error = (product - (sum - added)) + (addend - added);
    let toward_zero = sum.to_bits() + (sum ^ error).to_bits().sign_mask();
    round(error.abs().gt(0.0).select((toward_zero | 1).bits_as_float(), sum), dtype)
}
