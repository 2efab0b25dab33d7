//! Reductions: their accuracy, their special cases, and bits that no schedule changes.

use numfuse::{Array, ArrayView, DType, ErrorKind, Expression, Layout, Options, Value, verify};

use crate::support::{
    EMULATED, all_backends, assert_evaluates, assert_refused, assert_same, compiled_backends, eval,
    label, on_threads, run, shaped,
};

#[test]
fn a_million_tenths_sum_along_any_axis() {
    const MILLION: usize = 1_000_000;
    let tenths = vec![0.1f32; 4 * MILLION];
    let cases: [(&[usize], &str); 6] = [
        (&[MILLION], "None"),
        (&[2, MILLION], "1"),
        (&[MILLION, 3], "0"),
        (&[2, MILLION, 2], "1"),
        (&[1000, 3, 1000], "(0, 2)"),
        (&[250_000, 2, 4], "(0, 2)"),
    ];
    for options in compiled_backends() {
        for (shape, axis) in cases {
            let input = shaped(&tenths[..shape.iter().product()], shape);
            let (sums, report) = run(&format!("sum(a, axis={axis})"), &[input], &options).unwrap();
            for sum in sums[0].to_vec::<f32>().unwrap() {
                let ulp = sum.to_bits().abs_diff(100_000f32.to_bits());
                assert!(ulp <= 2, "{shape:?} on {}: {sum}", label(&options));
            }
            let on_vectors = report.wide + report.cranelift;
            assert!(on_vectors > 9 * report.single, "{shape:?} on {}: {report:?}", label(&options));
        }
    }
}

/// Equal terms round the same way again and again, so a running sum is off by thousands of ULP.
#[test]
fn float64_sums_are_as_accurate_as_pairwise_along_any_axis() {
    const COUNT: usize = 1 << 18;
    let tenths = vec![0.1f64; 20 * COUNT];
    let cases: [(&[usize], &str); 6] = [
        (&[COUNT], "0"),
        (&[3, COUNT], "1"),
        (&[COUNT, 2], "0"),
        (&[COUNT, 20], "0"),
        (&[2, COUNT, 5], "1"),
        (&[COUNT / 4, 3, 4], "(0, 2)"),
    ];
    for options in compiled_backends() {
        for (shape, axis) in cases {
            let input = shaped(&tenths[..shape.iter().product()], shape);
            let sums = eval(&format!("sum(a, axis={axis})"), &[input], &options);
            for sum in sums.to_vec::<f64>().unwrap() {
                // No more than pairwise summation's longest chain of additions can lose.
                let ulp = sum.to_bits().abs_diff((0.1 * COUNT as f64).to_bits());
                assert!(ulp <= 16, "{shape:?} on {}: {ulp} ULP", label(&options));
            }
        }
    }
}

#[test]
fn variance_survives_a_large_mean() {
    // Each row and each column holds -1.5, -0.5, 0.5 and 1.5 equally often.
    let x: Vec<f64> = (0..200 * 200).map(|at| 1e9 + f64::from((at + at / 200) % 4) - 1.5).collect();
    for options in all_backends() {
        for text in ["var(x)", "var(x, axis=0)", "var(x, axis=1)", "var(x, 0, ddof=1) * 199 / 200"]
        {
            for variance in
                eval(text, &[shaped(&x, &[200, 200])], &options).to_vec::<f64>().unwrap()
            {
                assert!(
                    (variance - 1.25).abs() < 1e-15,
                    "{text} on {}: {variance}",
                    label(&options)
                );
            }
        }
    }
}

