//! Complex outputs, and the inputs that they overlap.

use numfuse::verify;
use numfuse::{
    ArrayView, ArrayViewMut, Casting, Complex, DType, ErrorKind, Expression, Layout, Stage,
};

use crate::support::{all_backends, assert_same, eval, interpreter, label};

#[test]
fn an_output_may_overlap_its_input_by_any_number_of_parts() {
    const LENGTH: usize = 100;
    let layout = Layout::row_major(DType::Complex64, &[LENGTH]).unwrap();
    let numbers = verify::ordinary_array(DType::Float32, &[2 * LENGTH + 4], 1).unwrap();
    for text in ["z*z", "1j*conj(z)", "z.imag", "z[::-1] + z", "z / z[0]", "z - max(z)"] {
        for (options, shift) in all_backends().iter().flat_map(|it| (0..5).map(move |n| (it, n))) {
            let z = ArrayView::from_bytes(numbers.as_bytes(), 8, layout.clone()).unwrap();
            let expected = eval(&format!("complex64({text})"), &[z.into()], &interpreter());
            let mut memory = numbers.to_vec::<f32>().unwrap();
            let start = memory.as_mut_ptr();
            // SAFETY: both views lie within `memory`, and go to one evaluation.
            let (z, out) = unsafe {
                let z = ArrayView::from_raw(start.add(2).cast(), layout.clone());
                (z, ArrayViewMut::from_raw(start.add(shift).cast(), layout.clone()))
            };
            let (expression, mut outputs) =
                (Expression::with_options(text, options.clone()), [out]);
            expression.unwrap().eval_into(&[z.into()], &mut outputs).unwrap();
            let context = format!("`{text}` at {shift} on {}", label(options));
            assert_same(outputs[0].as_view(), &expected.view(), &context);
        }
    }
}

#[test]
fn only_unsafe_casting_drops_an_imaginary_part() {
    let (z, mut out) = ([Complex::new(1.5, 2.0)], [0f32]);
    for mut options in all_backends() {
        let mut store = |options| {
            let expression = Expression::with_options("z", options).unwrap();
            expression.eval_into(&[(&z).into()], &mut [(&mut out[..]).into()])
        };
        assert_eq!(store(options.clone()).unwrap_err().kind(), ErrorKind::Type);
        options.casting = Casting::Unsafe;
        store(options).unwrap();
        assert_eq!(std::mem::take(&mut out), [1.5]);
    }
}

#[test]
fn both_parts_come_from_one_pass() {
    let z = verify::ordinary_array(DType::Complex128, &[1000], 1).unwrap();
    let plan = Expression::new("exp(z)/z").unwrap().explain(&[(&z).into()], Stage::Plan).unwrap();
    assert!(plan.contains("writes result 0: float64, strides (16,), from byte 8"), "{plan}");
    assert!(!plan.contains("kernel 1") && plan.contains("no scratch memory"), "{plan}");
}
