//! Random programs against the interpreter, and the tester itself.

use numfuse::verify::{self, Case, Sample};
use numfuse::{
    ArrayView, ArrayViewMut, Backend, DType, ErrorKind, Expression, Layout, Options, Value,
};

use crate::support::{
    EMULATED, Edge, Guarded, assert_same, compiled_backends, eval, interpreter, label,
};

#[test]
fn programs_agree_with_the_interpreter() {
    let count = if EMULATED { 150 } else { 600 };
    let verdict = |seed| verify::check_random(seed, &Options::default());
    let summaries: Vec<_> =
        (0..count).filter_map(|seed| verdict(seed).unwrap_or_else(|it| panic!("{it}"))).collect();
    assert!(summaries.len() as u64 > count * 3 / 4, "only {} ran", summaries.len());
    assert!(summaries.iter().all(|summary| summary.report.interpreted == 0));
    let on_vectors = summaries.iter().filter(|it| it.report.wide + it.report.cranelift > 0);
    assert!(on_vectors.count() > summaries.len() / 2);
}

#[test]
fn programs_use_the_whole_language() {
    let texts: Vec<String> = (0..600).map(|seed| Case::random(seed).text()).collect();
    let features = [
        "; ", "axis=(", "keepdims", ":-1]", "None", "...", ".T", "s0", "wrap", "error", " if ",
        "frexp", "complex",
    ];
    for feature in features {
        assert!(texts.iter().any(|text| text.contains(feature)), "no program has `{feature}`");
    }
    assert!(texts.iter().any(|text| Expression::new(text).is_ok_and(|it| it.returns_tuple())));
    assert_eq!(texts[7], Case::random(7).text());
}

/// An overrun by one byte at either end of any array is a segmentation fault here.
#[test]
fn every_length_stays_inside_its_arrays() {
    const LONGEST: usize = 600;
    for options in compiled_backends() {
        let (mut wide, mut cranelift) = (0, 0);
        for seed in 0..if EMULATED { 4 } else { 24 } {
            let case = Case::element_wise(seed, LONGEST);
            let expression = Expression::with_options(&case.text(), options.clone()).unwrap();
            let context = format!("`{}` on {}", case.text(), label(&options));
            let inputs = case.inputs(&expression);
            match verify::check(&expression, &inputs) {
                Err(error) if error.kind() != ErrorKind::Internal => continue,
                verdict => _ = verdict.unwrap_or_else(|error| panic!("{context}: {error}")),
            }
            let whole = expression.eval_all(&inputs).unwrap();
            let guarded =
                |count| (0..count).map(|_| Guarded::new(16 * LONGEST)).collect::<Vec<_>>();
            let (mut sources, mut targets) = (guarded(inputs.len()), guarded(whole.len()));
            for (length, edge) in (0..=LONGEST).flat_map(|n| [(n, Edge::Start), (n, Edge::End)]) {
                let fenced = inputs.iter().zip(&mut sources).map(|(input, memory)| match input {
                    Value::Array(array) => copy_prefix(array, length, memory, edge).into(),
                    scalar => scalar.clone(),
                });
                let outputs = whole.iter().zip(&mut targets).map(|(result, memory)| {
                    let bytes = memory.bytes(length * result.dtype().size(), edge);
                    bytes.fill(0xa5);
                    ArrayViewMut::from_bytes(bytes, 0, row(result.dtype(), length)).unwrap()
                });
                let (fenced, mut outputs): (Vec<_>, Vec<_>) = (fenced.collect(), outputs.collect());
                let report = expression.eval_into(&fenced, &mut outputs).unwrap();
                for (output, result) in outputs.iter().zip(&whole) {
                    let prefix = row(result.dtype(), length);
                    let expected = ArrayView::from_bytes(result.as_bytes(), 0, prefix).unwrap();
                    assert_same(
                        output.as_view(),
                        &expected,
                        &format!("{context}, length {length}"),
                    );
                }
                let on_vectors = report.wide + report.cranelift;
                assert!(length < 128 || 2 * on_vectors >= length as u64, "{context}: {report:?}");
                (wide, cranelift) = (wide + report.wide, cranelift + report.cranelift);
            }
        }
        let has_wide_loop = options.backend == Backend::Auto && options.isa.is_some();
        let as_expected = if has_wide_loop { wide > cranelift } else { wide == 0 && cranelift > 0 };
        assert!(as_expected, "{}: {wide} wide, {cranelift} Cranelift", label(&options));
    }
}

