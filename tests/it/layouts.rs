//! Inputs and outputs in any layout, overlapping or not.

use numfuse::verify::{self, Case, Sample};
use numfuse::{
    Array, ArrayView, ArrayViewMut, Casting, DType, ErrorKind, Expression, Layout, Options, Value,
};

use crate::support::{
    EMULATED, all_backends, assert_same, compiled_backends, eval, interpreter, label, on_threads,
    run, shaped,
};

#[test]
fn no_layout_changes_a_result_or_a_byte_between_its_elements() {
    const SHAPES: [&[usize]; 5] = [&[360], &[120, 3], &[3, 120], &[4, 5, 18], &[2, 9, 1, 20]];
    for seed in 0..if EMULATED { 15 } else { 100 } {
        let (case, shape) = (Case::element_wise(seed, 360), SHAPES[seed as usize % SHAPES.len()]);
        let mut rng = fastrand::Rng::with_seed(seed);
        let reshape = |array: &ArrayView<'_>| {
            let numbers = array.as_real();
            Array::from_bits(array.dtype(), shape, (0..).map(|at| numbers.bits_at(at))).unwrap()
        };
        for options in compiled_backends() {
            let context = format!("`{}` on {}, seed {seed}", case.text(), label(&options));
            let expression = Expression::with_options(&case.text(), options).unwrap();
            let mut inputs = case.inputs(&expression);
            let Ok(expected) = expression.eval_all(&inputs) else { continue };
            let mut scatter =
                |it: &ArrayView<'_>| Sample::scattered(&reshape(it).view(), rng.u64(..));
            let samples: Vec<_> = inputs.iter().map(|it| it.as_array().map(&mut scatter)).collect();
            for (input, sample) in inputs.iter_mut().zip(&samples) {
                sample.iter().for_each(|sample| *input = sample.view().into());
            }
            let blank = |it: &Array| verify::random_array(it.dtype(), shape, seed).unwrap();
            let before: Vec<Sample> =
                expected.iter().map(|it| scatter(&blank(it).view())).collect();
            let mut after = before.clone();
            let mut outputs: Vec<_> = after.iter_mut().map(Sample::view_mut).collect();
            expression.eval_into(&inputs, &mut outputs).unwrap();
            drop(outputs);
            for ((mut before, after), expected) in before.into_iter().zip(after).zip(&expected) {
                assert_same(&after.view(), &reshape(&expected.view()).view(), &context);
                let written = after.view().as_real();
                for at in 0..written.len() {
                    before.view_mut().as_real().set_bits_at(at, written.bits_at(at));
                }
                assert!(before.bytes() == after.bytes(), "{context}: a stray or non-0/1 byte");
            }
        }
    }
}

#[test]
fn reductions_write_into_any_layout() {
    let x = verify::random_array(DType::Int16, &[9, 70, 5], 1).unwrap();
    for text in ["sum(x, axis=0)", "argmax(x, axis=1)", "min(x, axis=2)", "any(x > 9, axis=(0, 2))"]
    {
        let expected = eval(text, &[(&x).into()], &interpreter());
        let blank = verify::random_array(expected.dtype(), expected.shape(), 2).unwrap();
        for (options, seed) in all_backends().iter().flat_map(|it| (0..6).map(move |n| (it, n))) {
            let input = Sample::scattered(&x.view(), seed);
            let mut out = Sample::scattered(&blank.view(), seed + 100);
            let expression = Expression::with_options(text, options.clone()).unwrap();
            expression.eval_into(&[input.view().into()], &mut [out.view_mut()]).unwrap();
            assert_same(&out.view(), &expected.view(), &format!("{text} on {}", label(options)));
        }
    }
}

#[test]
fn a_short_last_axis_still_fills_vectors() {
    let (points, origin) = (vec![1.5f32; 3000], [1f32, 2.0, 4.0]);
    for options in compiled_backends() {
        let inputs = [shaped(&points, &[1000, 3]), (&origin).into()];
        let (results, report) = run("p - o", &inputs, &options).unwrap();
        assert_eq!(results[0].to_vec::<f32>().unwrap(), [0.5, -0.5, -2.5].repeat(1000));
        assert!(report.wide + report.cranelift >= 2700, "{}: {report:?}", label(&options));
    }
}

