//! What the fuzzers have found, each with its neighbours.

use numfuse::{ErrorKind, Expression, verify};

use crate::support::{all_backends, compiled_backends, eval, run};

#[test]
fn literal_powers_of_float32_keep_their_bound() {
    for options in compiled_backends() {
        let power = eval("x**5", &[(&[-1.490_711_1_f32]).into()], &options).to_vec::<f32>();
        assert!(power.unwrap()[0].to_bits().abs_diff((-7.361_519_f32).to_bits()) <= 2);
    }
    // The roundings seldom all go one way, so this takes many mantissas.
    let x: Vec<f32> = (0..1 << 23).step_by(101).map(|it| f32::from_bits(127 << 23 | it)).collect();
    for n in (-9..=-2).chain(3..=11) {
        let expression = Expression::new(&format!("x ** {n}")).unwrap();
        verify::check(&expression, &[(&x).into()]).unwrap();
    }
}

#[test]
fn an_array_as_ddof_is_refused_and_never_read_past_its_end() {
    for options in all_backends() {
        for text in ["std(x, axis=0, ddof=d)", "var(x, ddof=d)", "var(x, ddof=d, keepdims=True)"] {
            for d in [&[][..], &[0, 1]] {
                let error = run(text, &[(&[1.0, 3.0]).into(), d.into()], &options).unwrap_err();
                assert!(error.kind() == ErrorKind::Value && error.message().contains("ddof"));
            }
        }
        let variance = eval("var([1, 3], ddof=int8(1))", &[], &options);
        assert_eq!(variance.to_vec::<f64>().unwrap(), [2.0]);
    }
}
