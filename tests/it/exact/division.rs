//! `//`, `%` and `fmod`, by literals, scalars and arrays.

use numfuse::{Array, DType};

use super::reference::{Number, edges, integer, range, scattered, wrap};
use super::{
    agree, assert_never_rare, column, elements, expect, float_types, integer_types, pairs,
};
use crate::support::{EMULATED, to_f64};

const ALL_THREE: &str = "a // b, a % b, fmod(a, b)";

/// The results of [`ALL_THREE`].
fn divide(a: &Array, divisors: impl Iterator<Item = u64> + Clone) -> [Array; 3] {
    let dtype = a.dtype();
    let operations: [fn(i128, i128) -> i128; 3] = [
        |a, b| (a * b.signum()).div_euclid(b.abs()),
        |a, b| (a * b.signum()).rem_euclid(b.abs()) * b.signum(),
        |a, b| a % b,
    ];
    operations.map(|operation| {
        let results = elements(a).zip(divisors.clone()).map(|(a, b)| match b {
            0 => 0,
            _ => wrap(operation(integer(a, dtype), integer(b, dtype)), dtype),
        });
        column(dtype, results)
    })
}

/// Every byte, or the edges and `count` others.
fn samples(dtype: DType, count: usize) -> Vec<u64> {
    match dtype.bits() {
        8 => (0..256).collect(),
        _ => [edges(dtype), scattered(dtype, count, 4)].concat(),
    }
}

/// Samples, and the multiples of `divisor` furthest from zero, where a reciprocal errs most.
fn dividends(dtype: DType, divisor: u64) -> Array {
    let divisor = integer(divisor, dtype).abs().max(1);
    let ends = [*range(dtype).start(), *range(dtype).end(), divisor];
    let multiples =
        ends.into_iter().flat_map(|end| (-1..2).map(move |step| (end / divisor + step) * divisor));
    let beside =
        multiples.flat_map(|multiple| (multiple - 1..=multiple + 1).map(|a| wrap(a, dtype)));
    column(dtype, beside.chain(samples(dtype, 400)))
}

#[test]
fn integers_by_an_array() {
    for dtype in integer_types() {
        let samples = samples(dtype, 150);
        let [a, b] = pairs((dtype, &samples), (dtype, &samples));
        let expected = divide(&a, elements(&b).collect::<Vec<_>>().into_iter());
        assert_never_rare(&expect(ALL_THREE, &[&a, &b], &expected));
    }
}

#[test]
fn integers_by_one_divisor_for_each_row() {
    for dtype in integer_types() {
        let divisors = samples(dtype, 150);
        let rows: Vec<Array> = divisors.iter().map(|&b| dividends(dtype, b)).collect();
        let shape = [rows.len(), rows[0].len()];
        let a = Array::from_bits(dtype, &shape, rows.iter().flat_map(elements)).unwrap();
        let b = Array::from_bits(dtype, &[rows.len(), 1], divisors.iter().copied()).unwrap();
        let expected = divide(&a, divisors.iter().flat_map(|&b| std::iter::repeat_n(b, shape[1])))
            .map(|flat| Array::from_bits(dtype, &shape, elements(&flat)).unwrap());
        expect(ALL_THREE, &[&a, &b], &expected);
    }
}

#[test]
fn integers_by_a_scalar() {
    for dtype in integer_types() {
        for divisor in [0, 1, -1, 7, -100, *range(dtype).start(), *range(dtype).end()] {
            let divisor = wrap(divisor, dtype);
            let (a, b) =
                (dividends(dtype, divisor), Array::from_bits(dtype, &[], [divisor]).unwrap());
            expect(ALL_THREE, &[&a, &b], &divide(&a, std::iter::repeat(divisor)));
        }
    }
}

#[test]
fn integers_by_a_literal() {
    for dtype in integer_types() {
        let divisors =
            [samples(dtype, 16), [7, 14, 28, 641].map(|b| wrap(b, dtype)).into()].concat();
        for divisor in divisors.into_iter().step_by(if EMULATED { 13 } else { 1 }) {
            let (a, b) = (dividends(dtype, divisor), integer(divisor, dtype));
            let text = format!("a // {b}, a % {b}, fmod(a, {b})");
            expect(&text, &[&a], &divide(&a, std::iter::repeat(divisor)));
        }
    }
}

/// Dividends that are known to be small or not negative take shorter routes.
#[test]
fn integers_with_known_bounds() {
    for dtype in integer_types().filter(|dtype| dtype.bits() > 16) {
        let a = dividends(dtype, 3600);
        agree("(a // 3600) % 24, (a >> 11) // 7, (a >> 10) % 1000, (a & 2097151) // 3", &[&a]);
        agree("(a & 255) // 10, (a & 65535) % 7, abs(a) // 7, maximum(a, 0) // 19", &[&a]);
        let [a, b] = pairs((dtype, &samples(dtype, 50)), (dtype, &edges(dtype)));
        agree("(a >> 9) // (b >> 9), (a >> 8) % (b & 255), 1000 // b", &[&a, &b]);
    }
}

/// Dividends beside whole multiples of the divisor, by quotients of every length up to `bits`.
fn near_multiples(dtype: DType, bits: u32) -> [Array; 2] {
    let mut random = fastrand::Rng::with_seed(5);
    let mut next = || {
        let b = Number::whole(random.i64(..).into()).scaled(-random.i64(60..76)).nearest(dtype);
        let length = random.u32(..=bits);
        let product = to_f64(b, dtype) * random.i64(-1 << length..1 << length) as f64;
        let a = Number::of(product.to_bits(), DType::Float64).nearest(dtype);
        (a ^ random.u64(..2), b)
    };
    let (a, b): (Vec<u64>, Vec<u64>) = (0..20_000).map(|_| next()).unzip();
    [column(dtype, a), column(dtype, b)]
}

#[test]
fn floats_with_ordinary_quotients_stay_in_the_fast_loop() {
    for dtype in float_types() {
        let [a, b] = near_multiples(dtype, if dtype == DType::Float64 { 49 } else { 20 });
        assert_never_rare(&agree(ALL_THREE, &[&a, &b]));

        let specials = [0.0, f64::INFINITY, f64::NAN, 0.1, 3.0].into_iter().flat_map(|x| [x, -x]);
        let specials: Vec<u64> =
            specials.map(|x| Number::of(x.to_bits(), DType::Float64).nearest(dtype)).collect();
        let [a, b] = pairs((dtype, &specials), (dtype, &specials));
        assert_never_rare(&agree(ALL_THREE, &[&a, &b]));
    }
}

#[test]
fn floats_with_huge_quotients() {
    for dtype in float_types() {
        let near = near_multiples(dtype, if dtype == DType::Float64 { 58 } else { 28 });
        let far = [6, 7].map(|seed| column(dtype, scattered(dtype, 3000, seed)));
        for [a, b] in [near, far] {
            for text in ["a // b", "a % b, fmod(a, b)"] {
                agree(text, &[&a, &b]);
            }
        }
        let [a, b] = pairs((dtype, &edges(dtype)), (dtype, &edges(dtype)));
        assert!(agree(ALL_THREE, &[&a, &b]).iter().all(|report| report.rare > 0));
    }
}