#[test]
fn a_product_does_not_overflow_or_underflow_early() {
    let factors = [[2f64.powi(900); 3000], [2f64.powi(-900); 3000]].concat();
    let narrow = [[2f32.powi(-120); 3000], [2f32.powi(120); 3000]].concat();
    for a in [Value::from(&factors), Value::from(&narrow)] {
        for options in all_backends() {
            for text in ["prod(a)", "prod(a[::-1])", "prod(a[:, None] * int8([1, -1, 1]), axis=0)"]
            {
                let product = eval(&format!("float64({text})"), std::slice::from_ref(&a), &options);
                assert!(product.to_vec::<f64>().unwrap().iter().all(|&it| it == 1.0), "{text}");
            }
        }
    }
    for (text, expected) in [
        ("prod([5e-324, 5e-324, 2.0**1023, 2.0**1023, 2.0**102])", "float64(1)"),
        ("prod([1e300, 1e300, 0.0])", "float64(0)"),
        ("prod([1e-300, 1e-300, -inf])", "float64(-inf)"),
        ("prod([1e300, -1e300])", "float64(-inf)"),
        ("prod([1e-300, -1e-300])", "float64(-0.0)"),
        ("prod([0.0, inf])", "float64(nan)"),
        ("prod(float16([60000, 1024, 1/1024]))", "float16(60000)"),
    ] {
        assert_evaluates(text, &[], expected);
    }
}

#[test]
fn empty_arrays_follow_numpy() {
    let empty = [shaped::<f32>(&[], &[0, 3])];
    for (text, expected) in [
        ("sum(a, axis=0)", "float32([0, 0, 0])"),
        ("prod(a)", "float32(1)"),
        ("mean(a, axis=0, keepdims=True)", "float32([[nan, nan, nan]])"),
        ("var(a)", "float32(nan)"),
        ("nansum(a)", "float32(0)"),
        ("nanmean(a)", "float32(nan)"),
        ("any(a)", "bool(False)"),
        ("all(a, axis=0)", "[True, True, True]"),
        ("count_nonzero(a)", "int64(0)"),
        ("min(a, axis=1)", "float32([0])[:0]"),
        ("argmax(a, axis=1)", "int64([0])[:0]"),
    ] {
        assert_evaluates(text, &empty, expected);
    }
    for call in ["min(a)", "max(a, axis=0)", "nanmin(a)", "argmax(a, axis=0)", "max(a > 0)"] {
        assert_refused(&format!("1 + {call}"), &empty, ErrorKind::Value, call, "(0, 3)");
    }
}

#[test]
fn nan_zeros_and_ties_follow_numpy() {
    for (text, expected) in [
        ("min([1, nan, -inf])", "float64(nan)"),
        ("nanmax(bfloat16([nan, -3, nan]))", "bfloat16(-3)"),
        ("nanmin([nan, nan])", "float64(nan)"),
        ("nanmax([nan, -2, -nan, -3, nan, -2, -5, -4, nan])", "float64(-2)"),
        ("nanmin([-nan, 2, nan, 3, -nan, 2, 5, 4, -nan])", "float64(2)"),
        ("nanmax(float32([nan, -0.0, 0.0, -0.0, nan, -1, -0.0, -0.0]))", "float32(0)"),
        ("nanmin(float16([nan, 0.0, -0.0, 0.0, nan, 1, 0.0, 0.0]))", "float16(-0.0)"),
        ("nansum(float16([nan, 2, 3]))", "float16(5)"),
        ("nanmean([[nan, 2], [nan, 4]], axis=0)", "[nan, 3]"),
        ("min([0.0, -0.0, 0.0])", "float64(-0.0)"),
        ("max([-0.0, 0.0, -0.0])", "float64(0.0)"),
        ("sum([-0.0, -0.0])", "float64(0.0)"),
        ("sum([inf, 1, -inf])", "float64(nan)"),
        ("sum([inf, 1, inf])", "float64(inf)"),
        ("argmin([0.0, -0.0])", "int64(0)"),
        ("argmax([-0.0, 0.0])", "int64(0)"),
        ("argmin([-inf, nan, nan])", "int64(1)"),
        ("argmax([-inf, -inf])", "int64(0)"),
        ("argmax(uint64([1, 2**63, 2**63]))", "int64(1)"),
        ("argmax([[1, 5], [5, 1]].T[::-1])", "int64(0)"),
        ("all([nan, 1])", "bool(True)"),
        ("sum(float16([60000, 60000, -60000]))", "float16(60000)"),
        ("mean([2**62, 2**62, 2**62, 2**62])", "float64(2**62)"),
    ] {
        assert_evaluates(text, &[], expected);
    }
}

