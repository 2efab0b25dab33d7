//! What the text of an expression may hold, and what is said when it holds something else.

use numfuse::{Error, ErrorKind, Expression, Scalar};

use crate::support::{assert_evaluates, interpreter, run};

fn weak(text: &str) -> Scalar {
    let value = Expression::new(text).and_then(|expression| expression.weak_value());
    value.unwrap_or_else(|error| panic!("`{text}`: {error}")).expect("it is weak")
}

fn refusal(text: &str) -> Error {
    Expression::new(text).err().unwrap_or_else(|| panic!("`{text}` was accepted"))
}

#[test]
fn number_literals() {
    let integers =
        [("0", 0), ("000", 0), ("1_000", 1000), ("0xE+1", 15), ("0o17", 15), ("0B_1_0", 2)];
    for (text, value) in integers {
        assert_eq!(weak(text), Scalar::Int(value), "{text}");
    }
    let floats = [
        ("1.", 1.0),
        (".5", 0.5),
        ("1.e3", 1e3),
        ("2E-1-1", -0.8),
        ("01.5", 1.5),
        ("1_0e1_0", 1e11),
    ];
    for (text, value) in floats {
        assert_eq!(weak(text), Scalar::Float(value), "{text}");
    }
    assert_eq!(weak("1e999"), Scalar::Float(f64::INFINITY));
    assert_eq!(weak("18446744073709551616"), Scalar::BigInt((1u128 << 64).into()));
    for text in ["012", "1_", "1__0", "1_.5", "1._5", "1e", "1e_1", "0x", "0b2", "1.2f", "2x"] {
        assert_eq!(refusal(text).kind(), ErrorKind::Syntax, "{text}");
    }
}

#[test]
fn precedence_and_grouping_are_pythons() {
    for (text, value) in [
        ("-2**2", -4),
        ("2**3**2", 512),
        ("2**--2*3", 12),
        ("~1**2", -2),
        ("7 - 2 - 1", 4),
        ("7 // 2 * 3 % 5", 4),
        ("1 + 2 << 1 + 1", 12),
        ("1 | 6 ^ 3 & 1 << 1", 5),
        ("+(1 | 2 == 3)", 1),
        ("+(not 1 == 2)", 1),
        ("5 or 0 and 0", 5),
        ("+(3 > 2 > 1)", 1),
        ("+((3 > 2) > 1)", 0),
        ("1 if 0 else 2 if 0 else 3", 3),
        ("1 + 1 if 1 else 5 + 5", 2),
    ] {
        assert_eq!(weak(text), Scalar::Int(value), "{text}");
    }
}

#[test]
fn layout_means_nothing() {
    for text in [
        "\u{feff}t = 1\r\nt + 2\r\n",
        "\n    t = 1  # one\n\n\tt + 2;\n",
        "1 + \\\r\n  2",
        "(1 +  # one\n 2)",
        "t = 1;; t\u{a0}+ 2 # no new line",
    ] {
        assert_eq!(weak(text), Scalar::Int(3), "{text:?}");
    }
}

#[test]
fn statements_and_tuples() {
    let x = [(&[6.0, 0.5]).into()];
    for (text, expected) in [
        ("x = x + 1; x = x * 2; x", "[14.0, 3.0]"),
        ("a = b = x; a * b", "[36.0, 0.25]"),
        ("a, b = x, 1; a, b = b, a; a - b", "[-5.0, 0.5]"),
        ("(m, k) = frexp(x); m + k", "[3.75, 0.5]"),
        ("t = frexp(x); t[-1]", "int32([3, 0])"),
        ("a, = x,; y = a", "[6.0, 0.5]"),
    ] {
        assert_evaluates(text, &x, expected);
    }
    for (text, results, is_tuple) in
        [("x", 1, false), ("x,", 1, true), ("t = frexp(x); t", 2, true)]
    {
        assert_eq!(Expression::new(text).unwrap().returns_tuple(), is_tuple);
        assert_eq!(run(text, &x, &interpreter()).unwrap().0.len(), results);
    }
}

