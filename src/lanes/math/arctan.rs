//! `arctan` and `arctan2`, as a multiple of `pi/4` plus or minus the `arctan` of a small quotient.

use super::coefficients::{self, ARCTAN_LIMIT, QUARTER_PI};
use super::toolkit::{
    least_normal, nan_where, only_where, ordered, polynomial, rough_reciprocal, unit_of,
};
use super::{Bound, Definition};
use crate::lanes::{Float, Handle};

pub const ARCTAN: Definition = Definition::Unary(arctan, Bound { single: 2, double: 1 });

fn arctan(x: Float<'_>) -> Float<'_> {
    let a = x.abs();
    let axis = only_where(a.gt(1.0), x.splat(-2.0));
    let slope = Slope::new(axis, a.at_most(1.0), a.at_least(1.0));
    slope.angle(slope.rise / slope.run, None) | x.sign_bit()
}

pub const ARCTAN2: Definition = Definition::Binary(arctan2, Bound { single: 2, double: 1 });

fn arctan2<'b>(y: Float<'b>, x: Float<'b>) -> Float<'b> {
    let (lesser, greater) = ordered(x.abs(), y.abs());
    let backward = only_where(x.to_bits().lt(0), x.splat(-4.0));
    let axis = y.abs().gt(x.abs()).select(x.sign_bit() ^ -2.0, backward);
    // In both branches, two infinities have the slope 1, and two zeros the slope 0.
    let angle = if x.width() == 32 {
        let quotient = only_where(greater.ne(0.0), (lesser / greater).min_or(1.0));
        Slope::new(axis, lesser, greater).angle(quotient, None)
    } else {
        // Scaling keeps the sum from overflowing, and the residual from underflowing.
        let (_, scale) = unit_of(greater);
        let scale = only_where(greater.ne(f64::INFINITY), scale);
        let [rise, run] = [lesser, greater].map(|side| (side * scale).min_or(4.0));
        let slope = Slope::new(axis, rise, run.max_or(least_normal(x)));
        let quotient = slope.rise / slope.run;
        let residual = (-quotient).mul_add(slope.run, slope.rise);
        slope.angle(quotient, Some(residual * rough_reciprocal(slope.run)))
    };
    nan_where((lesser + greater).is_nan(), angle | y.sign_bit())
}

/// The angle `|eighths pi/4 + arctan(rise / run)|`.
struct Slope<'b> {
    eighths: Float<'b>,
    rise: Float<'b>,
    run: Float<'b>,
}

impl<'b> Slope<'b> {
    /// For `rise` up to `run`. In `f64`, a steep slope is measured from the diagonal.
    fn new(eighths: Float<'b>, rise: Float<'b>, run: Float<'b>) -> Slope<'b> {
        if rise.width() == 32 {
            return Slope { eighths, rise, run };
        }
        let steep = rise.gt(run * ARCTAN_LIMIT);
        Slope {
            eighths: eighths + only_where(steep, rise.splat(1.0)),
            rise: rise - only_where(steep, run),
            run: run + only_where(steep, rise),
        }
    }

    /// The angle, given the rounded `quotient` and perhaps what its rounding `lost`.
    fn angle(&self, quotient: Float<'b>, lost: Option<Float<'b>>) -> Float<'b> {
        let ([high, low], square) = (QUARTER_PI.of(quotient), quotient * quotient);
        let series = polynomial(square, coefficients::ARCTAN.of(quotient));
        let small = lost.map_or_else(|| self.eighths * low, |lost| self.eighths.mul_add(low, lost));
        self.eighths.mul_add(high, quotient + (square * quotient).mul_add(series, small)).abs()
    }
}
