//! Reduces any finite angle by `pi/2`, one lane at a time, in integer arithmetic.

use super::coefficients::{QUARTER_PI, TWO_OVER_PI};
use super::toolkit::two_to;
use super::trig::HUGE;
use crate::lanes::Routine;

/// The remainder, with the quadrant in place of its lowest two bits.
pub const HEAD: Routine = Routine { name: "huge_angle_head", function: head };
/// What the head lacks.
pub const TAIL: Routine = Routine { name: "huge_angle_tail", function: tail };

extern "C" fn head(bits: u64, _: u64) -> u64 {
    reduce(f64::from_bits(bits)).map_or(0, |(head, _)| head.to_bits())
}

extern "C" fn tail(bits: u64, _: u64) -> u64 {
    reduce(f64::from_bits(bits)).map_or(0, |(_, tail)| tail.to_bits())
}

/// The head and the tail, or `None` if `x` is not huge.
#[inline]
fn reduce(x: f64) -> Option<(f64, f64)> {
    if !x.is_finite() || x.abs() <= HUGE.single {
        return None;
    }
    let turns = turns(x.abs());
    let turns = if x < 0.0 { turns.wrapping_neg() } else { turns };
    let quadrant = (turns.wrapping_add(1 << 125) >> 126) as u64;

    // The signed fraction of a quadrant. Cancellation takes 62 of its bits at most.
    let fraction = (turns << 2) as i128;
    let cancelled = (fraction ^ fraction >> 127).leading_zeros() - 1;
    let fraction = fraction << cancelled;
    let upper = (fraction >> 75) as i64 as f64;
    let lower = ((fraction >> 22) as i64 & ((1 << 53) - 1)) as f64 * two_to(-53);
    let [high, low] = QUARTER_PI.double.map(|part| part * two_to(-52 - i64::from(cancelled)));
    let rest = upper.mul_add(low, lower * high);
    let head = f64::from_bits(upper.mul_add(high, rest).to_bits() & !3 | quadrant);
    Some((head, upper.mul_add(high, -head) + rest))
}

/// The fraction of a whole turn that `magnitude` ends on, in units of `2^-128`.
fn turns(magnitude: f64) -> u128 {
    let bits = magnitude.to_bits();
    let (significand, exponent) = (bits & ((1 << 52) - 1) | 1 << 52, (bits >> 52) as i64 - 1075);
    // Earlier bits of `2/pi` only add whole turns, and bits past these 192 are too small.
    let first = (exponent + 62) as usize;
    let product = |word: usize| {
        let [upper, lower] = [0, 1].map(|next| u128::from(TWO_OVER_PI[first / 64 + word + next]));
        let window = ((upper << 64 | lower) >> (64 - first % 64)) as u64;
        u128::from(window) * u128::from(significand)
    };
    (product(0) << 64).wrapping_add(product(1)).wrapping_add(product(2) >> 64)
}