#[test]
fn inputs_come_in_order_of_first_use() {
    for (text, inputs) in [
        ("b + a*b if c else d", &["b", "a", "c", "d"][..]),
        ("t = y; x = x + t; x", &["y", "x"]),
        ("max(max) + e + np.e + pi + np", &["max", "e", "np"]),
        ("cast(x, int8) + x.astype(dtype=float) + float32", &["x", "float32"]),
        ("x[i:].sum(axis=k)", &["x", "i", "k"]),
        ("µ + μ + 温度", &["μ", "温度"]),
    ] {
        assert_eq!(Expression::new(text).unwrap().inputs(), inputs, "{text}");
    }
    let bound = Expression::with_bound_names("pi + inf + np.pi", interpreter(), &["pi"]).unwrap();
    assert_eq!(bound.inputs(), ["pi"]);
    assert_eq!(bound.constants(), ["inf"]);
}

#[test]
fn pasted_numpy_works() {
    let x = [(&[1.5f32, -2.5]).into()];
    for (text, expected) in [
        ("np.clip(x, a_min=0, a_max=None)", "float32([1.5, 0])"),
        ("numpy.abs(x).max(0)", "float32(2.5)"),
        ("x.astype(np.int8) + x.astype('int16')", "int16([2, -4])"),
        ("x[:, np.newaxis].T.real + x.imag", "float32([[1.5, -2.5]])"),
        ("np.subtract(np.pow(x, 2), np.float32(1),)", "float32([1.25, 5.25])"),
    ] {
        assert_evaluates(text, &x, expected);
    }
}

#[test]
fn refusals_mark_the_fault_and_offer_the_fix() {
    use ErrorKind::{Index, Name, Syntax, Type, Value};
    for (text, kind, marked, says) in [
        (" # nothing\n", Syntax, "", "empty"),
        ("a +", Syntax, "", "found the end of the expression"),
        ("a +\n b", Syntax, "\n", "in parentheses"),
        ("a b", Syntax, "b", "expected an operator"),
        ("exp((a)", Syntax, "(", "never closed"),
        ("(a]", Syntax, "]", "matches no opening"),
        ("a[]", Syntax, "[]", "index is missing"),
        ("a[1:2:3:4]", Syntax, ":", "start:stop:step"),
        ("a if b", Syntax, "if", "no 'else'"),
        ("a else b", Syntax, "else", "no 'if'"),
        ("a == not b", Syntax, "not", "(not x)"),
        ("a && b", Syntax, "&&", "'and'"),
        ("a − b", Syntax, "−", "write '-'"),
        ("2(a + b)", Syntax, "2", "'*'"),
        ("a *= 2", Syntax, "=", "t = t * x"),
        ("a + 1 = b", Syntax, "a + 1", "'=='"),
        ("(lambda: a)()", Syntax, "lambda", "not supported"),
        ("cast(a, 'int8)", Syntax, "'", "never closed"),
        ("sum(axis=0, a)", Syntax, "a", "needs a keyword"),
        (
            "not a > 0 & b < 1 | c[i | 1] == 2 or d",
            Syntax,
            "a > 0 & b < 1 | c[i | 1] == 2",
            "(a > 0) & (b < 1) | (c[i | 1] == 2)",
        ),
        ("()", Syntax, "()", "no result"),
        ("1 + ldxep(a, n)", Name, "ldxep", "unknown function 'ldxep': did you mean 'ldexp'?"),
        ("a.astype(flaot32)", Name, "flaot32", "did you mean 'float32'?"),
        ("a.__class__", Name, "__class__", "unknown attribute"),
        ("a.exp()", Name, "exp", "write exp(x"),
        ("a[0] = 1; a", Syntax, "a[0]", "where(condition, new, x)"),
        ("1 + math.sin(a)", Name, "math.sin(a)", "drop it: sin(...)"),
        ("median(a)", Name, "median", "'median' is not supported"),
        ("a.cumsum()", Name, "cumsum", "'cumsum' is not supported"),
        ("np.linalg.norm(a)", Name, "np.linalg", "'linalg' is not supported"),
        ("a.sum", Name, "sum", "x.sum()"),
        ("sum(a, dtype=float32)", Type, "dtype", "sum(float32(x))"),
        ("where(a > 0)", Type, "where(a > 0)", "no where() of one argument"),
        ("1 + max(a, 0)", Type, "max(a, 0)", "maximum(x, y)"),
        ("where(a, b)", Type, "where(a, b)", "missing its argument 'y'"),
        ("sin(a, b)", Type, "sin(a, b)", "at most 1"),
        ("sum(a, axes=0)", Type, "axes", "sum(x, axis=None"),
        ("sum(a, 0, axis=1)", Type, "axis", "twice"),
        ("a * 2jj", Syntax, "2jj", "invalid number"),
        ("m, k, z = frexp(a); m", Value, "m, k, z", "2 values into 3 names"),
        ("frexp(a)[2]", Index, "frexp(a)[2]", "out of range"),
    ] {
        let error = refusal(text);
        assert_eq!(
            (error.kind(), &text[error.span().unwrap_or_default()]),
            (kind, marked),
            "{error}"
        );
        assert!(error.to_string().contains(says), "`{text}`: {error}");
    }
}

