//! The exponentials and the hyperbolic functions.
//!
//! Each multiplies a growing function of the real part by a sine or a cosine. Where the first
//! could overflow before the product does, it is applied as two factors.

use std::f64::consts::LN_2;

use super::handle::{Complex, Real};

/// From here on, `exp(-x)` is nothing beside `exp(x)`, whose square is still a `float32`.
const LARGE: f64 = 40.0;

pub(super) fn exp(z: Complex<'_>) -> Complex<'_> {
    spiral(z, Real::exp, z.re.by_width(88.0, 709.0))
}

pub(super) fn exp2(z: Complex<'_>) -> Complex<'_> {
    spiral(Complex::new(z.re, z.im * LN_2), Real::exp2, z.re.by_width(127.0, 1023.0))
}

/// `power(x) * (cos(y) + i sin(y))`, where `power` is finite up to `limit`.
fn spiral<'g>(z: Complex<'g>, power: fn(Real<'g>) -> Real<'g>, limit: f64) -> Complex<'g> {
    let is_large = z.re.above(limit);
    let radius = power(is_large.select(z.re * 0.5, z.re));
    let rest = is_large.select(radius, radius.constant(1.0));
    // An infinite radius stays infinite at any angle, and a zero one stays zero.
    let turn = turn(z);
    let vanishes = z.re.equals(f64::NEG_INFINITY) & !z.im.is_finite();
    let im = vanishes.select(radius.copysign(z.im), radius * turn.im * rest);
    Complex::new(radius * turn.re * rest, z.im.equals(0.0).select(z.im, im))
}

pub(super) fn expm1(z: Complex<'_>) -> Complex<'_> {
    let (whole, Complex { re: cosine, im: sine }) = (exp(z), turn(z));
    let versine = cosine.above(0.0).select(sine * sine / (1.0 + cosine), 1.0 - cosine);
    let near_zero = z.re.expm1() * cosine - versine;
    Complex::new(z.re.abs().below(1.0).select(near_zero, whole.re - 1.0), whole.im)
}

pub(super) fn sinh(z: Complex<'_>) -> Complex<'_> {
    let (Hyperbola { sinh, cosh, rest }, turn) = (Hyperbola::at(z.re), turn(z));
    let re = z.re.equals(0.0).select(z.re * unit(turn.re), sinh * turn.re * rest);
    Complex::new(re, z.im.equals(0.0).select(z.im, cosh * turn.im * rest))
}

pub(super) fn cosh(z: Complex<'_>) -> Complex<'_> {
    let (Hyperbola { sinh, cosh, rest }, turn) = (Hyperbola::at(z.re), turn(z));
    let on_axis = z.re.equals(0.0) | z.im.equals(0.0);
    let zero = unit(z.re) * unit(turn.im) * 0.0;
    Complex::new(cosh * turn.re * rest, on_axis.select(zero, sinh * turn.im * rest))
}

/// `(sinh(x) cosh(x) + i sin(y) cos(y)) / (sinh(x)**2 + cos(y)**2)`, in which nothing cancels.
pub(super) fn tanh(z: Complex<'_>) -> Complex<'_> {
    let (Hyperbola { sinh, cosh, rest }, turn) = (Hyperbola::at(z.re), turn(z));
    let denominator = sinh * sinh + turn.re * turn.re;
    let is_saturated = z.re.abs().above(LARGE) & !turn.re.is_nan();
    let re = is_saturated.select(unit(z.re), sinh * cosh / denominator);
    let im = turn.im * turn.re / (denominator * rest * rest);
    let is_flat = z.im.equals(0.0) | z.re.is_infinite() & !z.im.is_finite();
    Complex::new(z.re.equals(0.0).select(z.re, re), is_flat.select(unit(z.im) * 0.0, im))
}

/// `cos(y) + i sin(y)`. Where `x` is infinite and `y` is no angle, the cosine is one.
fn turn(z: Complex<'_>) -> Complex<'_> {
    let is_lost = z.re.is_infinite() & !z.im.is_finite();
    Complex::new(is_lost.select(1.0, z.im.cos()), z.im.sin())
}

/// One, with the sign of `x`.
fn unit(x: Real<'_>) -> Real<'_> {
    x.constant(1.0).copysign(x)
}

/// `sinh(x)` and `cosh(x)`, each short of the factor `rest`.
struct Hyperbola<'g> {
    sinh: Real<'g>,
    cosh: Real<'g>,
    rest: Real<'g>,
}

impl<'g> Hyperbola<'g> {
    fn at(x: Real<'g>) -> Self {
        let is_large = x.abs().above(LARGE);
        let excess = is_large.select(x.abs() * 0.5, x.abs()).expm1();
        let (rising, falling) = (excess + 1.0, 1.0 / (excess + 1.0));
        let sinh = is_large.select(rising, excess + excess * falling) * 0.5;
        let cosh = is_large.select(rising, rising + falling) * 0.5;
        Hyperbola { sinh: sinh.copysign(x), cosh, rest: is_large.select(rising, x.constant(1.0)) }
    }
}
