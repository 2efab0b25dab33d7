//! Float `//`, `%` and `fmod`, with NumPy's bits.

use super::power_of_two;
use crate::lanes::{Float, Handle, Mask, Rounding, Routine};

const FMOD: Routine = Routine { name: "fmod", function: scalar_fmod };

/// A division by a positive number, whose quotient may have been rounded up to a whole number.
struct Division<'b> {
    dividend: Float<'b>,
    divisor: Float<'b>,
    /// The floor of the true quotient, or one more.
    quotient: Float<'b>,
    /// What that leaves, rounded once. It is exact and negative if the quotient is too large, and
    /// NaN if the dividend is infinite or the divisor is zero.
    rest: Float<'b>,
}

impl<'b> Division<'b> {
    /// Of `a` by `b`, both with the sign of `b` taken out.
    fn new(a: Float<'b>, b: Float<'b>) -> Division<'b> {
        let (dividend, divisor) = (a ^ b.sign_bit(), b.abs());
        let quotient = (dividend / divisor).round(Rounding::Down);
        // An infinite divisor goes zero times, and must not make that product NaN.
        let finite = divisor.at_most(a.pick(f32::MAX.into(), f64::MAX));
        Division { dividend, divisor, quotient, rest: (-quotient).mul_add(finite, dividend) }
    }

    /// Where there is a remainder, but the quotient leaves fewer than `spare` bits unused.
    fn is_huge(&self, spare: u8) -> Mask<'b> {
        let limit = power_of_two(self.quotient.fraction_bits() + 1 - spare);
        self.quotient.abs().ge(limit) & self.rest.eq(self.rest)
    }

    /// The exact remainder with the dividend's sign, for a quotient of any size.
    fn slow_rest(&self) -> Float<'b> {
        self.dividend.resize(64).call(FMOD, self.divisor.resize(64)).resize(self.dividend.width())
    }

    /// The remainder that is not negative.
    fn remainder(&self) -> Float<'b> {
        let rest = self.is_huge(0).select_rarely(self.slow_rest(), self.rest);
        rest + rest.lt(0.0).select(self.divisor, rest.splat(0.0))
    }
}

/// The remainder with the sign of `a`.
pub(super) fn fmod<'b>(a: Float<'b>, b: Float<'b>) -> Float<'b> {
    Division::new(a.abs(), b.abs()).remainder() | a.sign_bit()
}

/// The remainder with the sign of `b`.
pub(super) fn remainder<'b>(a: Float<'b>, b: Float<'b>) -> Float<'b> {
    Division::new(a, b).remainder() | b.sign_bit()
}

/// NumPy takes the remainder away, divides, and snaps to a whole number. With three bits to
/// spare, that is the floor of the true quotient.
pub(super) fn floor_divide<'b>(a: Float<'b>, b: Float<'b>) -> Float<'b> {
    let division = Division::new(a, b);
    let one_where = |mask: Mask<'b>| mask.select(1.0, a.splat(0.0));
    let floor = division.quotient - one_where(division.rest.lt(0.0));
    let floor = (a.abs().eq(f64::INFINITY) & b.ne(0.0)).select(f64::NAN, floor);

    let rest = division.slow_rest();
    let nearly = (division.dividend - rest) / division.divisor - one_where(rest.lt(0.0));
    let below = nearly.round(Rounding::Down);
    let snapped = below + one_where((nearly - below).gt(0.5));
    division.is_huge(3).select_rarely(snapped, floor)
}

extern "C" fn scalar_fmod(a: u64, b: u64) -> u64 {
    (f64::from_bits(a) % f64::from_bits(b)).to_bits()
}
