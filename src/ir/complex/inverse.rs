//! The logarithms and the inverse trigonometric functions.
//!
//! The sign of a zero says which side of a branch cut an operand is on.

use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

use super::arithmetic::sqrt;
use super::handle::{Complex, Real, two_to};

pub(super) fn log(z: Complex<'_>) -> Complex<'_> {
    let (x, y) = (z.re.abs(), z.im.abs());
    let (major, minor) = (z.extent(), x.above(y).select(y, x));
    let excess = (major - 1.0) * (major + 1.0) + minor * minor;
    Complex::new(log_abs(z, excess), z.im.arctan2(z.re))
}

pub(super) fn log1p(z: Complex<'_>) -> Complex<'_> {
    let sum = Complex::new(z.re + 1.0, z.im);
    let excess = z.re * (z.re + 2.0) + z.im * z.im;
    Complex::new(log_abs(sum, excess), sum.im.arctan2(sum.re))
}

/// `log(abs(z))`, where `excess` is `abs(z)**2 - 1` and is accurate near the unit circle.
fn log_abs<'g>(z: Complex<'g>, excess: Real<'g>) -> Real<'g> {
    let (extent, (limit, shift)) = (z.extent(), excess.by_width((50, 90), (500, 600)));
    let by_range = |huge: f64, tiny: f64, otherwise: f64| {
        let lower = extent.below(two_to(-limit)).select(tiny, extent.constant(otherwise));
        extent.above(two_to(limit)).select(huge, lower)
    };
    let scale = by_range(two_to(-shift), two_to(shift), 1.0);
    let offset = by_range(f64::from(shift) * LN_2, -f64::from(shift) * LN_2, 0.0);

    let is_near = excess.abs().below(0.5);
    let square = is_near.select(1.0 + excess, z.map(|part| part * scale).squared_magnitude());
    let rounded_away = (excess - (square - 1.0)) * 0.5;
    let log = square.log() * 0.5 + is_near.select(rounded_away, offset);
    z.is_infinite().select(f64::INFINITY, log)
}

pub(super) fn arcsin(z: Complex<'_>) -> Complex<'_> {
    let Ellipse { x, minus, plus, height } = Ellipse::through(z);
    let across = z.is_infinite().select(z.im.abs(), minus.re * plus.re + minus.im * plus.im);
    let angle = z.re.equals(0.0).select(0.0, x.arctan2(across));
    Complex::new(angle.copysign(z.re), height.copysign(z.im))
}

pub(super) fn arccos(z: Complex<'_>) -> Complex<'_> {
    let (angle, height) = angle_and_height(z);
    Complex::new(angle, -height.copysign(z.im))
}

pub(super) fn arccosh(z: Complex<'_>) -> Complex<'_> {
    let (angle, height) = angle_and_height(z);
    Complex::new(height, angle.copysign(z.im))
}

/// The magnitudes of the parts of `arccos(z)`.
fn angle_and_height(z: Complex<'_>) -> (Real<'_>, Real<'_>) {
    let Ellipse { minus, plus, height, .. } = Ellipse::through(z);
    let halfway = Complex::new(plus.re, minus.re);
    let halfway = z.re.below(0.0).choose(halfway.swap(), halfway);
    let toward = z.is_infinite().choose(Complex::new(z.re, z.im.abs()), halfway);
    let angle = toward.im.arctan2(toward.re);
    let angle = z.is_infinite().select(angle, angle + angle);
    (z.re.equals(0.0).select(FRAC_PI_2, angle), height)
}

/// What the inverse sine and cosine share in Kahan's formulas. They are taken in the first
/// quadrant, where every sum is of positive terms.
struct Ellipse<'g> {
    /// `abs(z.real)`, scaled as the roots' squares are.
    x: Real<'g>,
    /// The conjugate of `sqrt(1 - z)`.
    minus: Complex<'g>,
    /// `sqrt(1 + z)`.
    plus: Complex<'g>,
    /// The magnitude of the imaginary part of either function.
    height: Real<'g>,
}

impl<'g> Ellipse<'g> {
    fn through(z: Complex<'g>) -> Self {
        // A quarter of a huge operand has the same angle, and products that cannot overflow.
        let is_huge = z.extent().above(two_to(100));
        let scale = is_huge.select(0.25, z.re.constant(1.0));
        let Complex { re: x, im: y } = z.map(|part| part.abs() * scale);
        let (minus, plus) = (sqrt(Complex::new(1.0 - x, y)), sqrt(Complex::new(1.0 + x, y)));
        let height = (minus.re * plus.im + minus.im * plus.re).arcsinh();
        let height = is_huge.select(height + 2.0 * LN_2, height);
        Ellipse { x, minus, plus, height: z.is_infinite().select(f64::INFINITY, height) }
    }
}

/// The real part is `log1p(4x / abs(1 - z)**2) / 4`.
pub(super) fn arctanh(z: Complex<'_>) -> Complex<'_> {
    let Complex { re: x, im: y } = z.map(Real::abs);
    let distance = (1.0 - x).hypot(y);
    // Next to the pole the ratio would overflow, so its fourth root stands in.
    let at_pole = distance.below(two_to(x.by_width(-60, -500)));
    let ratio = at_pole.select(SQRT_2 / distance.sqrt(), x / distance / distance * 4.0);
    let re = ratio.log1p() * at_pole.select(1.0, x.constant(0.25));
    let re = (z.is_infinite() | x.equals(0.0)).select(0.0, re);

    let im = y.arctan2(((1.0 - x) * (1.0 + x) - y * y) * 0.5) * 0.5;
    let im = y.is_infinite().select(FRAC_PI_2, im);
    Complex::new(re.copysign(z.re), im.copysign(z.im))
}