#[test]
fn a_result_broadcasts_into_a_larger_output_only() {
    for options in all_backends() {
        let into = |text: &str, shape: &[usize]| {
            let mut out = vec![0i64; shape.iter().product()];
            let view = ArrayViewMut::from_shape(&mut out, shape).unwrap();
            let expression = Expression::with_options(text, options.clone()).unwrap();
            expression.eval_into(&[(&[1i64, 2, 3]).into()], &mut [view]).map(|_| out)
        };
        assert_eq!(into("a * 2", &[2, 3]).unwrap(), [2, 4, 6, 2, 4, 6]);
        assert_eq!(into("a[:, None]", &[3, 2]).unwrap(), [1, 1, 2, 2, 3, 3]);
        assert_eq!(into("sum(a)", &[40]).unwrap(), [6; 40]);
        assert_eq!(into("a", &[0, 3]).unwrap(), [0i64; 0]);
        for shape in [&[][..], &[1], &[4], &[3, 2]] {
            let error = into("a * 2", shape).unwrap_err();
            assert!(
                error.kind() == ErrorKind::Value && error.message().contains("(3,)"),
                "{error}"
            );
        }
        assert!(into("a, a", &[3]).is_err());
    }
}

#[test]
fn the_casting_rule_decides_which_outputs_are_allowed() {
    use {Casting::*, DType::*};
    // The result, the output, whether it is byte-swapped, and the strictest rule that allows it.
    let conversions = [
        (Int16, Int16, false, No),
        (Int16, Int16, true, Equiv),
        (Bool, UInt8, false, Safe),
        (UInt8, Int16, true, Safe),
        (Int16, Float32, false, Safe),
        (Float32, Float64, false, Safe),
        (Float64, Float16, true, SameKind),
        (Int32, Float32, false, SameKind),
        (Int64, Int32, false, Unsafe),
        (UInt8, Int8, false, Unsafe),
        (Int8, UInt64, false, Unsafe),
        (Float32, Int64, false, Unsafe),
        (Int8, Bool, false, Unsafe),
    ];
    for (from, to, swapped, strictest) in conversions {
        let a = verify::random_array(from, &[100], 1).unwrap();
        // The arithmetic stays in the result's dtype, however wide the output is.
        let expected = eval(&format!("{to}(a * a)"), &[(&a).into()], &interpreter());
        for mut options in all_backends() {
            for &casting in Casting::ALL {
                options.casting = casting;
                let context = format!("{from} into {to} under {casting} on {}", label(&options));
                let layout = Layout::row_major(to, &[100]).unwrap().with_swapped_bytes(swapped);
                let mut bytes = [0; 800];
                let mut out = [ArrayViewMut::from_bytes(&mut bytes, 0, layout).unwrap()];
                let expression = Expression::with_options("a * a", options.clone()).unwrap();
                let outcome = expression.eval_into(&[(&a).into()], &mut out);
                let refusal = (casting < strictest).then_some(ErrorKind::Type);
                assert_eq!(outcome.err().map(|error| error.kind()), refusal, "{context}");
                if refusal.is_none() {
                    assert_same(out[0].as_view(), &expected.view(), &context);
                }
            }
        }
    }
}

/// A view of shared memory: its offset in bytes, and its layout.
type Window = (usize, Layout);

