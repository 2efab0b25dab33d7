//! Results stay within their bounds of the true values.

use numfuse::{Array, DType, Options};

use super::accuracy::real::Real;
use super::accuracy::reference::reference;
use super::accuracy::{self, BFLOAT16, FLOAT16, FLOAT32, FLOAT64, Format, judge, measure, numbers};
use super::{FORMATS, names, run, scaled};
use crate::support::EMULATED;

fn assert_bounds(format: Format, operands: impl Fn(&str) -> Vec<Array>) {
    for name in names() {
        let worst = measure(name, format, &operands(name));
        let context =
            format!("{name} in {}: {} at {:?}", format.dtype, worst.error, worst.operands);
        assert!(worst.is_within(accuracy::bound(name, format)), "{context}");
        assert!(worst.error > 0.4, "too few roundings were seen for {context}");
    }
}

#[test]
fn the_stated_bounds_are_those_of_the_language() {
    assert_eq!(names().count(), 27);
    for (name, format) in names().flat_map(|name| FORMATS.map(|format| (name, format))) {
        let promised = match (name, format.dtype) {
            ("tanh" | "cbrt" | "erf" | "erfc" | "expit" | "logaddexp", DType::Float64) => 2,
            (_, DType::Float32) => 2,
            _ => 1,
        };
        assert!(accuracy::bound(name, format) <= promised, "{name} in {}", format.dtype);
    }
}

#[test]
fn the_reference_agrees_with_mpmath() {
    let table = include_str!("../../data/math_reference.txt");
    assert!(names().all(|name| table.lines().any(|line| line.split(' ').next() == Some(name))));
    for line in table.lines() {
        let (name, fields) = line.split_once(' ').unwrap();
        let fields: Vec<f64> = fields.split(' ').map(|field| field.parse().unwrap()).collect();
        let (operands, &[high, low, exponent]) = fields.split_last_chunk().unwrap();
        let truth = Real::new(high, low, exponent as i32);
        let error = reference(name, operands).unwrap() - truth;
        assert!(error.exponent < truth.exponent - 80, "{line}: off by {error:?}");
    }
}

#[test]
fn errors_are_counted_in_steps_between_floats() {
    let above_one = Real::from(1.0) + f64::from(f32::EPSILON) * 0.25;
    assert_eq!(FLOAT32.error(1.0, above_one), 0.25);
    assert_eq!(FLOAT32.error(1.0_f32.next_down().into(), above_one), 1.25);
    assert_eq!(FLOAT64.error(0.0, Real::from(1.5).scaled(-1074)), 1.5);
    assert_eq!(FLOAT16.error(65504.0, 1e9.into()), 1.0);
    assert_eq!(FLOAT16.error(f64::INFINITY, 1e9.into()), 0.0);
    assert_eq!(FLOAT64.error(0.0, Real::from(-1.0).scaled(-2000)), f64::INFINITY);
}

#[test]
fn every_float16() {
    assert_bounds(FLOAT16, |name| accuracy::strided(name, FLOAT16, if EMULATED { 31 } else { 1 }));
}

#[test]
fn every_bfloat16() {
    assert_bounds(BFLOAT16, |name| {
        accuracy::strided(name, BFLOAT16, if EMULATED { 31 } else { 1 })
    });
}

#[test]
fn float32_at_a_stride() {
    let stride = if EMULATED { 2_097_143 } else { 131_071 };
    assert_bounds(FLOAT32, |name| accuracy::strided(name, FLOAT32, stride));
}

#[test]
fn the_tangent_near_a_large_odd_multiple_of_an_eighth_turn() {
    assert!(measure("tan", FLOAT32, &[FLOAT32.array(&[69028.640625])]).is_within(2));
}

#[test]
fn random_and_hard_operands() {
    for format in [FLOAT32, FLOAT64] {
        assert_bounds(format, |name| accuracy::sampled(name, format, scaled(16_000), 1));
    }
}

/// `power` with a literal operand takes other ways than with two arrays.
fn assert_literal_power(text: &str, format: Format, bases: &[f64], exponents: &[f64]) {
    let columns = [format.array(bases), format.array(exponents)];
    let variable = &columns[usize::from(!text.starts_with('x'))..][..1];
    let (results, _) = run(text, variable, &Options::default());
    let worst = judge("power", format, &columns, &results);
    let bound = accuracy::bound("power", format);
    assert!(worst.is_within(bound), "{text} in {}: {worst:?}", format.dtype);
}

