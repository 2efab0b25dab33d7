//! Casts between all dtypes, in each overflow mode.

use numfuse::{DType, ErrorKind};

use super::reference::{Number, edges, range, scattered, wrap};
use super::{assert_never_rare, column, elements, expect, integer_types};
use crate::support::{EMULATED, all_backends, eval, label, run};

/// Every element of up to 16 bits. For wider ones, those beside each limit and each tie.
fn sources(from: DType) -> Vec<u64> {
    match from.bits() {
        _ if from == DType::Bool => return vec![0, 1],
        8 | 16 => return (0..1 << from.bits()).step_by(if EMULATED { 7 } else { 1 }).collect(),
        _ => {}
    }
    // A leading one, and a tie for each precision that rounds down to even, or up.
    let patterns = [8, 11, 24, 53]
        .map(|precision| [1, 3, (2 << precision) - 1].map(|tie| (1 << precision | tie, precision)));
    let patterns = [&patterns.concat()[..], &[(1, 0), (3, 1), (5, 2)]].concat();
    let mut sources = [edges(from), scattered(from, 2000, 1)].concat();
    for (digits, length) in patterns {
        for leading in (-152..-122).chain(-27..66).chain(126..129) {
            for digits in [digits, -digits] {
                let number = Number::whole(digits).scaled(leading - length);
                let center = match from.is_float() {
                    true => number.nearest(from).into(),
                    false => number.truncated().unwrap(),
                };
                sources.extend((center - 1..=center + 1).map(|bits| wrap(bits, from)));
            }
        }
    }
    sources.sort_unstable();
    sources.dedup();
    sources
}

fn convert(number: Number, to: DType, saturates: bool) -> u64 {
    let whole = number.truncated().unwrap_or(0);
    match to {
        DType::Bool => (!matches!(number, Number::Finite { digits: 0, .. })).into(),
        _ if to.is_float() => number.nearest(to),
        _ if saturates => wrap(whole.clamp(*range(to).start(), *range(to).end()), to),
        _ => wrap(whole, to),
    }
}

fn fits(bits: u64, from: DType, to: DType) -> bool {
    Number::of(bits, from).truncated().is_some_and(|whole| range(to).contains(&whole))
}

#[test]
fn every_cast_gives_the_exact_result() {
    for &from in DType::REAL {
        let x = column(from, sources(from));
        for &to in DType::REAL {
            let converted = |saturates| {
                column(to, elements(&x).map(|bits| convert(Number::of(bits, from), to, saturates)))
            };
            let mut text = format!("{to}(x)");
            let mut expected = vec![converted(from.is_float())];
            if to.is_integer() {
                text += &format!(
                    r#", cast(x, {to}, overflow="wrap"), cast(x, {to}, overflow="saturate")"#
                );
                expected.extend([converted(false), converted(true)]);
            }
            assert_never_rare(&expect(&text, &[&x], &expected));
        }
    }
}

/// A half that is stored and one that is computed with are rounded by different code.
#[test]
fn every_tie_between_halves_rounds_to_even() {
    for to in [DType::Float16, DType::BFloat16] {
        for from in [DType::Float32, DType::Float64] {
            let ties = sources(to).into_iter().filter_map(|bits| match Number::of(bits, to) {
                Number::Finite { negative, digits, exponent } => Some(Number::Finite {
                    negative,
                    digits: 2 * digits + 1,
                    exponent: exponent - 1,
                }),
                _ => None,
            });
            let x =
                column(from, ties.flat_map(|tie| tie.nearest(from) - 1..=tie.nearest(from) + 1));
            let stored = column(to, elements(&x).map(|bits| Number::of(bits, from).nearest(to)));
            let widened = elements(&stored).map(|bits| Number::of(bits, to).nearest(from));
            expect(&format!("{from}({to}(x))"), &[&x], &[column(from, widened)]);
            expect(&format!("{to}(x)"), &[&x], &[stored]);
        }
    }
}

#[test]
fn a_checked_cast_accepts_all_that_fits() {
    for &from in DType::REAL {
        let sources = sources(from);
        for to in integer_types() {
            let x = column(from, sources.iter().copied().filter(|&bits| fits(bits, from, to)));
            let expected = elements(&x).map(|bits| convert(Number::of(bits, from), to, false));
            expect(&format!(r#"cast(x, {to}, overflow="error")"#), &[&x], &[column(to, expected)]);
        }
    }
}

#[test]
fn a_checked_cast_refuses_the_nearest_that_do_not_fit() {
    const POSITION: usize = 137;
    for &from in DType::REAL {
        let sources = sources(from);
        for to in integer_types() {
            let unfit = || sources.iter().copied().filter(|&bits| !fits(bits, from, to));
            let nearest = |sign: i128| {
                let distance = |bits| Number::of(bits, from).truncated().unwrap_or(0) * sign;
                unfit().filter(|&bits| distance(bits) > 0).min_by_key(|&bits| distance(bits))
            };
            let nan = unfit().find(|&bits| matches!(Number::of(bits, from), Number::Nan));
            let text = format!(r#"cast(x, {to}, overflow="error")"#);
            for bits in [nearest(1), nearest(-1), nan].into_iter().flatten() {
                let x = column(from, (0..300).map(|at| if at == POSITION { bits } else { 0 }));
                for options in all_backends() {
                    let context = format!("`{text}` of {from} {bits:#x} on {}", label(&options));
                    let error = run(&text, &[(&x).into()], &options).expect_err(&context);
                    assert_eq!(error.kind(), ErrorKind::Overflow, "{context}");
                    assert!(
                        error.to_string().contains(&POSITION.to_string()),
                        "{context}: {error}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_float_truncates_toward_zero() {
    for options in all_backends() {
        let result = eval("int32(x)", &[(&[3.7, -3.7]).into()], &options);
        assert_eq!(result.to_vec::<i32>().unwrap(), [3, -3], "{}", label(&options));
    }
}