/// Evaluates `text` with all its inputs and outputs in one piece of memory, and expects what
/// separate outputs would have held, with no other byte changed.
fn assert_as_if_copied(text: &str, inputs: &[Window], outputs: &[Window], options: &Options) {
    let end = |(offset, layout): &Window| offset + 4 * layout.len() * layout.dtype().size() + 64;
    let mut memory = vec![0; inputs.iter().chain(outputs).map(end).max().unwrap()];
    fastrand::Rng::with_seed(1).fill(&mut memory);
    let expression = Expression::with_options(text, options.clone()).unwrap();

    let view = |(offset, layout): &Window| ArrayView::from_bytes(&memory, *offset, layout.clone());
    let copies: Vec<Value<'_>> = inputs.iter().map(|window| view(window).unwrap().into()).collect();
    let mut expected = memory.clone();
    for (offset, layout) in outputs {
        ArrayViewMut::from_bytes(&mut expected, *offset, layout.clone()).expect("in bounds");
    }
    let evaluate = |inputs: &[Value<'_>], base: *mut u8| {
        // SAFETY: the windows were checked above, and only this evaluation uses the memory.
        let output = |(at, layout): &Window| unsafe {
            ArrayViewMut::from_raw(base.add(*at), layout.clone())
        };
        let mut outputs: Vec<_> = outputs.iter().map(output).collect();
        expression.eval_into(inputs, &mut outputs).unwrap();
    };
    evaluate(&copies, expected.as_mut_ptr());
    drop(copies);

    let base = memory.as_mut_ptr();
    // SAFETY: as above.
    let input =
        |(at, layout): &Window| unsafe { ArrayView::from_raw(base.add(*at), layout.clone()) };
    evaluate(&inputs.iter().map(|window| input(window).into()).collect::<Vec<_>>(), base);
    assert!(memory == expected, "`{text}` from {inputs:?} into {outputs:?} on {}", label(options));
}

#[test]
fn an_output_that_overlaps_an_input_acts_as_if_it_were_copied() {
    use DType::{Int8, Int32, Int64};
    let mut settings: Vec<_> = all_backends().into_iter().map(|options| (options, 20)).collect();
    settings.push((on_threads(Options::default(), 4), if EMULATED { 300 } else { 700 }));
    for (options, side) in settings {
        let n = side * side;
        let line = |offset, dtype, stride| (offset, Layout::strided(dtype, &[n], &[stride]));
        let dense = |offset| line(offset, Int32, 4);
        let grid = || (0, Layout::row_major(Int32, &[side, side]).unwrap());
        let first_row = || (0, Layout::row_major(Int32, &[side]).unwrap());
        let transposed = (0, Layout::column_major(Int32, &[side, side]).unwrap());
        let swapped = (0, dense(0).1.with_swapped_bytes(true));
        let inner = (4, Layout::row_major(Int32, &[n - 2]).unwrap());
        for (text, inputs, outputs) in [
            ("a * 3 + 1", vec![dense(0)], vec![dense(0)]),
            ("a * 3 + 1", vec![dense(0)], vec![dense(4)]),
            ("a * 3 + 1", vec![dense(4)], vec![dense(0)]),
            ("a * 3 + 1", vec![dense(0)], vec![dense(1)]),
            ("a * 3 + 1", vec![dense(0)], vec![dense(4 * (n - 1))]),
            ("a * 3 + 1", vec![dense(0)], vec![swapped]),
            ("a * 3 + 1", vec![dense(0)], vec![line(4 * (n - 1), Int32, -4)]),
            ("a * 3 + 1", vec![dense(0)], vec![line(0, Int32, 8)]),
            ("a * 3 + 1", vec![line(0, Int32, 8)], vec![line(4, Int32, 8)]),
            ("a * 3 + 1", vec![line(0, Int32, 0)], vec![dense(0)]),
            ("a * 3 + 1", vec![line(0, Int8, 1)], vec![line(0, Int64, 8)]),
            ("int8(a)", vec![line(0, Int64, 8)], vec![line(0, Int8, 1)]),
            ("a", vec![dense(0)], vec![dense(8)]),
            ("a", vec![grid()], vec![transposed.clone()]),
            ("a - b", vec![grid(), transposed], vec![grid()]),
            ("a - b", vec![grid(), first_row()], vec![grid()]),
            ("a - b", vec![dense(0), (40, Layout::strided(Int32, &[], &[]))], vec![dense(0)]),
            ("a - a.T", vec![grid()], vec![grid()]),
            ("a - a[::-1]", vec![dense(0)], vec![dense(0)]),
            ("a - a[7]", vec![dense(0)], vec![dense(0)]),
            ("a[2:] - a[1:-1] + a[:-2]", vec![dense(0)], vec![inner]),
            ("a - max(a)", vec![dense(0)], vec![dense(0)]),
            ("a - max(a, axis=0)", vec![grid()], vec![grid()]),
            ("a - max(a, axis=1, keepdims=True)", vec![grid()], vec![grid()]),
            ("max(a, axis=0)", vec![grid()], vec![first_row()]),
            ("min(a, axis=1)", vec![grid()], vec![first_row()]),
            ("a - b, a + b", vec![dense(0), dense(4 * n)], vec![dense(4 * n), dense(0)]),
            ("t = a; b, t", vec![dense(0), dense(4 * n)], vec![dense(0), dense(4 * n)]),
            ("a + 1, a[0] * 2", vec![grid()], vec![grid(), (4 * n, first_row().1)]),
            ("max(a, axis=0), a + 1", vec![grid()], vec![first_row(), (4 * n, grid().1)]),
        ] {
            assert_as_if_copied(text, &inputs, &outputs, &options);
        }
    }
}

