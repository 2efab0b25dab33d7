//! Random operands, drawn mostly from where the math functions are hard.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2, SQRT_2};

use fastrand::Rng;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;

use super::reference::{HALF_PI, POINT};
use super::{Format, arity};

/// A column of `count` operands for each parameter of the function `name`. They are not yet
/// rounded to the `format`.
pub fn sample(name: &str, format: Format, count: usize, seed: u64) -> Vec<Vec<f64>> {
    let mut source = Source { rng: Rng::with_seed(seed), format };
    let is_trig = matches!(name, "sin" | "cos" | "tan");
    let mut rows = Vec::with_capacity(count);
    rows.extend((0..count).map(|_| match name {
        "power" => source.base_and_exponent(),
        _ if is_trig && source.rng.u8(..4) == 0 => [source.near_quarter_turn(); 2],
        _ => source.pair(),
    }));
    if is_trig {
        rows.extend(closest_to_quarter_turns(format).map(|angle| [angle; 2]));
    }
    (0..arity(name)).map(|place| rows.iter().map(|row| row[place]).collect()).collect()
}

struct Source {
    rng: Rng,
    format: Format,
}

impl Source {
    fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.rng.f64()
    }

    fn signed(&mut self, magnitude: f64) -> f64 {
        if self.rng.bool() { -magnitude } else { magnitude }
    }

    /// Random in all its bits, in one of these binades.
    fn in_binades(&mut self, low: i32, high: i32) -> f64 {
        libm::ldexp(self.uniform(1.0, 2.0), self.rng.i32(low..=high))
    }

    /// `centre`, with any number of its bits disturbed.
    fn near(&mut self, centre: f64) -> f64 {
        let change = self.in_binades(-self.format.precision - 1, -3);
        centre + centre * self.signed(change)
    }

    /// The binades where results overflow, turn subnormal and vanish.
    fn edge(&mut self) -> f64 {
        let Format { precision, least, .. } = self.format;
        let edges = [2 - least, 3 - least, least, least - precision, precision, precision + 1];
        self.rng.choice(edges).unwrap().into()
    }

    fn operand(&mut self) -> f64 {
        let Format { precision, least, .. } = self.format;
        let (edge, step) = (self.edge().abs(), f64::from(self.rng.i32(1..12)));
        let magnitude = match self.rng.u8(..10) {
            0 => self.in_binades(least - precision, 1 - least),
            1 => self.in_binades(-precision - 4, precision + 4),
            2..5 => self.in_binades(-4, 2),
            5 => self.uniform(0.0, edge * LN_2),
            6 => self.uniform(0.0, 30.0),
            7 => self.near(1.0),
            8 => {
                let scaled = [edge, edge * LN_2, edge * LN_2 / 2.0, (edge * LN_2).sqrt()];
                let centre = self.rng.choice(scaled).unwrap();
                self.near(centre)
            }
            _ => {
                let seams = [step * LN_2 / 4.0, 0.5, SQRT_2, FRAC_1_SQRT_2, SQRT_2 - 1.0];
                let centre = self.rng.choice(seams).unwrap();
                self.near(centre)
            }
        };
        self.signed(magnitude)
    }

    fn pair(&mut self) -> [f64; 2] {
        let x = self.operand();
        let ratio = self.in_binades(-4, 3);
        [x, if self.rng.bool() { self.operand() } else { self.signed(x * ratio) }]
    }

    /// Mostly with a result that is in range, or at its edge.
    fn base_and_exponent(&mut self) -> [f64; 2] {
        let (x, edge) = (self.operand(), self.edge());
        let doublings = if self.rng.bool() { self.near(edge) } else { self.uniform(0.0, edge) };
        let y = doublings / self.format.round(x).abs().log2();
        match self.rng.u8(..8) {
            0 => self.pair(),
            1 => [x, y.round()],
            _ => [x.abs(), y],
        }
    }

    fn near_quarter_turn(&mut self) -> f64 {
        let angle = self.in_binades(0, 26).floor() * FRAC_PI_2 / 2.0;
        let angle = if self.rng.bool() { self.near(angle) } else { angle };
        self.signed(angle)
    }
}

/// For each spacing of floats, the multiples of it that come closest to a multiple of `pi/2`:
/// the last denominators of a continued fraction.
fn closest_to_quarter_turns(format: Format) -> impl Iterator<Item = f64> {
    let limit = 1_u64 << format.precision;
    (1 - format.precision..=2 - format.least - format.precision).flat_map(move |exponent| {
        let mut divisor = HALF_PI.clone();
        let mut rest = (BigInt::from(1) << (exponent + POINT)) % &divisor;
        let mut denominators = [0_u64, 1];
        loop {
            let (quotient, remainder) = divisor.div_rem(&rest);
            let next: BigInt = quotient * denominators[1] + denominators[0];
            let Some(next) = next.to_u64().filter(|&next| next < limit) else { break };
            (divisor, rest, denominators) = (rest, remainder, [denominators[1], next]);
        }
        denominators.map(|multiple| libm::ldexp(multiple as f64, exponent))
    })
}