/// Ties that fall in different lanes, blocks and threads, whichever way memory runs.
#[test]
fn the_first_of_distant_ties_wins() {
    let (rows, columns) = (if EMULATED { 300 } else { 1500 }, 700);
    for (extreme, function) in [(9.0, "argmax"), (-9.0, "argmin"), (f32::NAN, "argmin")] {
        // The extreme fills the lower right, from row 201 and column 333.
        let element = |row, column| if row >= 201 && column >= 333 { extreme } else { 0.0 };
        let c: Vec<f32> =
            (0..rows * columns).map(|at| element(at / columns, at % columns)).collect();
        let f: Vec<f32> = (0..rows * columns).map(|at| element(at % rows, at / rows)).collect();
        let reversed: Vec<f32> = c.iter().rev().copied().collect();
        let fortran = Layout::column_major(DType::Float32, &[rows, columns]).unwrap();
        let fortran = ArrayView::from_bytes(bytemuck::cast_slice(&f), 0, fortran).unwrap();
        for (view, input) in [
            ("a", shaped(&c, &[rows, columns])),
            ("a", fortran.into()),
            ("a[::-1, ::-1]", shaped(&reversed, &[rows, columns])),
        ] {
            let text =
                format!("t = {view}; {function}(t), {function}(t, axis=0), {function}(t, axis=1)");
            let firsts =
                |length, from, at| (0..length).map(move |it| if it < from { 0 } else { at });
            let expected: [Vec<i64>; 3] = [
                vec![201 * 700 + 333],
                firsts(columns, 333, 201).collect(),
                firsts(rows, 201, 333).collect(),
            ];
            for options in compiled_backends().into_iter().map(|it| on_threads(it, 3)) {
                let (results, _) = run(&text, std::slice::from_ref(&input), &options).unwrap();
                let results: Vec<Vec<i64>> =
                    results.iter().map(|it| it.to_vec().unwrap()).collect();
                assert!(results == expected, "{text} of {extreme} on {}", label(&options));
            }
        }
    }
}

/// Programs over inner, outer, middle, several and short axes, with shapes of a given scale.
fn programs(scale: usize) -> Vec<(&'static str, Vec<usize>)> {
    const SOFTMAX: &str =
        "e = exp(x - max(x, axis=-1, keepdims=True)); e / sum(e, axis=-1, keepdims=True)";
    const Z_SCORE: &str = "(x - mean(x, axis=0)) / std(x, axis=0)";
    vec![
        ("sum((x - 0.3)**2), prod(x + 0.48), argmin(x)", vec![1001 * scale]),
        ("sum(x, axis=1), prod(x + 0.48, axis=1)", vec![scale, 1001]),
        ("sum(x, axis=1)", vec![3, 333 * scale + 1]),
        ("sum(x, axis=0), prod(x + 0.48, axis=0), argmax(x, axis=0)", vec![scale, 1001]),
        ("var(x, axis=0)", vec![333 * scale + 1, 3]),
        ("sum(x * x, axis=1)", vec![333 * scale + 1, 3]),
        ("mean(x, axis=1)", vec![7, scale, 143]),
        ("sum(x, axis=(0, 2))", vec![scale, 7, 143]),
        ("sum(x[::-1, 1:].T), sum(x[:, ::2], axis=0)", vec![scale, 1001]),
        (SOFTMAX, vec![10 * scale, 101]),
        (SOFTMAX, vec![200 * scale, 5]),
        (Z_SCORE, vec![10 * scale, 101]),
    ]
}

