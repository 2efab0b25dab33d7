//! Arrays of every second, third or fourth element, which are read in whole vectors.

use numfuse::{ArrayView, DType, Expression, Layout, Options, Stage, Value, verify};

use crate::support::{
    EMULATED, Edge, Guarded, assert_same, compiled_backends, eval, interpreter, label,
};

const LONGEST: usize = 300;

#[test]
fn spaced_elements_are_read_without_reaching_past_the_last() {
    let mut memory = Guarded::new(16 * LONGEST);
    let alternate = [DType::Int8, DType::Int16, DType::Float32, DType::Float64].map(|it| (it, 2));
    let colours = [(DType::UInt8, 3), (DType::UInt8, 4), (DType::Int16, 3), (DType::Float16, 4)];
    for (dtype, spacing) in alternate.into_iter().chain(colours) {
        let numbers = verify::random_array(dtype, &[spacing * LONGEST], 5).unwrap();
        for length in (1..=LONGEST).step_by(if EMULATED { 7 } else { 1 }) {
            let edge = if length % 3 == 0 { Edge::Start } else { Edge::End };
            let bytes = memory.bytes((spacing * (length - 1) + 1) * dtype.size(), edge);
            bytes.copy_from_slice(&numbers.as_bytes()[..bytes.len()]);
            let layout = Layout::strided(dtype, &[length], &[(spacing * dtype.size()) as isize]);
            let inputs = [ArrayView::from_bytes(bytes, 0, layout).unwrap().into()];
            for text in ["x + x", "float32(x)", "float64(x)"] {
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

#[test]
fn a_colour_of_an_image_is_not_gathered_lane_by_lane_in_the_wide_loop() {
    let pixels = vec![0_u8; 3000];
    let expression = Expression::new("float32(x[::3]) + x[1::3]").unwrap();
    let assembly = expression.explain(&[Value::from(&pixels)], Stage::Asm).unwrap();
    let (wide, _) = assembly.split_once("; Cranelift loop").unwrap();
    assert_eq!(wide.contains("vpshufb"), numfuse::features().unwrap().vector_bits > 128, "{wide}");
    assert!(!wide.contains("vpinsr"), "{wide}");
}