#[test]
fn an_error_shows_its_line() {
    let expected = "unknown function 'epx': did you mean 'exp'?
  |
2 | 温度 + epx(t)
  |        ^^^";
    assert_eq!(refusal("t = 1\r\n温度 + epx(t)\r\n").to_string(), expected);

    let padding = "é + ".repeat(10_000);
    let shown = refusal(&format!("{padding}$ + {padding}1")).to_string();
    let lines: Vec<Vec<char>> = shown.lines().map(|line| line.chars().collect()).collect();
    assert!(lines.iter().all(|line| line.len() < 100), "{shown}");
    assert_eq!(lines[2][lines[3].len() - 1], '$', "{shown}");
}

#[test]
fn a_long_name_is_abridged() {
    let (name, x) = ("é".repeat(10_000), [(&[1.0]).into()]);
    for text in [
        "@(x)",
        "x.@()",
        "x.@",
        "np.@",
        "math.@(x)",
        "cast(x, @)",
        "sum(x, @=1)",
        "~@",
        "@[1]",
        "@ + x",
    ] {
        let shown = run(&text.replace('@', &name), &x, &interpreter()).unwrap_err().to_string();
        assert!(shown.contains("é...é") && shown.len() < 600, "`{text}`: {shown}");
    }
    let unbound = Expression::new(&name).unwrap().undefined(&name, &[]);
    assert!(unbound.message().len() < 200);
}

#[test]
fn no_sequence_of_tokens_panics() {
    let tokens: Vec<&str> =
        "x x x 0 1 -1 2.5 True None ... 'wrap' int8 ( ( ) ) [ [ ] ] , , : . = ; \n \
        + - ** // << < & ~ not and if else np. T sum( .std( frexp( cast( round( clip( axis= é \\ #"
            .split(' ')
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut evaluated = 0;
    for _ in 0..if crate::support::EMULATED { 10_000 } else { 100_000 } {
        let picked: Vec<_> =
            (0..random.usize(1..9)).map(|_| *random.choice(&tokens).unwrap()).collect();
        let result =
            Expression::with_options(&picked.join(" "), interpreter()).and_then(|expression| {
                expression.eval_all(&vec![(&[1i16, 2]).into(); expression.inputs().len()])
            });
        match result {
            Ok(_) => evaluated += 1,
            Err(error) => assert!(error.to_string().starts_with(error.message())),
        }
    }
    assert!(evaluated > 200, "only {evaluated} were valid");
}