#[test]
fn reductions_over_every_kind_of_axis_agree_with_the_interpreter() {
    for (text, shape) in programs(if EMULATED { 5 } else { 37 }) {
        for dtype in [DType::Float64, DType::Float16] {
            let x = verify::ordinary_array(dtype, &shape, 1).unwrap();
            let verdict = verify::check(&Expression::new(text).unwrap(), &[(&x).into()]);
            verdict.unwrap_or_else(|error| panic!("{shape:?}: {error}"));
        }
    }
}

#[test]
fn neither_threads_nor_backend_change_the_bits() {
    for (text, shape) in programs(if EMULATED { 301 } else { 1201 }) {
        let x = verify::ordinary_array(DType::Float64, &shape, 1).unwrap();
        let results =
            |options: &Options| -> Vec<Array> { run(text, &[(&x).into()], options).unwrap().0 };
        let expected = results(&on_threads(Options::default(), 1));
        let threaded = [2, 3, 16].map(|threads| on_threads(Options::default(), threads));
        let others = compiled_backends().into_iter().map(|options| on_threads(options, 5));
        for options in others.chain(threaded) {
            for (actual, expected) in results(&options).iter().zip(&expected) {
                if actual.as_bytes() != expected.as_bytes() {
                    let context = format!("{text} of {shape:?} on {}", label(&options));
                    assert_same(&actual.view(), &expected.view(), &context);
                }
            }
        }
    }
}

/// A costly operand keeps its loop, and a cheap one is written out.
#[test]
fn a_short_sum_has_the_same_bits_in_a_loop_and_written_out() {
    let shapes: [(&[usize], &str); 5] =
        [(&[7], "0"), (&[6, 7], "1"), (&[500, 5], "1"), (&[6, 500], "0"), (&[2, 40, 3], "(0, 2)")];
    for ((shape, axis), seed) in
        shapes.into_iter().flat_map(|it| (0..8).map(move |seed| (it, seed)))
    {
        let (x, options) =
            (verify::ordinary_array(DType::Float64, shape, seed).unwrap(), Options::default());
        let stored = eval("exp(x)", &[(&x).into()], &options);
        let looped = eval(&format!("sum(exp(x), axis={axis})"), &[(&x).into()], &options);
        let written = eval(&format!("sum(x, axis={axis})"), &[(&stored).into()], &options);
        assert_same(&written.view(), &looped.view(), &format!("{shape:?}"));
    }
}

#[test]
fn a_bad_axis_is_refused_with_the_shape() {
    let a = [shaped(&[0i8; 6], &[2, 3])];
    assert_refused("1 + sum(a, axis=2)", &a, ErrorKind::Axis, "2", "(2, 3)");
    assert_refused("1 + a.mean(axis=(0, -3))", &a, ErrorKind::Axis, "-3", "(2, 3)");
    assert_refused("1 + max(a, axis=(1, -1))", &a, ErrorKind::Value, "-1", "(2, 3)");
}

#[test]
fn a_position_is_found_among_elements_that_equal_the_identity() {
    let mut lowest = vec![f32::NEG_INFINITY; 1000];
    assert_evaluates("argmax(x)", &[(&lowest).into()], "0");
    assert_evaluates("argmin(-x) + argmax(x > 0) + argmax(int8(x))", &[(&lowest).into()], "0");
    // Beside a pairwise sum, a row is searched in runs.
    let long = vec![f64::NEG_INFINITY; 5000];
    let text = "argmax(x) + argmin(-x) + argmax(x > 0) + argmax(int16(x)) + (sum(x) > 0)";
    assert_evaluates(text, &[(&long).into()], "0");
    lowest[700..].fill(-1.0);
    assert_evaluates("argmax(x)", &[(&lowest).into()], "700");
}

#[test]
fn any_and_all_stop_once_they_know() {
    let mut x = vec![0_u8; 1 << 20];
    for (place, visits) in [(5, 0..1 << 17), (x.len() - 1, 1 << 20..1 << 21)] {
        x.fill(0);
        x[place] = 9;
        for (text, expected) in [("any(x > 1)", true), ("all(x == 0)", false)] {
            let (results, report) =
                run(text, &[(&x).into()], &on_threads(Default::default(), 1)).unwrap();
            assert_eq!(results[0].as_slice::<bool>().unwrap(), [expected]);
            assert!(visits.contains(&(report.wide + report.cranelift)), "{text}: {report:?}");
        }
    }
}

