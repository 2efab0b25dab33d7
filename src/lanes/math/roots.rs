//! `hypot` and `cbrt`.

use super::coefficients::{self, CBRT_OFFSET};
use super::toolkit::{is_subnormal, ordered, pass_infinity, polynomial, two_to, unit_of};
use super::{Bound, Definition};
use crate::lanes::{Float, Handle};

pub const HYPOT: Definition = Definition::Binary(hypot, Bound { single: 1, double: 1 });

fn hypot<'b>(x: Float<'b>, y: Float<'b>) -> Float<'b> {
    let (lesser, greater) = ordered(x.abs(), y.abs());
    let (unit, scale) = unit_of(greater);
    let (short, long) = (lesser * scale, greater * scale);
    let length = long.mul_add(long, short * short).sqrt() * unit;
    // An infinity outweighs a NaN.
    (lesser.eq(f64::INFINITY) | greater.eq(f64::INFINITY)).select(f64::INFINITY, length)
}

pub const CBRT: Definition = Definition::Unary(cbrt, Bound { single: 2, double: 2 });

/// For any guess `r` at `a^(-1/3)`, the root is `a r^2 (1 - e)^(-2/3)`, where `e = 1 - a r^3`.
fn cbrt(x: Float<'_>) -> Float<'_> {
    const LIFT: i64 = 18;
    let subnormal = is_subnormal(x.abs());
    let a = subnormal.select_rarely(x.abs() * two_to(3 * LIFT), x.abs());
    let guess = inverse_cube_root_guess(a);
    let rough = a * (guess * guess);
    let e = (-rough).mul_add(guess, 1.0);
    let root = (rough * e).mul_add(polynomial(e, coefficients::CBRT.of(x)), rough);
    pass_infinity(a, subnormal.select_rarely(root * two_to(-LIFT), root)) | x.sign_bit()
}

/// A float's bits are nearly its logarithm, so a third of them is nearly its cube root. The
/// leading bits are divided as the fraction of a float, since lanes have no integer division.
fn inverse_cube_root_guess(a: Float<'_>) -> Float<'_> {
    let dropped = a.width() - a.fraction_bits();
    let (unit, binade) =
        (two_to(a.fraction_bits().into()), two_to((a.fraction_bits() - dropped).into()));
    let leading = (a.to_bits().unsigned() >> dropped).bits_as_float() | unit;
    let start = (unit + a.bias() as f64 * binade) * 4.0 / 3.0 - CBRT_OFFSET * binade;
    (leading.mul_add(-1.0 / 3.0, start).to_bits() << dropped).bits_as_float()
}
