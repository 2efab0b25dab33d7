//! Types and shapes from declarations alone.

use numfuse::{DType, Declared, ErrorKind, Expression, Result, Scalar};

fn results(text: &str, inputs: &[Declared]) -> Result<Vec<DType>> {
    Ok(Expression::new(text)?.check(inputs)?.results().to_vec())
}

fn shapes(text: &str, inputs: &[Declared], shapes: &[&[usize]]) -> Result<Vec<Vec<usize>>> {
    Expression::new(text)?.check(inputs)?.shapes(shapes)
}

const BYTES: Declared = Declared::Array(DType::Int8);
const SINGLES: Declared = Declared::Array(DType::Float32);

#[test]
fn weak_scalars_take_the_dtype_of_an_array() {
    assert_eq!(results("x * k", &[SINGLES, Declared::Float]).unwrap(), [DType::Float32]);
    assert_eq!(results("x * k", &[SINGLES, DType::Float64.into()]).unwrap(), [DType::Float64]);
    let several = results("x + k, x / k, x > k", &[BYTES, Declared::Int]).unwrap();
    assert_eq!(several, [DType::Int8, DType::Float64, DType::Bool]);
}

#[test]
fn an_unknown_value_is_not_blamed() {
    for text in ["x + 1 // (a - b)", "x + a // (b - 4)", "x + 1000 * a * b"] {
        assert_eq!(results(text, &[BYTES, Declared::Int, Declared::Int]).unwrap(), [DType::Int8]);
    }
    let error = results("x << k", &[BYTES, Declared::Float]).unwrap_err();
    assert_eq!((error.kind(), error.span()), (ErrorKind::Type, Some(0..6)));
    assert!(error.message().ends_with("(x is int8, k is a weak float)"), "{error}");
}

#[test]
fn a_known_value_is_checked() {
    let error = results("x + k", &[BYTES, Scalar::Int(300).into()]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Overflow);
    assert_eq!(results("2**n", &[Scalar::Int(-1).into()]).unwrap(), [DType::Float64]);
}

#[test]
fn shapes_need_no_memory() {
    let found = shapes("x[:, None] * y, sum(x)", &[BYTES, BYTES], &[&[1 << 40], &[7]]).unwrap();
    assert_eq!(found, [vec![1 << 40, 7], vec![]]);
    let error = shapes("x + y", &[BYTES, BYTES], &[&[2], &[3]]).unwrap_err();
    assert!(error.message().contains("x has shape (2,), y has shape (3,)"), "{error}");
}

#[test]
fn a_shape_is_never_guessed() {
    let unknowns = [
        ("x[:n]", Declared::Int),
        ("x[:n]", DType::Int64.into()),
        ("sum(x, keepdims=n)", Declared::Bool),
    ];
    for (text, n) in unknowns {
        let error = shapes(text, &[BYTES, n], &[&[10], &[]]).unwrap_err();
        assert!(error.message().contains("depend on the value"), "{error}");
    }
    assert_eq!(shapes("x[:n]", &[BYTES, Scalar::Int(4).into()], &[&[10], &[]]).unwrap(), [[4]]);
}

#[test]
fn miscounts_are_refused() {
    assert!(results("x + y", &[BYTES]).is_err());
    assert!(shapes("x + k", &[BYTES, Declared::Int], &[&[2]]).is_err());
    assert!(shapes("x + k", &[BYTES, Declared::Int], &[&[2], &[2]]).is_err());
}