#[test]
fn threads_find_the_first_truth_and_skip_what_follows() {
    let mut x = vec![false; 1 << 23];
    for place in [x.len() - 1, 5_000_000, 1 << 21, 77] {
        x[place] = true;
        for threads in [1, 2, 5] {
            let options = on_threads(Options::default(), threads);
            let (results, report) = run("argmax(x)", &[(&x).into()], &options).unwrap();
            assert_eq!(results[0].as_slice::<i64>().unwrap(), [place as i64]);
            assert!(threads > 1 || report.wide + report.cranelift < place as u64 + 40_000);
        }
    }
}

#[test]
fn each_row_stops_at_its_own_first_truth() {
    let (rows, columns) = (40, 5000);
    // The last rows have none.
    let first = |row: usize| row.pow(3) / 11;
    let x = Vec::from_iter((0..rows * columns).map(|at| at % columns >= first(at / columns)));
    let expected =
        Vec::from_iter((0..rows).map(|row| first(row) as i64 * i64::from(first(row) < columns)));
    let inputs = [shaped(&x, &[rows, columns])];
    for options in compiled_backends() {
        for text in ["argmax(x, axis=1)", "argmin(~x, axis=1)"] {
            let (results, report) = run(text, &inputs, &options).unwrap();
            assert_eq!(results[0].to_vec::<i64>().unwrap(), expected, "{}", label(&options));
            let visited = report.wide + report.cranelift + report.single;
            assert!(visited < x.len() as u64 * 2 / 3, "{text}: {report:?}");
        }
        // Memory order meets other truths long before the one with the earliest position.
        let crossed = eval("argmax(x[::-1].T)", &inputs, &on_threads(options, 1));
        assert_eq!(crossed.to_vec::<i64>().unwrap(), [37]);
    }
}

/// Narrow accumulators hold the most that one row of a leaf can give, in every lane and in all.
#[test]
fn counts_and_positions_pass_the_range_of_their_accumulators() {
    const COUNT: usize = 200_003;
    let (ones, lowest) = (vec![u16::MAX; COUNT], vec![i16::MIN; COUNT]);
    for (text, expected) in [
        ("count_nonzero(x)", "200003"),
        ("sum(x[1:] > 0) + sum(float32(x) > 0) + sum(float64(x[::-1]) > 0)", "600008"),
        ("sum(x)", "uint64(200003*65535)"),
        ("sum(uint8(x))", "uint64(200003*255)"),
        ("mean(x)", "65535.0"),
    ] {
        assert_evaluates(text, &[(&ones).into()], expected);
    }
    assert_evaluates("sum(x)", &[(&lowest).into()], "-200003*32768");
    for place in [0, 32_767, 32_768, 65_535, 65_536, COUNT - 1] {
        let mut x = vec![0_u8; COUNT];
        x[place..].fill(1);
        for key in [
            "x",
            "x[:]",
            "bool(x)",
            "float32(x) > 0",
            "int16(x)",
            "float16(x)",
            "float64(x)",
            "where(x, nan, inf)",
        ] {
            assert_evaluates(&format!("argmax({key})"), &[(&x).into()], &place.to_string());
        }
    }
}

#[test]
fn a_product_is_normalized_only_once_it_strays() {
    // Each column holds one factor, and then its reciprocal as often.
    let column = |factor: f64| [[factor; 40 * 50], [1.0 / factor; 40 * 50]].concat();
    for options in compiled_backends() {
        for (factor, strays) in [(2.0, false), (2f64.powi(100), true), (2f64.powi(-1020), true)] {
            let x = column(factor);
            for text in ["prod(x, axis=0)", "prod(x*1j, axis=0).real", "prod(x)"] {
                let (results, report) = run(text, &[shaped(&x, &[100, 40])], &options).unwrap();
                let context = format!("{text} of {factor} on {}: {report:?}", label(&options));
                assert!(
                    results[0].to_vec::<f64>().unwrap().iter().all(|&it| it == 1.0),
                    "{context}"
                );
                assert_eq!((report.careful > 0, report.rare), (strays, 0), "{context}");
            }
        }
    }
}

