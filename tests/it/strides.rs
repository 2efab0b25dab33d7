//! Arrays of every other element, which are read in whole vectors.

use numfuse::{ArrayView, DType, Expression, Layout, Options, Stage, Value, verify};

use crate::support::{
    EMULATED, Edge, Guarded, assert_same, compiled_backends, eval, interpreter, label,
};

const LONGEST: usize = 300;

#[test]
fn every_other_element_is_read_without_reaching_past_the_last() {
    let mut memory = Guarded::new(16 * LONGEST);
    for dtype in [DType::Int8, DType::Int16, DType::Float32, DType::Float64] {
        let numbers = verify::random_array(dtype, &[2 * LONGEST], 5).unwrap();
        for length in (1..=LONGEST).step_by(if EMULATED { 7 } else { 1 }) {
            let edge = if length % 3 == 0 { Edge::Start } else { Edge::End };
            let bytes = memory.bytes((2 * length - 1) * dtype.size(), edge);
            bytes.copy_from_slice(&numbers.as_bytes()[..bytes.len()]);
            let layout = Layout::strided(dtype, &[length], &[2 * dtype.size() as isize]);
            let inputs = [ArrayView::from_bytes(bytes, 0, layout).unwrap().into()];
            for text in ["x + x", "float64(x)"] {
                let expected = eval(text, &inputs, &interpreter());
                for options in compiled_backends() {
                    let context = format!("{text} of {length} {dtype} on {}", label(&options));
                    assert_same(&eval(text, &inputs, &options).view(), &expected.view(), &context);
                }
            }
        }
    }
}

#[test]
fn streams_that_interleave_share_their_loads() {
    let mut memory = Guarded::new(16 * LONGEST);
    let texts = [
        "x[::2] - x[1::2]",
        "float64(x[1::2])*x[::2]",
        "x[:-2:2] - x[1:-2:2]*x[2::2]",
        "complex(x[1::2], x[::2])",
    ];
    for dtype in [DType::Int8, DType::Int16, DType::Float32, DType::Float64] {
        let numbers = verify::random_array(dtype, &[2 * LONGEST], 6).unwrap();
        for pairs in (2..=LONGEST).step_by(if EMULATED { 23 } else { 5 }) {
            let bytes = memory.bytes(2 * pairs * dtype.size(), Edge::End);
            bytes.copy_from_slice(&numbers.as_bytes()[..bytes.len()]);
            let layout = Layout::row_major(dtype, &[2 * pairs]).unwrap();
            let inputs = [ArrayView::from_bytes(bytes, 0, layout).unwrap().into()];
            for text in texts {
                let expected = eval(text, &inputs, &interpreter());
                for options in compiled_backends() {
                    let context = format!("{text} of {pairs} {dtype} on {}", label(&options));
                    assert_same(&eval(text, &inputs, &options).view(), &expected.view(), &context);
                }
            }
        }
    }
}

#[test]
fn every_other_element_is_not_gathered_lane_by_lane() {
    let x = vec![0.0_f32; 1000];
    let expression = Expression::with_options("x[::2] + x[1::2]", Options::default()).unwrap();
    let clif = expression.explain(&[Value::from(&x)], Stage::Clif).unwrap();
    assert!(clif.contains("shuffle") && !clif.contains("insertlane"), "{clif}");
    let assembly = expression.explain(&[Value::from(&x)], Stage::Asm).unwrap();
    assert!(!assembly.contains("insr"), "{assembly}");
}
