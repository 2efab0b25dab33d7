//! Random elements, and how an element is written in the language.

use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;

use crate::array::{Array, ArrayView};
use crate::dtype::{DType, Kind};
use crate::error::Result;
use crate::interp::number::{float, integer, round, wrap};

/// A seeded random array, with edge values mixed in: zeros, extremes, subnormals, NaN and so on.
pub fn random_array(dtype: DType, shape: &[usize], seed: u64) -> Result<Array> {
    let mut rng = Rng::with_seed(seed);
    Array::from_bits(dtype, shape, std::iter::repeat_with(|| element(&mut rng, dtype, 0.25)))
}

/// A seeded random array for timing: floats and complex parts from 0.1 to 1, or integers from 1 to 100.
pub fn ordinary_array(dtype: DType, shape: &[usize], seed: u64) -> Result<Array> {
    let mut rng = Rng::with_seed(seed);
    let element = || match dtype.kind() {
        Kind::Bool => rng.u64(0..=1),
        Kind::Float | Kind::Complex => round(0.1 + 0.9 * rng.f64(), dtype.real()),
        Kind::Signed | Kind::Unsigned => rng.u64(1..=100),
    };
    Array::from_bits(dtype, shape, std::iter::repeat_with(element))
}

/// A small number, or with probability `edge_share` one that is likely to break something.
/// For a complex dtype, it is one part.
pub(super) fn element(rng: &mut Rng, dtype: DType, edge_share: f64) -> u64 {
    let at_edge = rng.f64() < edge_share;
    match dtype.kind() {
        Kind::Bool => rng.u64(0..=1),
        Kind::Complex => element(rng, dtype.real(), edge_share),
        _ if at_edge && rng.u8(..3) == 0 => wrap(rng.u64(..).into(), dtype),
        Kind::Float if at_edge => edge_float(rng, dtype),
        Kind::Float if rng.u8(..4) == 0 => round(f64::from(rng.i8(-8..=8)) / 2.0, dtype),
        Kind::Float => round(libm::scalbn(2.0 * rng.f64() - 1.0, rng.i32(-1..=4)), dtype),
        _ if at_edge => wrap(edge_integer(rng, dtype.bits()), dtype),
        Kind::Signed => wrap(rng.i128(-12..=20), dtype),
        Kind::Unsigned => rng.u64(..=20),
    }
}

/// An integer next to a power of two, often one where some dtype ends.
pub(super) fn edge_integer(rng: &mut Rng, bits: u32) -> i128 {
    let exponent = match rng.u8(..3) {
        0 => rng.u32(..=bits),
        1 => bits - rng.u32(..=1),
        _ => pick(rng, &[7, 8, 11, 15, 16, 24, 31, 32, 53, 63]).min(bits),
    };
    pick(rng, &[1, -1]) * (1 << exponent) + rng.i128(-1..=1)
}

/// A float at or next to a place where some operation changes its behaviour.
fn edge_float(rng: &mut Rng, dtype: DType) -> u64 {
    let format = pick(rng, &[DType::Float16, DType::BFloat16, DType::Float32, dtype, dtype]);
    let infinity = round(f64::INFINITY, format);
    let smallest_normal = 1 << infinity.trailing_zeros();
    let extreme = float(pick(rng, &[1, smallest_normal, infinity - 1]), format);
    let magnitude = match rng.u8(..10) {
        0 | 1 => 0.0,
        2 => f64::INFINITY,
        3 => f64::NAN,
        4 => extreme,
        5 => pick(rng, &[libm::log(extreme), libm::log2(extreme), libm::sqrt(extreme)]),
        6 => edge_integer(rng, 64) as f64 + pick(rng, &[0.0, 0.5]),
        7 => FRAC_PI_2 * (rng.u64(..) >> rng.u32(..64)) as f64,
        8 => {
            let below = rng.u64(..infinity - 1);
            float(below, format).midpoint(float(below + 1, format))
        }
        _ => 1.0,
    };
    let bits = round(magnitude.abs(), dtype).saturating_add_signed(pick(rng, &[0, 0, 0, 1, -1]));
    bits | rng.u64(0..=1) << (dtype.bits() - 1)
}

pub(super) fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A literal that gives back the element at `position` when it is cast to the array's dtype.
pub(super) fn show_element(array: &ArrayView<'_>, position: usize) -> String {
    let part = |part| show(array.part_at(position, part), array.dtype().real());
    if array.dtype().is_complex() { format!("complex({}, {})", part(0), part(1)) } else { part(0) }
}

/// A literal that gives back these bits when it is cast to `dtype`.
pub(super) fn show(bits: u64, dtype: DType) -> String {
    match dtype.kind() {
        Kind::Bool => if bits == 0 { "False" } else { "True" }.to_owned(),
        Kind::Float if float(bits, dtype).is_nan() => "nan".to_owned(),
        Kind::Float if dtype == DType::Float64 => format!("{:?}", float(bits, dtype)),
        Kind::Float => format!("{:?}", float(bits, dtype) as f32),
        Kind::Signed | Kind::Unsigned => integer(bits, dtype).to_string(),
        Kind::Complex => unreachable!("these are the bits of one part"),
    }
}