#[test]
fn a_cast_before_a_reduction_keeps_its_meaning() {
    let mut truths = [true; 100];
    truths[70] = false;
    for dtype in ["uint8", "int8", "int16", "int64", "float16", "float32", "float64"] {
        let text = format!("x = {dtype}(b); int64(min(x)) + argmin(x) + int64(max({dtype}(~b)))");
        assert_evaluates(&text, &[(&truths).into()], "71");
    }
    let signed = [-1_i8, 2].repeat(50);
    for (overflow, expected) in [("saturate", "uint64(100)"), ("wrap", "uint64(50)")] {
        let text = format!(r#"sum(cast(x, uint64, overflow="{overflow}"))"#);
        assert_evaluates(&text, &[(&signed).into()], expected);
    }
}

/// Folds look through casts, for narrow accumulators and for early exits.
#[test]
fn every_kind_of_fold_agrees_with_the_interpreter_after_any_cast() {
    let sources = [DType::Bool, DType::Int8, DType::UInt16, DType::Float32];
    let targets = DType::ALL.iter().filter(|it| !it.is_complex());
    for (to, from) in targets.flat_map(|to| sources.map(|from| (to, from))) {
        let x = verify::random_array(from, &[9, 150], 3).unwrap();
        let overflow =
            if to.is_float() || *to == DType::Bool { "" } else { r#", overflow="saturate""# };
        for fold in ["sum", "min", "nanmax", "argmin"].iter().take(if EMULATED { 2 } else { 4 }) {
            let text = format!("{fold}(cast(x, {to}{overflow}), axis=1)");
            let verdict = verify::check(&Expression::new(&text).unwrap(), &[(&x).into()]);
            verdict.unwrap_or_else(|error| panic!("{from}: {error}"));
        }
    }
}

#[test]
fn a_complex_product_keeps_tiny_parts_and_the_signs_of_zeros() {
    assert_evaluates(
        "prod([1 + 2.0**-700*1j, 2.0**-450, 2.0**450]).imag",
        &[],
        "float64(2.0**-700)",
    );
    // The rows do not split evenly, so some threads' subtrees are empty.
    let mut random = fastrand::Rng::with_seed(1);
    let turns = Vec::from_iter((0..577 * 300).map(|_| random.u8(..4)));
    let product = |threads| {
        let options = on_threads(Options::default(), threads);
        eval(
            "prod(where(n > 1, 1j, 1)*(1 - 2*int8(n & 1)), axis=0)",
            &[shaped(&turns, &[577, 300])],
            &options,
        )
    };
    for threads in [2, 5] {
        assert_same(&product(threads).view(), &product(1).view(), "a product of units");
    }
}

#[test]
fn tiles_keep_their_states_apart_in_any_nest() {
    let x = verify::random_array(DType::Int32, &[600 * 9 * 8 * 8], 4).unwrap();
    let x = x.as_slice::<i32>().unwrap();
    let cases: [(&str, &[usize]); 4] = [
        ("max(x + x.T, axis=())", &[300, 300]),
        ("sum((x + x.T)[None], axis=0)", &[300, 300]),
        ("sum(x[:, :, :7, :7]//3, axis=(0, 3))", &[600, 9, 8, 8]),
        ("sum(x[:, :, :7, :7, :7, :7]//3, axis=0)", &[9, 9, 8, 8, 8, 8]),
    ];
    for (text, shape) in cases {
        let inputs = [shaped(&x[..shape.iter().product()], shape)];
        let expected = eval(text, &inputs, &crate::support::interpreter());
        for options in compiled_backends() {
            assert_same(&eval(text, &inputs, &options).view(), &expected.view(), text);
        }
    }
}
