//! `ldexp` and `frexp`.

use numfuse::{Array, DType, f16};

use super::reference::{Number, edges, integer, scattered, wrap};
use super::{assert_never_rare, column, elements, expect, float_types, pairs};
use crate::support::{EMULATED, all_backends, eval, label};

fn expect_ldexp([x, exponent]: [Array; 2]) {
    let exact = elements(&x).zip(elements(&exponent)).map(|(bits, by)| {
        let by = integer(by, exponent.dtype()) as i64;
        Number::of(bits, x.dtype()).scaled(by).nearest(x.dtype())
    });
    assert_never_rare(&expect("ldexp(x, n)", &[&x, &exponent], &[column(x.dtype(), exact)]));
}

#[test]
fn ldexp_is_exact_for_every_positive_float16() {
    let halves: Vec<u64> = (1..0x7c00).step_by(if EMULATED { 31 } else { 1 }).collect();
    let exponents: Vec<u64> = (-40..40).map(|exponent| wrap(exponent, DType::Int32)).collect();
    assert!(EMULATED || halves.len() * exponents.len() == 2_539_440);
    expect_ldexp(pairs((DType::Float16, &halves), (DType::Int32, &exponents)));
}

#[test]
fn ldexp_does_not_overflow_with_its_power_of_two() {
    let x = [0.5, 0.001].map(f16::from_f32);
    for options in all_backends() {
        let result = eval("ldexp(x, n)", &[(&x).into(), (&[16, 23]).into()], &options);
        let expected = [32768.0, 8392.0].map(f16::from_f32);
        assert_eq!(result.to_vec::<f16>().unwrap(), expected, "{}", label(&options));
    }
}

#[test]
fn ldexp_rounds_once_at_any_exponent() {
    for dtype in float_types() {
        let x = [edges(dtype), scattered(dtype, if EMULATED { 4 } else { 40 }, 2)].concat();
        let reach = if dtype == DType::Float64 { 2110 } else { 290 };
        for exponent_type in [DType::Int8, DType::UInt16, DType::Int32, DType::Int64] {
            let step = if exponent_type == DType::Int32 { 1 } else { 17 };
            let near = (-reach..reach).step_by(step).map(|by| wrap(by, exponent_type));
            let exponents: Vec<u64> = near.chain(edges(exponent_type)).collect();
            expect_ldexp(pairs((dtype, &x), (exponent_type, &exponents)));
        }
    }
}

#[test]
fn ldexp_takes_any_literal_exponent() {
    for dtype in float_types() {
        let x = column(dtype, edges(dtype));
        for by in [0, 1, -14, 127, -127, -150, 1024, -1075, i64::MAX, i64::MIN] {
            let exact = elements(&x).map(|bits| Number::of(bits, dtype).scaled(by).nearest(dtype));
            expect(&format!("ldexp(x, {by})"), &[&x], &[column(dtype, exact)]);
        }
    }
}

#[test]
fn frexp_is_exact_and_ldexp_inverts_it() {
    for dtype in float_types() {
        let random = scattered(dtype, 5000, 3);
        let subnormal = random.iter().zip((12..dtype.bits()).cycle()).map(|(bits, by)| bits >> by);
        let x = match dtype.bits() {
            16 => column(dtype, 0..1 << 16),
            _ => column(dtype, subnormal.chain(random.iter().copied()).chain(edges(dtype))),
        };
        let exponent = |bits| match Number::of(bits, dtype) {
            Number::Finite { digits: digits @ 1.., exponent, .. } => {
                exponent + i64::from(digits.ilog2()) + 1
            }
            _ => 0,
        };
        let mantissa = |bits| Number::of(bits, dtype).scaled(-exponent(bits)).nearest(dtype);
        let expected = [
            column(dtype, elements(&x).map(mantissa)),
            column(
                DType::Int32,
                elements(&x).map(|bits| wrap(exponent(bits).into(), DType::Int32)),
            ),
            column(dtype, elements(&x)),
        ];
        assert_never_rare(&expect("m, n = frexp(x); m, n, ldexp(m, n)", &[&x], &expected));
    }
}
