//! Every exact operation against the interpreter, over all pairs of edge values.

use numfuse::{Array, DType, Kind};

use super::reference::{Number, edges, integer, range, scattered, wrap};
use super::{agree, assert_never_rare, column, float_types, integer_types, pairs};

fn unary(dtype: DType) -> &'static str {
    match dtype.kind() {
        Kind::Bool => "~a, -a, abs(a), logical_not(a)",
        Kind::Float => {
            "-a, abs(a), sign(a), sqrt(a), square(a), floor(a), ceil(a), trunc(a), rint(a), \
             round(a, 2), signbit(a), isnan(a), isinf(a), isfinite(a), deg2rad(a), rad2deg(a)"
        }
        _ => "~a, -a, abs(a), sign(a), square(a), logical_not(a), signbit(a), sqrt(a)",
    }
}

/// Groups of operations on `a` and `b`, which each group names in that order.
fn binary(dtype: DType) -> [&'static str; 3] {
    let own = match dtype.kind() {
        Kind::Bool => "a & b, a | b, a ^ b, ~a & ~b, ~a | ~b, ~a ^ b, where(a, b, ~b)",
        Kind::Float => "copysign(a, b), nextafter(a, b), fmin(a, b), fmax(a, b), fmin(b, a)",
        _ => "a & b, a | b, a ^ b, ~a & b, a << b, a >> b, b << a, b >> a",
    };
    [
        "a + b, a - b, b - a, a * b, a / b, minimum(a, b), maximum(a, b), maximum(b, a)",
        "a == b, a != b, a < b, a <= b, a > b, a >= b, where(a != b, a, b), logical_xor(a, b)",
        own,
    ]
}

#[test]
fn on_one_array() {
    for &dtype in DType::REAL {
        let a = column(dtype, [edges(dtype), scattered(dtype, 3000, 8)].concat());
        assert_never_rare(&agree(unary(dtype), &[&a]));
    }
}

#[test]
fn on_two_arrays() {
    for &dtype in DType::REAL {
        let samples = [edges(dtype), scattered(dtype, 30, 9)].concat();
        let [a, b] = pairs((dtype, &samples), (dtype, &samples));
        for text in binary(dtype) {
            assert_never_rare(&agree(text, &[&a, &b]));
        }
    }
}

#[test]
fn on_an_array_and_one_value_for_each_row() {
    for &dtype in DType::REAL {
        let edges = edges(dtype);
        let a = column(dtype, edges.iter().copied());
        let b = Array::from_bits(dtype, &[edges.len(), 1], edges).unwrap();
        for text in binary(dtype) {
            agree(text, &[&a, &b]);
        }
    }
}

#[test]
fn on_an_array_and_a_literal() {
    for &dtype in DType::REAL {
        let literals: Vec<String> = match dtype.kind() {
            Kind::Bool => ["False", "True"].map(String::from).into(),
            Kind::Float => {
                ["0.0", "-0.0", "1.0", "-0.25", "3.0", "inf", "nan"].map(String::from).into()
            }
            _ => {
                let (range, width) = (range(dtype), i128::from(dtype.bits()));
                let values = [0, 1, -1, 4, width - 1, width, *range.start(), *range.end()];
                values.iter().filter(|value| range.contains(value)).map(i128::to_string).collect()
            }
        };
        let a = column(dtype, edges(dtype));
        for literal in literals {
            for text in binary(dtype) {
                agree(&format!("b = {literal}; {text}"), &[&a]);
            }
        }
    }
}

/// A product and an addend that nearly cancel or nearly tie show a second rounding.
#[test]
fn fma_rounds_once() {
    for dtype in float_types() {
        let edges = edges(dtype);
        let mut random = fastrand::Rng::with_seed(10);
        let mut operand = || {
            let mut next = || match random.u8(..4) {
                0 => edges[random.usize(..edges.len())],
                _ => Number::whole(random.i128(-64..64)).scaled(random.i64(-8..4)).nearest(dtype),
            };
            column(dtype, (0..30_000).map(|_| next()))
        };
        let (a, b, c) = (operand(), operand(), operand());
        agree("fma(a, b, c), fma(-a, b, c), fma(a, b, -c), fma(a, -b, -c)", &[&a, &b, &c]);
    }
}

#[test]
fn integer_powers() {
    for dtype in integer_types() {
        let bases = edges(dtype);
        let small: Vec<u64> = (0..u64::from(dtype.bits())).collect();
        let [a, b] = pairs((dtype, &bases), (dtype, &small));
        assert_never_rare(&agree("a ** b", &[&a, &b]));
        agree("a ** 0, a ** 1, a ** 2, a ** 3, a ** 13, a ** 127", &[&a]);

        let any: Vec<u64> = bases.iter().copied().filter(|&b| integer(b, dtype) >= 0).collect();
        let [a, b] = pairs((dtype, &bases), (dtype, &any));
        agree("a ** b", &[&a, &b]);
        let by_row = Array::from_bits(dtype, &[any.len(), 1], any.iter().copied()).unwrap();
        agree("a ** b", &[&column(dtype, bases.iter().copied()), &by_row]);
        let minus_one = integer(wrap(-1, dtype), dtype);
        agree(&format!("0 ** b, 1 ** b, 2 ** b, 10 ** b, ({minus_one}) ** b"), &[&b]);
    }
}

#[test]
fn comparisons_count_as_numbers() {
    for &dtype in DType::REAL {
        let [a, b] = pairs((dtype, &edges(dtype)), (dtype, &edges(dtype)));
        agree("1 - (a == b), (a > 0) - (a < 0), a * (a != b), (a < b) + 1.5", &[&a, &b]);
    }
}

/// What is known of one result shortens the next operation.
#[test]
fn chains_of_clamps_and_casts() {
    for &dtype in DType::REAL {
        let a = column(dtype, [edges(dtype), scattered(dtype, 3000, 11)].concat());
        agree("int8(clip(a, -128, 127)), uint8(clip(a, 0, 255)), uint8(clip(a, -1, 256))", &[&a]);
        agree("int16(fmax(a, 5)), uint16(minimum(a, 100)), int32(maximum(a, 0))", &[&a]);
        agree("int64(int8(a)), int32(uint16(a)), uint8(int64(a)), float64(int64(int32(a)))", &[&a]);
        agree("float32(float64(a)), float16(float32(a)), bfloat16(float16(a))", &[&a]);
    }
}
