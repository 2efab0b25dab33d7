//! Promotion, weak scalars, and the functions that typing writes over simpler ones.

use numfuse::{ArrayViewMut, Casting, DType, Error, ErrorKind, Expression, Scalar, Stage, Value};

use crate::support::{all_backends, assert_evaluates, assert_same, eval, interpreter, run};

/// Checks each line, which reads `text -> the constant that it equals`.
#[track_caller]
fn assert_lines(lines: &str) {
    for line in lines.lines().filter(|line| !line.trim().is_empty()) {
        let (text, expected) = line.split_once(" -> ").unwrap();
        assert_evaluates(text.trim(), &[], expected);
    }
}

fn refusal(text: &str, inputs: &[Value<'_>]) -> Error {
    run(text, inputs, &interpreter()).err().unwrap_or_else(|| panic!("`{text}` was accepted"))
}

#[test]
fn promotion_is_numpys() {
    // `np.add` on each pair, with rows and columns in the order of `DType::ALL`.
    // `cc` is `complex128`.
    let table = "
        ?  i1 i2 i4 i8 u1 u2 u4 u8 f2 bf f4 f8 c8 cc
        i1 i1 i2 i4 i8 i2 i4 i8 f8 f2 bf f4 f8 c8 cc
        i2 i2 i2 i4 i8 i2 i4 i8 f8 f4 f4 f4 f8 c8 cc
        i4 i4 i4 i4 i8 i4 i4 i8 f8 f8 f8 f8 f8 cc cc
        i8 i8 i8 i8 i8 i8 i8 i8 f8 f8 f8 f8 f8 cc cc
        u1 i2 i2 i4 i8 u1 u2 u4 u8 f2 bf f4 f8 c8 cc
        u2 i4 i4 i4 i8 u2 u2 u4 u8 f4 f4 f4 f8 c8 cc
        u4 i8 i8 i8 i8 u4 u4 u4 u8 f8 f8 f8 f8 cc cc
        u8 f8 f8 f8 f8 u8 u8 u8 u8 f8 f8 f8 f8 cc cc
        f2 f2 f4 f8 f8 f2 f4 f8 f8 f2 f4 f4 f8 c8 cc
        bf bf f4 f8 f8 bf f4 f8 f8 f4 bf f4 f8 c8 cc
        f4 f4 f4 f8 f8 f4 f4 f8 f8 f4 f4 f4 f8 c8 cc
        f8 f8 f8 f8 f8 f8 f8 f8 f8 f8 f8 f8 f8 cc cc
        c8 c8 c8 cc cc c8 c8 cc cc c8 c8 c8 cc c8 cc
        cc cc cc cc cc cc cc cc cc cc cc cc cc cc cc";
    let codes: Vec<&str> = table.split_whitespace().collect();
    let pairs = DType::ALL.iter().flat_map(|x| DType::ALL.iter().map(move |y| (x, y)));
    for ((x, y), code) in pairs.zip(&codes) {
        let expected = DType::ALL[codes.iter().position(|known| known == code).unwrap()];
        let sum = eval(&format!("{x}(1) + {y}(1)"), &[], &interpreter());
        assert_eq!(sum.view().dtype(), expected, "{x} + {y}");
    }
}

#[test]
fn the_manual_gives_the_right_dtypes() {
    let cells =
        |line: &'static str| line.strip_prefix("| `")?.strip_suffix("` |")?.split_once("` | `");
    let rows = include_str!("../../docs/language.md").lines().filter_map(cells);
    let rows = rows.filter(|(text, _)| !text.contains('|'));
    let examples: Vec<_> =
        rows.filter_map(|(text, dtype)| Some((text, DType::from_name(dtype)?))).collect();
    assert!(examples.len() >= 12);
    for (text, dtype) in examples {
        assert_eq!(eval(text, &[(&[1.0]).into()], &interpreter()).view().dtype(), dtype, "{text}");
    }
}

#[test]
fn weak_arithmetic_is_pythons() {
    let value = |text| Expression::new(text).unwrap().weak_value();
    for (text, expected) in [
        ("2**70 - (2**70 - 5)", Scalar::Int(5)),
        ("-2**63 // -1", Scalar::BigInt((1u64 << 63).into())),
        ("(-7 // 2) * 10 + -7 % 2", Scalar::Int(-39)),
        ("(-1)**(10**30 + 1) + (0 << 10**30) + (-5 >> 10**30)", Scalar::Int(-2)),
        ("True + True", Scalar::Int(2)),
        ("~True", Scalar::Bool(false)),
        ("True ^ True", Scalar::Bool(false)),
        ("2**53 + 1 > 2.0**53", Scalar::Bool(true)),
        ("10**400 < inf", Scalar::Bool(true)),
        ("2**-1", Scalar::Float(0.5)),
        ("2.0 // 0.2 + -1 % 4.0", Scalar::Float(12.0)),
        ("10**400 / 10**399", Scalar::Float(10.0)),
        ("(2**54 + 2) / 2", Scalar::Float(9007199254740992.0)),
        ("(3 * 2**53 + 4) / 3", Scalar::Float(9007199254740994.0)),
        ("3 / 2**1075", Scalar::Float(1e-323)),
    ] {
        assert_eq!(value(text).unwrap(), Some(expected), "{text}");
    }
    assert_eq!(value("abs(1)").unwrap(), None);
    for (text, kind) in [
        ("1/0", ErrorKind::ZeroDivision),
        ("1 % -0.0", ErrorKind::ZeroDivision),
        ("0**-1", ErrorKind::ZeroDivision),
        ("10.0**400", ErrorKind::Overflow),
        ("10**400 * 1.0", ErrorKind::Overflow),
        ("10**400 / 3", ErrorKind::Overflow),
        ("1 << -1", ErrorKind::Value),
        ("1.5 & 1", ErrorKind::Type),
    ] {
        assert_eq!(value(text).unwrap_err().kind(), kind, "{text}");
    }
}

#[test]
fn weak_values_take_the_dtype_that_they_meet() {
    assert_lines(
        "uint8([255]) / 1000 -> [0.255]
        hypot(int8([3]), 4) -> float16([5])
        copysign(uint8([3]), int8([-1])) -> float16([-3])
        int8([3]) * 0.5 -> [1.5]
        abs(2**63) -> uint64(2**63)
        [2**63, 1] -> float64([2**63, 1])
        [True, 2] -> int64([1, 2])
        int8([3.7, -3.7]) -> int8([3, -3])
        cast(300, uint8, overflow='wrap') -> uint8(44)
        float16(1 + 2**-11 + 2**-40) -> float16(1 + 2**-10)
        bfloat16(2**60 + 2**52 + 1) -> bfloat16(2**60 + 2**53)
        where([1, 0], bfloat16(1), 0.5) -> bfloat16([1, 0.5])
        where([1, 0], 0.5, bfloat16(1)) -> float32([0.5, 1])
        ldexp(1, int8([20])) -> [1048576.0]
        ldexp(float16([1]), -2**40) -> float16([0])",
    );
}

#[test]
fn integers_compare_exactly() {
    let values = [-(1 << 63), -1, 0, 255, (1 << 63) - 1, 1 << 63, (1i128 << 64) - 1, 1 << 90];
    let forms = |value: i128| {
        let ranges = [("uint8", 0..1 << 8), ("int64", -(1 << 63)..1 << 63), ("uint64", 0..1 << 64)];
        let fitting = ranges.into_iter().filter(move |(_, range)| range.contains(&value));
        fitting.map(move |(dtype, _)| format!("{dtype}({value})")).chain([value.to_string()])
    };
    for (x, y) in values.into_iter().flat_map(|x| values.map(|y| (x, y))) {
        for (left, right) in
            forms(x).flat_map(|left| forms(y).map(move |right| (left.clone(), right)))
        {
            let text = format!(
                "x = {left}; y = {right}; less(x, y), x <= y, x == y, x != y, x >= y, x > y"
            );
            let (results, _) = run(&text, &[], &interpreter()).unwrap();
            let actual: Vec<_> =
                results.iter().map(|result| result.view().bits_at(0) == 1).collect();
            assert_eq!(actual, [x < y, x <= y, x == y, x != y, x >= y, x > y], "{text}");
        }
    }
}

#[test]
fn functions_written_over_others() {
    assert_lines(
        "uint8([[1], [2]]) < 10**25 -> [[True], [True]]
        isnan([1, 2]) | signbit([-1, 2]) -> [True, False]
        [nan, -inf].imag -> [0.0, 0.0]
        [True, False] ** 2 -> int8([1, 0])
        power([True, False], 2) -> [1, 0]
        [2.0, -0.0] ** -1 -> [0.5, -inf]
        fma(int8([100]), int8([100]), int16([1])) -> int16([10001])
        fma([True, True], [True, False], False) -> [True, False]
        clip(int8([-5, 5]), uint8(1), float16(2)) -> float16([1, 2])
        clip([1, 9], 5, 3) -> [3, 3]
        round([0.125, 2.675], 2) -> [0.12, 2.68]
        round([15, 25], -1) -> [20, 20]
        round(float16([1000.5]), 3) -> float16([1000.5])
        rad2deg(float32([1])) -> float32([180]) / float32(pi)
        [0.5, 0.0] and not [0, 0] -> [True, False]
        1 if [0.0, nan] else int8(2) -> int8([2, 1])
        float16([2**-14]) / 2**-24 -> float16([1024])
        var([1, 2], ddof=3) -> inf
        all([]) -> True",
    );
}

/// One expression serves each value in turn, and agrees with the same value as a literal.
#[test]
fn a_scalar_variable_means_what_its_literal_does() {
    let integers = [3, 2, -1, 0, 300, 1, -200, 255, 2, i64::MIN, 3];
    let floats = [1.5, 0.5, 2.0, -1.0, -0.0, 0.0, 1e300, 0.5];
    let mut values: Vec<(Value<'_>, String)> = Vec::new();
    values.extend(integers.map(|n| (n.into(), n.to_string())));
    values.extend(floats.map(|n| (n.into(), format!("{n:?}"))));
    values.push((Scalar::BigInt((1u64 << 63).into()).into(), "2**63".into()));
    values.extend([(true.into(), "True".into()), (false.into(), "False".into())]);

    for options in all_backends() {
        for text in [
            "[-0.0, -inf, 4.0] ** n",
            "uint8([0, 255]) + n",
            "uint8([0, 255]) <= n",
            "clip(uint8([0, 255]), n, n + 1)",
            "int16([3]) * 2**(n % 7 - 2)",
            "int8([3]) * (1 if n else 0.5)",
            "float32([3]) * (6 / n)",
            "round([1234.5678], n)",
            "sum([[1, 2]], keepdims=n)",
            "sum([[1, 2]], axis=n)",
            "[1, 2, 3][n:] * [n]",
            "negative(n)",
        ] {
            let expression = Expression::with_options(text, options.clone()).unwrap();
            for (value, literal) in &values {
                let fixed = format!("n = {literal}; {text}");
                match (
                    expression.eval(std::slice::from_ref(value)),
                    run(&fixed, &[], &interpreter()),
                ) {
                    (Ok(actual), Ok((expected, _))) => {
                        assert_same(&actual.view(), &expected[0].view(), &fixed)
                    }
                    (Err(actual), Err(expected)) => {
                        assert_eq!(actual.kind(), expected.kind(), "{fixed}")
                    }
                    (actual, _) => panic!("`{fixed}` differs: {:?}", actual.err()),
                }
            }
        }
    }
}

#[test]
fn a_bound_may_be_computed_from_a_0d_array() {
    let expression = Expression::new("[0, 1, 2, 3, 4][-n:n * 100]").unwrap();
    // The product is an `int8`, and wraps to -56 and then to 44.
    for (n, expected) in [(2i8, &[][..]), (3, &[2i64, 3, 4])] {
        let result = expression.eval(&[crate::support::shaped(&[n], &[])]).unwrap();
        assert_eq!(result.view().to_vec::<i64>().unwrap(), expected);
    }
    assert!(expression.eval(&[(&[1i8]).into()]).err().unwrap().message().contains("shape (1,)"));
}

#[test]
fn graphs_are_lean() {
    let types = |text| {
        let expression = Expression::new(text).unwrap();
        expression.explain(&[(&[1.0f32]).into()], Stage::Types).unwrap()
    };
    let expected = "%0: float32 = input x
%1: float32 = multiply(%0, %0)
%2: float32 = 0.25
%3: float32 = multiply(%1, %2)
%4: float32 = add(%3, %3)
return %4";
    assert_eq!(
        types("unused = exp(x); x**2 / (2 + 2) + float32(float64(x*x)) * 0.25").trim(),
        expected
    );
    assert_eq!(types("(x - mean(x, axis=0)) / std(x, axis=0)").matches("sum(").count(), 2);
}

#[test]
fn refusals_name_the_variables_and_offer_the_fix() {
    use ErrorKind::{Index, Overflow, Type, Value};
    for (text, kind, marked, says) in [
        (
            "1.5 * (u + 256)",
            Overflow,
            "u + 256",
            "256 does not fit uint8, which holds 0 to 255 (u is uint8)",
        ),
        ("where(p, u, -2)", Overflow, "where(p, u, -2)", "int64(x)"),
        ("int8([1, 200])", Overflow, "200", "200 does not fit int8"),
        ("int8(nan)", Overflow, "int8(nan)", "nan does not fit"),
        ("log(10**30)", Overflow, "log(10**30)", "1e30"),
        ("dead = f ^ 2; f", Type, "f ^ 2", "a power is written '**'"),
        ("f > 0 & u * f", Type, "0 & u * f", "(u is uint8, f is float32)"),
        ("uint64(u) | int8(u)", Type, "uint64(u) | int8(u)", "no integer type holds both"),
        ("t = p + p; -t", Type, "-t", "int8(p) + q - r"),
        ("ldexp(f, f)", Type, "ldexp(f, f)", "not float32"),
        ("frexp(f) * 2", Type, "frexp(f)", "found a tuple"),
        ("[1, f]", Type, "f", "a list holds only"),
        ("f[:1/2]", Type, "1/2", "'//'"),
        ("argmax(f, axis=(0,))", Type, "argmax(f, axis=(0,))", "one axis"),
        ("cast(f, float16, overflow='error')", Type, "'error'", "integer type"),
        ("cast(f, int8, overflow='clamp')", Value, "'clamp'", "\"saturate\""),
        ("f[f > 0]", Index, "f > 0", "where()"),
        ("[[1, 2], [3]]", Value, "[3]", "one length"),
        ("(2*f + u)[0]", Value, "2*f + u", "(f has shape (2,), u has shape (3,))"),
        (
            "cast(u[None], int8, overflow='error')[0]",
            Overflow,
            "cast(u[None], int8, overflow='error')",
            "200 at index (0, 1)",
        ),
    ] {
        let bind = |name: &String| match name.as_str() {
            "u" => (&[1u8, 200, 250]).into(),
            "p" => (&[true]).into(),
            _ => (&[1.0f32, 2.0]).into(),
        };
        let inputs: Vec<_> = Expression::new(text).unwrap().inputs().iter().map(bind).collect();
        let error = refusal(text, &inputs);
        assert_eq!((error.kind(), &text[error.span().unwrap()]), (kind, marked), "{error}");
        assert!(error.to_string().contains(says), "`{text}`: {error}");
    }
}

#[test]
fn an_output_takes_what_the_casting_rule_allows() {
    fn store<T: numfuse::Element + Default>(text: &str, casting: Casting) -> Result<T, ErrorKind> {
        let mut options = interpreter();
        options.casting = casting;
        let mut output = [T::default()];
        let mut outputs = [ArrayViewMut::from_shape(&mut output, &[]).unwrap()];
        let expression = Expression::with_options(text, options).unwrap();
        expression.eval_into(&[], &mut outputs).map_err(|error| error.kind())?;
        Ok(output[0])
    }
    assert_eq!(store("uint8(200) + 100", Casting::Safe), Ok(44i16));
    assert_eq!(store("float64(0.1)", Casting::SameKind), Ok(0.1f32));
    assert_eq!(store("int64(300)", Casting::Unsafe), Ok(44u8));
    assert_eq!(store("float64(300)", Casting::Unsafe), Ok(255u8));
    assert_eq!(store("7", Casting::SameKind), Ok(7u8));
    assert_eq!(store::<u8>("300", Casting::Unsafe), Err(ErrorKind::Overflow));
    assert_eq!(store::<i32>("int64(1)", Casting::SameKind), Err(ErrorKind::Type));
    assert_eq!(store::<f32>("float64(1)", Casting::Safe), Err(ErrorKind::Type));
    assert_eq!(store::<f64>("float32(1)", Casting::No), Err(ErrorKind::Type));
    assert_eq!(store::<i64>("1, 2", Casting::No), Err(ErrorKind::Value));
}

#[test]
fn a_common_mistake_is_told_its_fix() {
    let a = [crate::support::shaped(&[0.0; 6], &[2, 3])];
    for (text, says) in [
        ("a[a > 1]", "no indexing by masks"),
        ("a - 2*mean(a, axis=1)", "keepdims=True"),
        ("a - a.T * mean(a)", "x[:, None]"),
        ("sum(a, a)", "is an axis"),
    ] {
        let error = refusal(text, &a).to_string();
        assert!(error.contains(says), "`{text}`: {error}");
    }
}
