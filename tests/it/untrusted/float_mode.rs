//! A caller's floating-point mode changes no bit of a result, and comes back as it was.

use std::arch::asm;
use std::hint::black_box;

use numfuse::{Array, DType, Expression, Options, Result, Scalar, Value, verify};

use super::process::alone;
use crate::support::{all_backends, assert_same, label, on_threads};

std::cfg_select! {
    target_arch = "x86_64" => {
        /// Flush-to-zero with denormals-are-zero, and then also rounding toward zero.
        const MODES: [u32; 2] = [0x9fc0, 0xffc0];

        /// Sets the mode, and gives the old one without its status flags.
        fn swap_mode(new: u32) -> u32 {
            let mut old = 0_u32;
            // SAFETY: the tests do no arithmetic of their own that depends on the mode.
            unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new) };
            old & !0x3f
        }
    }
    target_arch = "aarch64" => {
        const MODES: [u64; 2] = [1 << 24, 7 << 22];

        fn swap_mode(new: u64) -> u64 {
            let old;
            // SAFETY: as above.
            unsafe { asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) new) };
            old
        }
    }
}

/// Gives `check` the outcome of `work` in each mode, and its outcome in the default one.
fn in_each_mode<T>(work: impl Fn() -> T, check: impl Fn(&T, &T)) {
    let outcomes = MODES.map(|mode| {
        let default = swap_mode(mode);
        let flushed = black_box(black_box(f64::MIN_POSITIVE) / 2.0).to_bits();
        let outcome = work();
        assert_eq!((swap_mode(default), flushed), (mode, 0));
        outcome
    });
    // This comes last, so that the threads and the kernels were made for the odd caller.
    let expected = work();
    outcomes.iter().for_each(|outcome| check(outcome, &expected));
}

fn assert_mode_is_ignored(text: &str, inputs: &[Value<'_>], options: &Options) {
    let context = format!("`{text}` on {}", label(options));
    // The second call takes the path for layouts that the expression remembers.
    let twice = || -> Result<Vec<Array>> {
        let expression = Expression::with_options(text, options.clone())?;
        Ok([expression.eval_all(inputs)?, expression.eval_all(inputs)?]
            .into_iter()
            .flatten()
            .collect())
    };
    in_each_mode(twice, |actual, expected| match (actual, expected) {
        (Ok(actual), Ok(expected)) => {
            actual
                .iter()
                .zip(expected)
                .for_each(|(x, y)| assert_same(&x.view(), &y.view(), &context));
        }
        _ => assert_eq!(format!("{actual:?}"), format!("{expected:?}"), "{context}"),
    });
}

#[test]
fn arrays_keep_their_subnormals_on_every_thread() {
    alone(|| {
        for dtype in [DType::Float64, DType::Float32, DType::BFloat16] {
            let x = verify::random_array(dtype, &[20_000], 1).unwrap();
            for options in all_backends() {
                let text = "x / 3, x > 0, exp(-40 * x), float32(x) * 1e-39, max(-abs(x[:9]))";
                assert_mode_is_ignored(text, &[(&x).into()], &on_threads(options, 2));
            }
        }
    });
}

#[test]
fn literals_and_weak_scalars_keep_theirs() {
    for options in all_backends() {
        for text in
            ["5e-324, 0.1, 1e23, 1e-300 * 1e-10, 1 / 10", "float32([1e-40, 0.1]), float16(0.3)"]
        {
            assert_mode_is_ignored(text, &[], &options);
        }
        for k in [Scalar::Float(1e-40), Scalar::Float(3e-320), Scalar::Int((1 << 60) - 1)] {
            for text in
                ["float32([1]) * k", "float64([1]) * (k / 10)", "1 / k", "float64([2]) ** k"]
            {
                assert_mode_is_ignored(text, &[k.clone().into()], &options);
            }
        }
        assert_mode_is_ignored("cast(x, int8, overflow='error')", &[(&[300.1]).into()], &options);
    }
    let defined = || {
        let mut options = Options::default();
        options.definitions.function("tenth", &["x"], "0.1 * x").unwrap();
        Expression::with_options("tenth(1)", options).unwrap().weak_value().unwrap()
    };
    in_each_mode(defined, |actual, _| assert_eq!(*actual, Some(Scalar::Float(0.1))));
    let weak = || Expression::new("1e-300 * 1e-10 + 1e-320").unwrap().weak_value().unwrap();
    in_each_mode(weak, |actual, expected| assert_eq!(actual, expected));
}
