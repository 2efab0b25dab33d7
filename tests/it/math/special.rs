//! The special values of C99 Annex F, spelled out.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use super::accuracy::{arity, call};
use super::{FORMATS, names, run};
use crate::support::{assert_same, compiled_backends, label};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Rows of an operand and its result.
fn unary(name: &str) -> Vec<[f64; 2]> {
    let mirrored = |rows: &[[f64; 2]], sign: f64| -> Vec<[f64; 2]> {
        rows.iter().flat_map(|&[x, y]| [[x, y], [-x, sign * y]]).collect()
    };
    let odd = |rows: &[[f64; 2]]| mirrored(&[&[[0.0, 0.0]], rows].concat(), -1.0);
    let even = |rows: &[[f64; 2]]| mirrored(rows, 1.0);
    let mut rows = match name {
        "exp" | "exp2" => vec![[0.0, 1.0], [-0.0, 1.0], [INF, INF], [-INF, 0.0]],
        "expm1" => vec![[0.0, 0.0], [-0.0, -0.0], [INF, INF], [-INF, -1.0]],
        "log" | "log2" | "log10" => {
            vec![[0.0, -INF], [-0.0, -INF], [1.0, 0.0], [-1.0, NAN], [INF, INF], [-INF, NAN]]
        }
        "log1p" => [odd(&[]), vec![[-1.0, -INF], [-2.0, NAN], [INF, INF], [-INF, NAN]]].concat(),
        "sin" | "tan" => odd(&[[INF, NAN]]),
        "cos" => even(&[[0.0, 1.0], [INF, NAN]]),
        "arcsin" => odd(&[[1.0, FRAC_PI_2], [1.5, NAN], [INF, NAN]]),
        "arccos" => {
            [even(&[[0.0, FRAC_PI_2], [1.5, NAN], [INF, NAN]]), vec![[1.0, 0.0], [-1.0, PI]]]
                .concat()
        }
        "arctan" => odd(&[[INF, FRAC_PI_2]]),
        "sinh" | "arcsinh" | "cbrt" => odd(&[[INF, INF]]),
        "cosh" => even(&[[0.0, 1.0], [INF, INF]]),
        "tanh" | "erf" => odd(&[[INF, 1.0]]),
        "arccosh" => {
            vec![[1.0, 0.0], [0.5, NAN], [-0.0, NAN], [-2.0, NAN], [INF, INF], [-INF, NAN]]
        }
        "arctanh" => odd(&[[1.0, INF], [1.5, NAN], [INF, NAN]]),
        "erfc" => vec![[0.0, 1.0], [-0.0, 1.0], [INF, 0.0], [-INF, 2.0]],
        "expit" => vec![[0.0, 0.5], [-0.0, 0.5], [INF, 1.0], [-INF, 0.0]],
        _ => panic!("no special values for {name}"),
    };
    rows.extend(even(&[[NAN, NAN], [f64::from_bits(u64::MAX), NAN]]));
    rows
}

fn power(x: f64, y: f64) -> Option<f64> {
    let signed =
        |magnitude: f64| if y.abs() % 2.0 == 1.0 { magnitude.copysign(x) } else { magnitude };
    Some(match (x.abs(), y.abs()) {
        _ if y == 0.0 || x == 1.0 => 1.0,
        _ if x.is_nan() || y.is_nan() => NAN,
        (1.0, INF) => 1.0,
        (0.0 | INF, _) | (_, INF) => signed(if (x.abs() > 1.0) == (y > 0.0) { INF } else { 0.0 }),
        _ if x < 0.0 && y.fract() != 0.0 => NAN,
        (1.0, _) => signed(1.0),
        _ => return None,
    })
}

fn arctan2(y: f64, x: f64) -> Option<f64> {
    let angle = match (y.abs(), x.abs()) {
        _ if x.is_nan() || y.is_nan() => NAN,
        (INF, INF) => FRAC_PI_4,
        (0.0, _) | (_, INF) => 0.0,
        (INF, _) | (_, 0.0) => FRAC_PI_2,
        _ => return None,
    };
    Some(if x.is_sign_negative() { PI - angle } else { angle }.copysign(y))
}

fn hypot(x: f64, y: f64) -> Option<f64> {
    match (x.abs(), y.abs()) {
        (INF, _) | (_, INF) => Some(INF),
        (0.0, other) | (other, 0.0) => Some(other),
        _ => (x.is_nan() || y.is_nan()).then_some(NAN),
    }
}

fn logaddexp(x: f64, y: f64) -> Option<f64> {
    match (x, y) {
        _ if x.is_nan() || y.is_nan() => Some(NAN),
        (INF, _) | (_, INF) => Some(INF),
        (f64::NEG_INFINITY, other) | (other, f64::NEG_INFINITY) => Some(other + 0.0),
        _ => None,
    }
}

/// Rows of the operands and their result.
fn rows(name: &str) -> Vec<Vec<f64>> {
    if arity(name) == 1 {
        return unary(name).into_iter().map(Vec::from).collect();
    }
    let rule = match name {
        "power" => power,
        "arctan2" => arctan2,
        "hypot" => hypot,
        _ => logaddexp,
    };
    let operands = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4096.0, INF, NAN].map(|x| [x, -x]).concat();
    let pairs = operands.iter().flat_map(|&x| operands.iter().map(move |&y| (x, y)));
    pairs.filter_map(|(x, y)| Some(vec![x, y, rule(x, y)?])).collect()
}

#[test]
fn special_values_and_signed_zeros() {
    for (name, format) in names().flat_map(|name| FORMATS.map(|format| (name, format))) {
        let rows = rows(name);
        // Enough repeats to fill whole blocks.
        let repeated = || rows.iter().cycle().take(rows.len() + 131);
        let column = |place: usize| format.array(&Vec::from_iter(repeated().map(|row| row[place])));
        let (columns, expected) =
            (Vec::from_iter((0..arity(name)).map(column)), column(arity(name)));
        for options in compiled_backends() {
            let (actual, report) = run(&call(name), &columns, &options);
            let context = format!("{name} in {} on {}", format.dtype, label(&options));
            assert_same(&actual.view(), &expected.view(), &context);
            assert_eq!(report.rare, 0, "{context}");
        }
    }
}
