//! Numbers as exact integers, which owe nothing to float arithmetic or to the interpreter.

use std::ops::RangeInclusive;

use numfuse::{DType, Kind};

/// The value of an element of any dtype.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// `±digits * 2^exponent`.
    Finite {
        negative: bool,
        digits: u128,
        exponent: i64,
    },
    Infinite {
        negative: bool,
    },
    Nan,
}

/// The stored bits of the significand, and the exponent's bias.
fn format(dtype: DType) -> (i64, i64) {
    match dtype {
        DType::Float16 => (10, 15),
        DType::BFloat16 => (7, 127),
        DType::Float32 => (23, 127),
        _ => (52, 1023),
    }
}

pub fn range(dtype: DType) -> RangeInclusive<i128> {
    match dtype.kind() {
        Kind::Bool => 0..=1,
        Kind::Signed => -1 << (dtype.bits() - 1)..=(1 << (dtype.bits() - 1)) - 1,
        _ => 0..=(1 << dtype.bits()) - 1,
    }
}

/// The value of an element of an integer type or `bool`.
pub fn integer(bits: u64, dtype: DType) -> i128 {
    let value = i128::from(bits);
    if range(dtype).contains(&value) { value } else { value - (1 << dtype.bits()) }
}

/// The low bits of `value`.
pub fn wrap(value: i128, dtype: DType) -> u64 {
    value as u64 & (u64::MAX >> (64 - dtype.bits()))
}

impl Number {
    pub fn whole(value: i128) -> Number {
        Number::Finite { negative: value < 0, digits: value.unsigned_abs(), exponent: 0 }
    }

    pub fn of(bits: u64, dtype: DType) -> Number {
        if !dtype.is_float() {
            return Number::whole(integer(bits, dtype));
        }
        let (fraction_bits, bias) = format(dtype);
        let negative = bits >> (dtype.bits() - 1) == 1;
        let field = (bits >> fraction_bits) as i64 & (2 * bias + 1);
        let fraction = u128::from(bits) & ((1 << fraction_bits) - 1);
        if field == 2 * bias + 1 {
            return if fraction == 0 { Number::Infinite { negative } } else { Number::Nan };
        }
        let digits = fraction | u128::from(field > 0) << fraction_bits;
        Number::Finite { negative, digits, exponent: field.max(1) - bias - fraction_bits }
    }

    pub fn scaled(mut self, by: i64) -> Number {
        if let Number::Finite { exponent, .. } = &mut self {
            *exponent += by.clamp(-9999, 9999);
        }
        self
    }

    /// The bits of the nearest float, with ties to even.
    pub fn nearest(self, dtype: DType) -> u64 {
        let (fraction_bits, bias) = format(dtype);
        let infinity = (2 * bias as u128 + 1) << fraction_bits;
        let (negative, magnitude) = match self {
            Number::Nan => (false, infinity | 1 << (fraction_bits - 1)),
            Number::Infinite { negative } => (negative, infinity),
            Number::Finite { negative, digits: 0, .. } => (negative, 0),
            Number::Finite { negative, digits, exponent } => {
                let leading = (i64::from(digits.ilog2()) + exponent).max(1 - bias);
                let units = match leading - fraction_bits - exponent {
                    dropped @ ..=0 => digits << -dropped,
                    dropped @ 1..120 => {
                        (digits + (1 << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped
                    }
                    _ => 0,
                };
                (negative, infinity.min((((leading + bias - 1) as u128) << fraction_bits) + units))
            }
        };
        magnitude as u64 | u64::from(negative) << (dtype.bits() - 1)
    }

    /// The whole part. Past 64 bits it keeps only its sign and its low 64 bits.
    pub fn truncated(self) -> Option<i128> {
        let (negative, magnitude) = match self {
            Number::Nan => return None,
            Number::Infinite { negative } => (negative, 1 << 64),
            Number::Finite { negative, digits, exponent: exponent @ ..0 } => {
                (negative, digits >> (-exponent).min(127))
            }
            Number::Finite { negative, digits, exponent } => (negative, digits << exponent.min(64)),
        };
        Some(if negative { -(magnitude as i128) } else { magnitude as i128 })
    }
}

/// The elements of `dtype` where operations change their behaviour, and their neighbours.
pub fn edges(dtype: DType) -> Vec<u64> {
    let mut edges = match dtype.kind() {
        Kind::Bool => vec![0, 1],
        Kind::Float => float_edges(dtype),
        _ => {
            let powers = [1, 3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 53, 63].map(|bit| 1 << bit);
            let near = powers.into_iter().flat_map(|power| [power - 1, power, power + 1]);
            let values = near.chain([0, 5, 10, 100, 3600, 0x5555_5555_5555_5555]);
            values.flat_map(|value: i128| [wrap(value, dtype), wrap(-value, dtype)]).collect()
        }
    };
    edges.sort_unstable();
    edges.dedup();
    edges
}

fn float_edges(dtype: DType) -> Vec<u64> {
    let (fraction_bits, bias) = format(dtype);
    let number = |digits, exponent| Number::whole(digits).scaled(exponent).nearest(dtype);
    let least = 1 - bias - fraction_bits;
    let powers =
        [least, 1 - bias, -1, 0, fraction_bits - 2, fraction_bits, fraction_bits + 1, bias + 1];
    let near = powers.map(|exponent| number(1, exponent)).map(|bits| [bits - 1, bits, bits + 1]);
    let others = [
        (3, -1),
        (5, -1),
        (3, 0),
        (7, 0),
        (1000, 0),
        (1 << 60, bias - 60),
        (0x1999_9999_9999_999a, -64),
    ];
    let positive = near.concat().into_iter().chain(others.map(|(digits, by)| number(digits, by)));
    let positive = positive.chain([Number::Nan.nearest(dtype), u64::MAX >> (65 - dtype.bits())]);
    positive.flat_map(|bits| [bits, bits | 1 << (dtype.bits() - 1)]).collect()
}

/// Random elements, with every length of integer and every exponent equally likely.
pub fn scattered(dtype: DType, count: usize, seed: u64) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut next = || match dtype.kind() {
        Kind::Bool => random.u64(..2),
        Kind::Float => random.u64(..) >> (64 - dtype.bits()),
        _ => wrap((random.i64(..) >> random.u32(64 - dtype.bits()..64)).into(), dtype),
    };
    (0..count).map(|_| next()).collect()
}
