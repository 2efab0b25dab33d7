//! The exact operations and casts, on every backend.

mod casts;
mod chains;
mod division;
mod exponents;
mod operations;
mod reference;

use numfuse::{Array, Backend, DType, Report, Value};

use crate::support::{all_backends, assert_same, interpreter, label, run};

/// Enough elements for several steps of the widest loop, and a remainder.
const LEAST_LENGTH: usize = 523;

fn integer_types() -> impl Iterator<Item = DType> {
    DType::ALL.iter().copied().filter(|dtype| dtype.is_integer())
}

fn float_types() -> impl Iterator<Item = DType> {
    DType::ALL.iter().copied().filter(|dtype| dtype.is_float())
}

/// An array of these elements, which start over until it is long enough for vector code.
fn column(dtype: DType, bits: impl IntoIterator<Item = u64>) -> Array {
    let bits: Vec<u64> = bits.into_iter().collect();
    Array::from_bits(dtype, &[bits.len().max(LEAST_LENGTH)], bits.into_iter().cycle()).unwrap()
}

fn elements(array: &Array) -> impl Iterator<Item = u64> {
    let view = array.view();
    (0..view.len()).map(move |position| view.bits_at(position))
}

/// Two arrays that pair each element of `first` with each of `second`.
fn pairs(first: (DType, &[u64]), second: (DType, &[u64])) -> [Array; 2] {
    let all = || first.1.iter().flat_map(|&a| second.1.iter().map(move |&b| (a, b)));
    [column(first.0, all().map(|pair| pair.0)), column(second.0, all().map(|pair| pair.1))]
}

/// Asserts that `text` gives the `expected` results on every backend, and in vector code on the
/// compiled ones. Returns their reports.
#[track_caller]
fn expect(text: &str, inputs: &[&Array], expected: &[Array]) -> Vec<Report> {
    let values: Vec<Value<'_>> = inputs.iter().map(|&input| input.into()).collect();
    let dtypes: Vec<_> = inputs.iter().map(|input| input.dtype().name()).collect();
    let mut reports = Vec::new();
    for options in all_backends() {
        let context = format!("`{text}` of {} on {}", dtypes.join(", "), label(&options));
        let (results, report) =
            run(text, &values, &options).unwrap_or_else(|error| panic!("{context}: {error}"));
        assert_eq!(results.len(), expected.len(), "{context}");
        for (index, (result, expected)) in results.iter().zip(expected).enumerate() {
            assert_same(&result.view(), &expected.view(), &format!("{context}, result {index}"));
        }
        if options.backend != Backend::Interpreter {
            assert_eq!(report.interpreted, 0, "{context}");
            assert!(
                report.wide + report.cranelift + report.rare + report.copied > 0,
                "{context}: {report:?}"
            );
            reports.push(report);
        }
    }
    reports
}

/// As [`expect`], where the interpreter says what the results are.
#[track_caller]
fn agree(text: &str, inputs: &[&Array]) -> Vec<Report> {
    let values: Vec<Value<'_>> = inputs.iter().map(|&input| input.into()).collect();
    match run(text, &values, &interpreter()) {
        Ok((expected, _)) => expect(text, inputs, &expected),
        Err(error) => panic!("`{text}` of {}: {error}", inputs[0].dtype()),
    }
}

#[track_caller]
fn assert_never_rare(reports: &[Report]) {
    assert!(reports.iter().all(|report| report.rare == 0), "{reports:?}");
}
