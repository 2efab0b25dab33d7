//! Powers. As in NumPy, a small integer exponent means products, so `1j**n` is exact.

use super::arithmetic::{divide, multiply};
use super::exponential::exp;
use super::handle::{Complex, Real};
use super::inverse::log;
use crate::dtype::DType;

/// An integer exponent is small below this magnitude.
const SMALL: u32 = 100;

pub(super) fn power<'g>(z: Complex<'g>, w: Complex<'g>) -> Complex<'g> {
    let is_small = |n: f64| n.fract() == 0.0 && n.abs() < SMALL.into();
    let power = match (w.re.fixed(), w.im.fixed()) {
        (Some(n), Some(0.0)) if is_small(n) => by_fixed_integer(z, n),
        (Some(_), Some(_)) => by_logarithm(z, w),
        _ => {
            let is_whole = w.im.equals(0.0) & w.re.floor().equals(w.re);
            let is_small = is_whole & w.re.abs().below(f64::from(SMALL));
            is_small.choose(by_integer(z, w.re), by_logarithm(z, w))
        }
    };
    let of_zero = w.re.above(0.0).choose(z.constant(0.0, 0.0), z.constant(f64::NAN, f64::NAN));
    w.is_zero().choose(z.constant(1.0, 0.0), z.is_zero().choose(of_zero, power))
}

/// The exponential magnifies the error of its operand, so that is always a `complex128`.
fn by_logarithm<'g>(z: Complex<'g>, w: Complex<'g>) -> Complex<'g> {
    let widen = |z: Complex<'g>| z.map(|part| part.convert(DType::Float64));
    exp(multiply(widen(w), log(widen(z)))).map(|part| part.convert(z.re.dtype()))
}

fn by_fixed_integer(z: Complex<'_>, n: f64) -> Complex<'_> {
    let count = n.abs() as u32;
    let factors = (0..).zip(squares(z)).filter(|(bit, _)| count >> bit & 1 == 1);
    let product = factors.map(|(_, square)| square).reduce(multiply).unwrap_or(z);
    if n < 0.0 { divide(z.constant(1.0, 0.0), product) } else { product }
}

/// The same products as for a fixed exponent, picked by the bits of each element of `n`.
fn by_integer<'g>(z: Complex<'g>, n: Real<'g>) -> Complex<'g> {
    let (mut product, mut count) = (z, n.abs());
    let mut has_factor = n.constant(0.0).convert(DType::Bool);
    for square in squares(z) {
        let half = (count * 0.5).floor();
        let is_odd = count.above(half + half);
        let with_square = has_factor.choose(multiply(product, square), square);
        product = is_odd.choose(with_square, product);
        (count, has_factor) = (half, has_factor | is_odd);
    }
    n.below(0.0).choose(divide(z.constant(1.0, 0.0), product), product)
}

/// `z`, `z**2`, `z**4` and so on, for each bit of a small integer.
fn squares(z: Complex<'_>) -> impl Iterator<Item = Complex<'_>> {
    std::iter::successors(Some(z), |&z| Some(multiply(z, z))).take(SMALL.ilog2() as usize + 1)
}