fn row(dtype: DType, length: usize) -> Layout {
    Layout::row_major(dtype, &[length]).unwrap()
}

fn copy_prefix<'a>(
    array: &ArrayView<'_>,
    length: usize,
    memory: &'a mut Guarded,
    edge: Edge,
) -> ArrayView<'a> {
    let dtype = array.dtype();
    let bytes = memory.bytes(length * dtype.size(), edge);
    bytes.copy_from_slice(&Sample::dense(array).bytes()[..bytes.len()]);
    ArrayView::from_bytes(bytes, 0, row(dtype, length)).unwrap()
}

#[test]
fn a_failing_case_shrinks_to_its_cause() {
    // Stands in for a bug: any product of arrays that has a nonzero element.
    let stand_in = Expression::new("(").map(drop).unwrap_err();
    let fault = |case: &Case| {
        let expression = Expression::with_options(&case.text(), interpreter()).ok()?;
        let results = expression.eval_all(&case.inputs(&expression)).ok()?;
        let nonzero = results.iter().any(|result| result.as_bytes().iter().any(|&byte| byte != 0));
        (case.text().contains(" * ") && nonzero).then(|| stand_in.clone())
    };
    let long = (0..).map(Case::random).filter(|it| it.text().len() > 150 && fault(it).is_some());
    for case in long.take(5) {
        let (small, _) = case.shrink(stand_in.clone(), fault);
        let expression = Expression::new(&small.text()).unwrap();
        assert!(fault(&small).is_some());
        assert!(small.text().len() < 50, "`{}` shrank to `{}`", case.text(), small.text());
        let inputs = small.inputs(&expression);
        assert!(inputs.iter().filter_map(Value::as_array).all(|array| array.len() <= 16));
    }
}

#[test]
fn a_printed_input_evaluates_to_itself() {
    for &dtype in DType::ALL {
        for shape in [&[][..], &[200], &[2, 1, 3], &[0], &[2, 0, 3]] {
            let array = verify::random_array(dtype, shape, 1).unwrap();
            let text = Sample::scattered(&array.view(), 2).to_string();
            assert_same(&eval(&text, &[], &interpreter()).view(), &array.view(), &text);
        }
    }
}

/// No tolerance on whole results would pass these, nor would storing every node naively.
#[test]
fn check_accepts_programs_that_amplify_rounding_or_drop_faults() {
    let x = verify::random_array(DType::Float64, &[40, 50], 3).unwrap();
    let y = verify::ordinary_array(DType::Float64, &[40, 50], 4).unwrap();
    let n = [-1i64, 2, 300];
    for (text, input) in [
        ("sin(1e15 * exp(x)) // 1e-3", Value::from(&x)),
        ("tan(1e12 * (x - mean(x, axis=0))) / std(x, axis=1, keepdims=True)", Value::from(&y)),
        ("sum(x, axis=0)[3] + sum(x, axis=1)[::-2]", Value::from(&y)),
        ("(n ** n)[1:], cast(n, int8, overflow='error')[:2]", Value::from(&n)),
    ] {
        for options in compiled_backends() {
            let expression = Expression::with_options(text, options).unwrap();
            let summary = verify::check(&expression, std::slice::from_ref(&input));
            assert!(summary.unwrap_or_else(|error| panic!("{error}")).nodes >= 4);
        }
    }
}

#[test]
fn the_interpreter_and_the_check_take_long_chains_on_a_small_stack() {
    let chain = |terms| format!("(a{})[1:]", " + a".repeat(terms));
    let work = move || {
        let a = [Value::from(&[1i32, 2])];
        assert_eq!(eval(&chain(40_000), &a, &interpreter()).to_vec::<i32>().unwrap(), [80_002]);
        assert_eq!(verify::check(&Expression::new(&chain(2000)).unwrap(), &a).unwrap().nodes, 2001);
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn check_accepts_a_product_whose_order_follows_what_is_stored() {
    let factors: Vec<f64> = (0..32).map(|at| 11.0 + f64::from(at % 3 % 2)).collect();
    let layout = Layout::strided(DType::Float64, &[4, 2, 4], &[288, 32, 8]);
    let padded = ArrayView::from_bytes(&[0; 1152], 0, layout).unwrap();
    let inputs = [crate::support::shaped(&factors, &[4, 2, 4]), padded.into()];
    let expression = Expression::new("prod(prod(v, axis=(), keepdims=True)), a").unwrap();
    assert!(verify::check(&expression, &inputs).unwrap().nodes >= 2);
}