#[test]
fn any_program_can_overwrite_its_inputs() {
    let mut overwritten = 0;
    for seed in 0..if EMULATED { 100 } else { 500 } {
        let case = Case::random(seed);
        let Ok(expression) = Expression::new(&case.text()) else { continue };
        let inputs = case.inputs(&expression);
        let Ok(results) = expression.eval_all(&inputs) else { continue };
        // Each result goes over the first input left that has its shape and width, if any does.
        let mut memory = Vec::new();
        let mut place = |array: &ArrayView<'_>| {
            memory.push(Sample::scattered(array, seed + memory.len() as u64));
            (memory.len() - 1, array.dtype())
        };
        let sources: Vec<_> = inputs.iter().map(|it| it.as_array().map(&mut place)).collect();
        let mut free: Vec<_> =
            sources.iter().flatten().zip(inputs.iter().flat_map(Value::as_array)).collect();
        let mut targets = Vec::new();
        for result in &results {
            let fits = |it: &Layout| {
                (it.shape(), it.dtype().size()) == (result.shape(), result.dtype().size())
            };
            let taken =
                free.iter().position(|(_, input)| fits(input)).map(|at| free.remove(at).0.0);
            overwritten += usize::from(taken.is_some());
            targets.push((taken.unwrap_or_else(|| place(&result.view()).0), result.dtype()));
        }
        let evaluate = |from: &[*mut u8], into: &[*mut u8]| {
            let layout = |(index, dtype): (usize, DType)| {
                let view = memory[index].view();
                Layout::strided(dtype, view.shape(), view.strides())
                    .with_swapped_bytes(view.is_swapped())
            };
            // SAFETY: the addresses are those of copies of `memory`, which only this call uses.
            let (inputs, mut outputs): (Vec<_>, Vec<_>) = unsafe {
                let input = |(at, source): (usize, &Option<(usize, DType)>)| match *source {
                    Some(source) => ArrayView::from_raw(from[source.0], layout(source)).into(),
                    None => inputs[at].clone(),
                };
                let output = |&target: &(usize, DType)| {
                    ArrayViewMut::from_raw(into[target.0], layout(target))
                };
                (
                    sources.iter().enumerate().map(input).collect(),
                    targets.iter().map(output).collect(),
                )
            };
            expression.eval_into(&inputs, &mut outputs).unwrap();
            outputs.iter().map(|output| Sample::dense(output.as_view())).collect::<Vec<_>>()
        };
        let mut copies = [memory.clone(), memory.clone()];
        let [first, second] = copies.each_mut().map(|copy| {
            copy.iter_mut().map(|sample| sample.view_mut().as_mut_ptr()).collect::<Vec<_>>()
        });
        let (apart, in_place) = (evaluate(&first, &second), evaluate(&first, &first));
        for (actual, expected) in in_place.iter().zip(&apart) {
            assert_same(
                &actual.view(),
                &expected.view(),
                &format!("`{}`, seed {seed}", case.text()),
            );
        }
    }
    assert!(overwritten > 30, "only {overwritten} inputs were overwritten");
}

