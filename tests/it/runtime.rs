//! Plans, threads, streaming, interruption and the limits of one call.

use std::ops::ControlFlow;

use numfuse::{ArrayView, DType, ErrorKind, Expression, Layout, Options, Stage, Value};

use crate::support::*;

fn ramp(length: usize) -> Vec<f64> {
    (0..length).map(|index| (index * 37 % 101) as f64 / 16.0 - 3.0).collect()
}

fn plan(text: &str, inputs: &[Value<'_>]) -> String {
    Expression::new(text).unwrap().explain(inputs, Stage::Plan).unwrap()
}

fn kernels(plan: &str) -> usize {
    plan.lines().filter(|line| line.starts_with("kernel ")).count()
}

/// Asserts that every compiled backend agrees with the interpreter, on one thread and on three.
fn assert_agrees(text: &str, inputs: &[Value<'_>]) {
    let expected = eval(text, inputs, &interpreter());
    for options in compiled_backends() {
        for options in [1, 3].map(|threads| on_threads(options.clone(), threads)) {
            let context = format!("`{text}` on {}", label(&options));
            assert_same(&eval(text, inputs, &options).view(), &expected.view(), &context);
        }
    }
}

#[test]
fn element_wise_programs_are_one_kernel_with_no_scratch() {
    let x = ramp(10_000);
    let grid = [shaped(&x, &[100, 100])];
    for text in
        ["t = x*x; t + 1, t - 1", "x[2:, 1:-1] + x[:-2, 1:-1] - 2*x.T[1:-1, 1:-1]", "(x + 1)[::2]"]
    {
        let plan = plan(text, &grid);
        assert!(kernels(&plan) == 1 && plan.contains("no scratch"), "{plan}");
    }
}

#[test]
fn only_the_elements_that_are_returned_are_computed() {
    let x = ramp(10_000);
    let visited = |text| {
        let (_, report) = run(text, &[shaped(&x, &[100, 100])], &Options::default()).unwrap();
        report.wide + report.cranelift + report.single
    };
    assert_eq!(visited("(x + 1)[::2]"), 5000);
    assert_eq!(visited("sum(x*x, axis=1)[:3]"), 300 + 3);
}

#[test]
fn a_z_score_shares_its_mean_and_stores_only_columns() {
    let x = ramp(200_000);
    let plan = plan("(x - mean(x, axis=0)) / std(x, axis=0)", &[shaped(&x, &[2000, 100])]);
    assert_eq!(plan.matches("sums into").count(), 2, "{plan}");
    assert!(
        plan.lines().filter(|it| it.starts_with("scratch")).all(|it| it.contains(" 800 bytes")),
        "{plan}"
    );
}

#[test]
fn softmax_finishes_rows_in_bands_and_computes_each_exponential_once() {
    let x = ramp(300_000);
    let inputs = [shaped(&x, &[3, 100, 1000])];
    let text = "e = exp(x - max(x, axis=-1, keepdims=True)); e/sum(e, axis=-1, keepdims=True)";
    let plan = plan(text, &inputs);
    assert!(plan.contains("bands of 4 rows") && plan.contains("writes scratch"), "{plan}");
    assert_eq!(plan.matches("reads x").count(), 2, "{plan}");
}

#[test]
fn stencils_of_stencils_do_not_grow_without_bound() {
    let u = ramp(60 * 60);
    let step = "u = (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])/4; ";
    let (text, inputs) = (step.repeat(12) + "u", [shaped(&u, &[60, 60])]);
    assert!(plan(&text, &inputs).lines().count() < 400);
    assert!(numfuse::verify::check(&Expression::new(&text).unwrap(), &inputs).is_ok());
}

#[test]
fn a_short_last_axis_fills_vectors() {
    for (rows, width) in [(5000, 3), (701, 2), (333, 7), (97, 24), (64, 3)] {
        let (x, along, across) = (ramp(rows * width), ramp(width), ramp(rows));
        let x = shaped(&x, &[rows, width]);
        for other in [shaped(&along, &[width]), shaped(&across, &[rows, 1])] {
            let inputs = [x.clone(), other];
            assert_agrees("float32(x) - y[..., ::-1]", &inputs);
            for options in compiled_backends() {
                assert_eq!(run("x - y", &inputs, &options).unwrap().1.single, 0);
            }
        }
    }
}

#[test]
fn copies_and_fills_are_left_to_the_c_library() {
    let (x, wide) = (ramp(40_000), numfuse::features().unwrap().vector_bits > 128);
    let z = eval("complex(x, -x)", &[(&x).into()], &interpreter());
    for (text, input, is_plain) in [
        ("x[3:, 1:]", shaped(&x, &[10, 4000]), true),
        ("isnan(int8(x))", (&x).into(), true),
        ("x", (&z).into(), true),
        ("complex(x.imag, x.real)", (&z).into(), false),
        ("x.real", (&z).into(), false),
        ("x[::-1]", (&x).into(), false),
        ("int16(x)*0 + 1", (&x).into(), false),
    ] {
        let inputs = [input];
        assert_agrees(text, &inputs);
        let (results, report) = run(text, &inputs, &Options::default()).unwrap();
        let expected = if is_plain && wide { results[0].len() } else { 0 };
        assert_eq!(report.copied, expected as u64, "{text}");
    }
}

#[test]
fn a_few_elements_are_reduced_with_no_scratch() {
    let x = ramp(3 * 7 * 400);
    for (text, shape) in [
        ("sqrt(sum(x*x, axis=1))", &[2800, 3][..]),
        ("max(x, axis=0) - mean(x, axis=0)", &[7, 1200]),
        ("any(x[::-1] > 3, axis=(0, 2))[5:]", &[2, 1400, 3]),
    ] {
        let inputs = [shaped(&x, shape)];
        let plan = plan(text, &inputs);
        assert!(kernels(&plan) == 1 && plan.contains("no scratch"), "{plan}");
        assert_agrees(text, &inputs);
    }
    // Reductions of reductions are not multiplied out.
    let nested = (0..6).fold("x".to_owned(), |x, _| format!("sum({x}, axis=0)"));
    assert_eq!(kernels(&plan(&nested, &[shaped(&x[..4096], &[4; 6])])), 3);
}

#[test]
fn long_rows_are_reduced_in_bands_of_columns() {
    let x = ramp(9 * 10_001);
    for text in ["sum(x, axis=0)", "x - max(x, axis=0)", "argmin(x[::-1, 1:], axis=0)"] {
        let inputs = [shaped(&x, &[9, 10_001])];
        assert!(plan(text, &inputs).contains("bands of 2048 columns"), "{text}");
        assert_agrees(text, &inputs);
    }
    let planes = [shaped(&x, &[3, 30_003])];
    assert!(plan("x - mean(x, axis=0)", &planes).contains("bands of 2048 columns"));
    assert_agrees("x - mean(x, axis=0)", &planes);
    assert_agrees("m = max(x, axis=0); m[1:] - m[:-1]", &[shaped(&x, &[9, 10_001])]);
    assert_agrees("max(x, axis=0)[::-1] + x", &[shaped(&x, &[9, 10_001])]);
}

#[test]
fn a_transposed_operand_is_tiled() {
    let x = ramp(3 * 150 * 270);
    assert_agrees("x + 2*y.T", &[shaped(&x, &[450, 270]), shaped(&x, &[270, 450])]);
    assert_agrees("x + 2*y.T", &[shaped(&x, &[150, 3, 270]), shaped(&x, &[270, 3, 150])]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn streaming_stores_cover_unaligned_rows_and_rare_lanes() {
    let (rows, columns) = (2100, 4001);
    let (p, mut q) = (ramp(rows), ramp(columns));
    (q[0], q[1777], q[columns - 1]) = (1e300, -1e300, 1e299);
    let inputs = [shaped(&p, &[rows, 1]), shaped(&q, &[columns])];
    let text = "fmod(p + q, 3)";
    let wide = numfuse::features().unwrap().vector_bits > 128;
    assert_eq!(plan(text, &inputs).contains("streaming"), wide);
    for skew in [0, 8, 3] {
        let mut bytes = vec![0; rows * columns * 8 + skew];
        let layout = Layout::row_major(DType::Float64, &[rows, columns]).unwrap();
        let output = numfuse::ArrayViewMut::from_bytes(&mut bytes, skew, layout).unwrap();
        let report = Expression::new(text).unwrap().eval_into(&inputs, &mut [output]).unwrap();
        assert!(report.rare > 0 && report.rare < (rows * columns / 20) as u64);
        let expected = p.iter().flat_map(|p| q.iter().map(move |q| p + q));
        let is_right = |(bytes, sum): (&[u8], f64)| bytes == (sum % 3.0).to_le_bytes();
        assert!(bytes[skew..].chunks(8).zip(expected).all(is_right));
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn streaming_stores_give_the_bits_of_ordinary_ones() {
    let x = ramp(6_000_006);
    let inputs = [shaped(&x, &[2_000_002, 3])];
    let flat: [Value<'_>; 1] = [(&x).into()];
    for (text, inputs) in [
        ("x*[1, 2, 3]", &inputs),
        ("float32(x), x > 0", &flat),
        ("complex(x[::2], x[1::2])", &flat),
    ] {
        let expected = run(text, inputs, &options(numfuse::Backend::Cranelift, None)).unwrap().0;
        for options in
            compiled_backends().into_iter().filter(|it| it.backend == numfuse::Backend::Auto)
        {
            let expression = Expression::with_options(text, options.clone()).unwrap();
            let plan = expression.explain(inputs, Stage::Plan).unwrap();
            assert_eq!(plan.contains("streaming"), plan.contains("runs the wide"), "{plan}");
            for (actual, expected) in expression.eval_all(inputs).unwrap().iter().zip(&expected) {
                assert!(actual.as_bytes() == expected.as_bytes(), "{text} on {}", label(&options));
            }
        }
    }
}

#[test]
fn a_monitor_sees_progress_and_can_stop_a_call() {
    let endless = Layout::strided(DType::Float64, &[1 << 30], &[0]);
    let x = ramp(1000);
    let inputs =
        [ArrayView::from_bytes(&[0; 8], 0, endless).unwrap().into(), shaped(&x, &[1000, 1])];
    for threads in [1, 2] {
        let options = on_threads(Options::default(), threads);
        let expression = Expression::with_options("sum(x*y)", options).unwrap();
        let mut shares = Vec::new();
        let mut monitor = |share| {
            shares.push(share);
            if shares.len() < 5 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let error = expression.prepare(&inputs, &[]).unwrap().run(Some(&mut monitor)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Interrupted);
        assert!(shares.is_sorted() && shares[4] < 1.0, "{shares:?}");
    }
}

#[test]
fn allocation_and_work_can_be_capped() {
    let x = ramp(1000);
    let inputs = [shaped(&x, &[1000, 1]), shaped(&x, &[1000])];
    for mut options in all_backends() {
        (options.limits.allocated_bytes, options.limits.visited_elements) = (100_000, 500_000);
        assert!(run("x[:10]*y", &inputs, &options).is_ok());
        for text in ["x[:100]*y", "sum(x*y)"] {
            let error = run(text, &inputs, &options).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Limit, "`{text}` on {}", label(&options));
        }
    }
}

#[test]
fn a_result_too_large_to_allocate_is_an_error() {
    for length in [1 << 50, 1 << 62] {
        let huge = Layout::strided(DType::Float64, &[length], &[0]);
        let inputs = [ArrayView::from_bytes(&[0; 8], 0, huge).unwrap().into()];
        for options in all_backends() {
            assert_eq!(run("x + 1", &inputs, &options).unwrap_err().kind(), ErrorKind::Memory);
        }
    }
}

#[test]
fn many_callers_share_one_expression() {
    let expression = Expression::with_options("x*k + sum(x)", on_threads(Options::default(), 3));
    let (expression, x) = (expression.unwrap(), vec![1.0; 50_000]);
    std::thread::scope(|scope| {
        for k in 0..4 {
            let (expression, x) = (&expression, &x[..50_000 - k]);
            scope.spawn(move || {
                for _ in 0..if EMULATED { 5 } else { 200 } {
                    let y = expression.eval(&[x.into(), (k as f64).into()]).unwrap();
                    assert!(y.as_slice::<f64>().unwrap().iter().all(|&y| y == 50_000.0));
                }
            });
        }
    });
}