/// Operands whose powers cover the range of the `format`, and some more at each of its ends.
fn spread(format: Format, from_doublings: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(2);
    let (top, bottom) = (f64::from(2 - format.least), f64::from(format.least - format.precision));
    let ranges = [(-2.0, 2.0), (bottom, top), (top - 2.0, top + 1.0), (bottom - 1.0, -top + 60.0)];
    let mut operands = vec![0.0, 1.0, f64::INFINITY, f64::NAN, 1e-310, 1e-40, 1e30, 1e300];
    for (low, high) in ranges.repeat(scaled(160)) {
        operands.push(from_doublings(low + (high - low) * rng.f64()));
    }
    operands.iter().flat_map(|&operand| [operand, -operand]).collect()
}

#[test]
fn literal_exponents() {
    // The language makes other operations of the exponents -1, 0.5 and 2.
    let whole = (-66..=66).filter(|n| ![-1, 2].contains(n)).map(f64::from);
    let others = [0.25, -0.5, 1.1714, 1.5, -7.99, 7.99, 8.01, 100.5, 1001.0, -1e4, 1e30];
    for (y, format) in whole.chain(others).flat_map(|y| [(y, FLOAT32), (y, FLOAT64)]) {
        let bases = spread(format, |doublings| (doublings / y).exp2());
        assert_literal_power(&format!("x ** {y:?}"), format, &bases, &vec![y; bases.len()]);
    }
}

#[test]
fn literal_bases() {
    for x in [2.0_f64, 10.0, 0.3, 1.0, 1.0001, -2.0, -1.0, 0.0, 1e-40] {
        for format in [FLOAT32, FLOAT64] {
            let mut exponents = spread(format, |doublings| doublings / x.abs().log2());
            exponents.extend((-9..9).map(f64::from));
            let bases = vec![x; exponents.len()];
            assert_literal_power(&format!("({x:?}) ** y"), format, &bases, &exponents);
        }
    }
}

/// Asserts that `text` gives each row's last number from the others, where the `format` holds all.
fn assert_exact<const N: usize>(text: &str, format: Format, rows: &[[f64; N]]) {
    let is_held = |&number: &f64| number.is_finite() && format.round(number) == number;
    let rows: Vec<_> = rows.iter().filter(|row| row.iter().all(is_held)).collect();
    assert!(!rows.is_empty(), "{text} in {}", format.dtype);
    let column = |place: usize| format.array(&Vec::from_iter(rows.iter().map(|row| row[place])));
    let (results, _) = run(text, &Vec::from_iter((0..N - 1).map(column)), &Options::default());
    for (row, actual) in rows.iter().zip(numbers(&results)) {
        assert_eq!(actual, row[N - 1], "{text} in {} at {row:?}", format.dtype);
    }
}

#[test]
fn representable_logarithms_and_powers_of_two_are_exact() {
    let twos: Vec<[f64; 2]> = (-1074..1024).map(|n| [n.into(), libm::ldexp(1.0, n)]).collect();
    let tens: Vec<[f64; 2]> = (0..23).map(|n| [n.into(), 10_u128.pow(n) as f64]).collect();
    let inverse = |rows: &[[f64; 2]]| Vec::from_iter(rows.iter().map(|&[x, y]| [y, x]));
    for format in FORMATS {
        assert_exact("exp2(x)", format, &twos);
        assert_exact("2 ** x", format, &twos);
        assert_exact("10 ** x", format, &tens);
        assert_exact("log2(x)", format, &inverse(&twos));
        assert_exact("log10(x)", format, &inverse(&tens));
    }
}

#[test]
fn representable_powers_are_exact() {
    // Each row is `root^denominator`, `numerator / denominator` and `root^numerator`.
    let (mut rng, mut rows) = (fastrand::Rng::with_seed(3), Vec::new());
    for _ in 0..scaled(200_000) {
        let (numerator, denominator) = (rng.i32(1..8) * rng.i32(1..6), 1 << rng.u8(..3));
        let bits = rng.i32(1..=53 / numerator.max(denominator));
        let (odd, reach) = (rng.u64(..1 << bits) | 1, 1020 / numerator.max(denominator) - bits);
        let reach = rng.i32(0..=reach.max(0));
        let shift = rng.i32(-reach..=reach) - bits / 2;
        let numerator = if odd == 1 && rng.bool() { -numerator } else { numerator };
        let power = |n: i32| libm::ldexp(odd.pow(n.unsigned_abs()) as f64, shift * n);
        let exponent = f64::from(numerator) / f64::from(denominator);
        rows.push([power(denominator), exponent, power(numerator)]);
    }
    for format in FORMATS {
        assert_exact("x ** y", format, &rows);
        for y in [0.25, 1.5, 1.75, 2.5, 3.0, 4.0, 5.0, 6.0, 7.5, 12.0, -2.0, -3.0] {
            let rows = rows.iter().filter(|row| row[1] == y).map(|&[x, _, power]| [x, power]);
            assert_exact(&format!("x ** {y:?}"), format, &Vec::from_iter(rows));
        }
    }
}
