//! Numbers of about 104 bits, with an exponent that never runs out.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// `(high + low) * 2^exponent`, where `high` is zero or its magnitude is in `[1, 2)`.
#[derive(Clone, Copy, Debug)]
pub struct Real {
    high: f64,
    low: f64,
    pub exponent: i32,
}

/// Below every other, so that zero is the smaller in a sum.
const ZERO_EXPONENT: i32 = i32::MIN / 4;

fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023).clamp(0, 2047) as u64) << 52)
}

fn two_sum(x: f64, y: f64) -> (f64, f64) {
    let sum = x + y;
    let y_part = sum - x;
    (sum, (x - (sum - y_part)) + (y - y_part))
}

impl Real {
    pub fn new(high: f64, low: f64, exponent: i32) -> Real {
        let (high, low) = two_sum(high, low);
        if high == 0.0 {
            return Real { high, low: 0.0, exponent: ZERO_EXPONENT };
        }
        let excess = (high.abs().to_bits() >> 52) as i32 - 1023;
        let scale = two_to(-excess);
        Real { high: high * scale, low: low * scale, exponent: exponent + excess }
    }

    /// Times `2^exponent`.
    pub fn scaled(self, exponent: i32) -> Real {
        Real { exponent: self.exponent + exponent, ..self }
    }

    pub fn to_f64(self) -> f64 {
        libm::ldexp(self.high, self.exponent)
    }

    pub fn is_zero(self) -> bool {
        self.high == 0.0
    }

    pub fn is_negative(self) -> bool {
        self.high.is_sign_negative()
    }

    pub fn abs(self) -> Real {
        if self.is_negative() { -self } else { self }
    }

    /// The floor of the logarithm to base 2.
    pub fn binade(self) -> i32 {
        self.exponent - i32::from(self.high.abs() == 1.0 && self.high * self.low < 0.0)
    }

    pub fn sqrt(self) -> Real {
        if self.is_zero() {
            return self;
        }
        let half = self.exponent >> 1;
        let rough = Real::from(self.scaled(-2 * half).to_f64().sqrt()).scaled(half);
        (rough + self / rough).scaled(-1)
    }
}

impl From<f64> for Real {
    fn from(number: f64) -> Real {
        let (fraction, exponent) = libm::frexp(number);
        Real::new(fraction, 0.0, exponent)
    }
}

impl Neg for Real {
    type Output = Real;

    fn neg(self) -> Real {
        Real { high: -self.high, low: -self.low, ..self }
    }
}

impl<T: Into<Real>> Add<T> for Real {
    type Output = Real;

    fn add(self, other: T) -> Real {
        let other = other.into();
        let (x, y) = if self.exponent >= other.exponent { (self, other) } else { (other, self) };
        // Leaving out what is this small keeps every part far from underflow.
        if x.exponent - y.exponent > 400 {
            return x;
        }
        let scale = two_to(y.exponent - x.exponent);
        let (high, high_lost) = two_sum(x.high, y.high * scale);
        let (low, low_lost) = two_sum(x.low, y.low * scale);
        let (high, middle) = two_sum(high, high_lost + low);
        Real::new(high, middle + low_lost, x.exponent)
    }
}

impl<T: Into<Real>> Sub<T> for Real {
    type Output = Real;

    fn sub(self, other: T) -> Real {
        self + -other.into()
    }
}

impl<T: Into<Real>> Mul<T> for Real {
    type Output = Real;

    fn mul(self, other: T) -> Real {
        let other = other.into();
        let high = self.high * other.high;
        let cross = self.high * other.low + self.low * other.high;
        let lost = self.high.mul_add(other.high, -high);
        Real::new(high, lost + cross, self.exponent + other.exponent)
    }
}

impl<T: Into<Real>> Div<T> for Real {
    type Output = Real;

    fn div(self, other: T) -> Real {
        let other = other.into();
        let high = self.high / other.high;
        let rest = (-high).mul_add(other.high, self.high) + (self.low - high * other.low);
        Real::new(high, rest / other.high, self.exponent - other.exponent)
    }
}