#[test]
fn a_rare_lane_does_not_redo_work_in_place() {
    let angles = (0..500).map(|at| if at % 37 == 5 { 1e200 } else { f64::from(at) });
    for options in compiled_backends() {
        let mut a: Vec<f64> = angles.clone().collect();
        let expected = eval("sin(a) + a / 2", &[(&a).into()], &options);
        let mut out = [ArrayViewMut::from(&mut a)];
        let expression = Expression::with_options("sin(a) + a / 2", options.clone()).unwrap();
        // SAFETY: the alias is only given to an evaluation into the same elements.
        let input = unsafe { ArrayView::from_raw(out[0].as_mut_ptr(), Layout::clone(&out[0])) };
        assert!(expression.eval_into(&[input.into()], &mut out).unwrap().rare > 0);
        assert_same(out[0].as_view(), &expected.view(), &label(&options));
    }
}

#[test]
fn a_value_error_names_the_lowest_index_and_leaves_the_output_alone() {
    let mut settings: Vec<_> = all_backends().into_iter().map(|options| (options, 30)).collect();
    let rows = if EMULATED { 3000 } else { 20_000 };
    settings.extend([2, 5].map(|threads| (on_threads(Options::default(), threads), rows)));
    for (options, rows) in settings {
        let layouts =
            [Layout::row_major, Layout::column_major].map(|it| it(DType::Int32, &[rows, 50]));
        for layout in layouts.map(Result::unwrap) {
            let mut bytes = vec![0; 4 * layout.len()];
            let mut a = [ArrayViewMut::from_bytes(&mut bytes, 0, layout).unwrap()];
            // In Fortran order, the lowest index is the last in memory.
            for (row, column, value) in [(17, 48, -301), (18, 0, -302), (rows - 1, 1, -303)] {
                a[0].set_bits_at(row * 50 + column, value as u64);
            }
            let before = Sample::dense(a[0].as_view());
            for text in [
                "cast(a, int8, overflow='error') + a + 1",
                "where(a >= 0, 2 ** a, 1)",
                "a + max(3 ** a, axis=0)",
            ] {
                let expression = Expression::with_options(text, options.clone()).unwrap();
                let context = format!("{text} on {}", label(&options));
                // SAFETY: the elements are only written by an evaluation that is given the alias.
                let alias = unsafe { ArrayView::from_raw(a[0].as_mut_ptr(), Layout::clone(&a[0])) };
                let input = [alias.into()];
                let mut separate = before.clone();
                let errors = [
                    expression.eval(&input).unwrap_err(),
                    expression.eval_into(&input, &mut [separate.view_mut()]).unwrap_err(),
                    expression.eval_into(&input, &mut a).unwrap_err(),
                ];
                for message in errors.iter().map(|error| error.message()) {
                    let named = message.contains("(17, 48)") && message.contains("-301");
                    assert!(named, "{context}: {message}");
                }
                assert!(separate.bytes() == before.bytes(), "{context}");
                assert_same(a[0].as_view(), &before.view(), &context);
            }
        }
    }
}

/// Cranelift once folded these loads into an SSE comparison that needs them aligned.
#[test]
fn unaligned_floats_compare() {
    for dtype in [DType::Float32, DType::Float64] {
        let dense = verify::random_array(dtype, &[100], 1).unwrap();
        let bytes = [&[0], dense.as_bytes()].concat();
        let a = [ArrayView::from_bytes(&bytes, 1, Layout::clone(&dense)).unwrap().into()];
        for text in ["a > 1", "a < 1", "1 == a", "1 != a", "a >= 1", "a <= 1"] {
            let expected = eval(text, &a, &interpreter());
            for options in compiled_backends() {
                assert_same(&eval(text, &a, &options).view(), &expected.view(), text);
            }
        }
    }
}

#[test]
fn every_dtype_is_gathered_at_every_short_length() {
    for &dtype in DType::ALL {
        for length in [1, 2, 3, 4, 8, 16, 64] {
            let a = verify::random_array(dtype, &[5 * length], 1).unwrap();
            let expected = eval("a[::5]", &[(&a).into()], &interpreter());
            for options in compiled_backends() {
                let actual = eval("a[::5]", &[(&a).into()], &options);
                assert_same(&actual.view(), &expected.view(), &label(&options));
            }
        }
    }
}
