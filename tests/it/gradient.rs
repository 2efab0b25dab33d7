//! Derivatives.

use numfuse::{ErrorKind, Value};

use crate::support::{all_backends, assert_evaluates, eval, label, run, shaped};

const X: [f64; 3] = [0.25, 0.5, 0.625];
const Y: [f64; 3] = [0.7, 0.3, 1.5];

#[test]
fn each_rule_agrees_with_a_central_difference() {
    const STEP: f64 = 1e-6;
    let unary = "negative positive square sqrt cbrt abs fabs real imag deg2rad rad2deg exp exp2 \
        expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arctanh \
        erf erfc expit floor sign float64";
    let binary = "add subtract multiply divide remainder fmod floor_divide minimum maximum fmin \
        fmax copysign nextafter power arctan2 hypot logaddexp";
    let others = [
        "arccosh(1 + x) + y",
        "fma(x, x*y, -x)",
        "clip(x*y, x - 0.2, 0.6) + clip(y, max=2*x) + clip(y, x, None)",
        "ldexp(x, 5)*frexp(x*y*9)[0] + frexp(x*y)[1]",
        "(x*x if x < y else -x)*(x > 0.3) + int32(x*9)",
        "2**x + x**3 + x**-1 + x**0.5 + y",
        "arcsin(complex(x + 2, 0)).imag + arccos(complex(x + 2, 0)).imag*y",
        "grad(sin(x*y)*x, x)",
        "t = x*x; grad(grad(exp(t*y), t), x)",
    ];
    let texts = (unary.split(' ').map(|name| format!("{name}(x*x + 0.1) + y")))
        .chain(binary.split(' ').map(|name| format!("{name}(x*x, y) + {name}(-0.3 + 2*y, 1.13*x)")))
        .chain(others.map(String::from));
    for text in texts {
        let (statements, value) = text.rsplit_once("; ").map_or(("", &*text), |it| it);
        let program = |last: &str| format!("x; y\n{statements}\n{last}");
        for options in all_backends() {
            let at = |last: &str, shift: f64| {
                let x = X.map(|x| x + shift);
                eval(&program(last), &[(&x).into(), (&Y).into()], &options).to_vec::<f64>().unwrap()
            };
            let (above, below) = (at(value, STEP), at(value, -STEP));
            for (place, slope) in at(&format!("grad({value}, x)"), 0.0).into_iter().enumerate() {
                let expected = (above[place] - below[place]) / (2.0 * STEP);
                let context = format!("{text} on {}: {slope} and {expected}", label(&options));
                assert!((slope - expected).abs() < 1e-7 * (1.0 + expected.abs()), "{context}");
            }
        }
    }
}

#[test]
fn an_unselected_branch_leaves_no_nan() {
    let x: [Value<'_>; 1] = [(&[-1.0, 0.0, 4.0]).into()];
    assert_evaluates("grad(where(x > 0, sqrt(x), 2*x), x)", &x, "[2, 2, 0.25]");
    assert_evaluates("grad(x**0 + x**2 + x*(1/1e-320 > 0), x)", &x, "[-1.0, 1, 9]");
    assert_evaluates(
        "grad(sqrt(maximum(x - 3, 0)) + clip(x - 3, 0, 9)**0.25, x)",
        &x,
        "[0, 0, 0.75]",
    );
    assert_evaluates(
        "grad(x**where(x > 9, x, 2) + arcsin(clip(x + 3, -1, 1)), x)",
        &x,
        "[-2.0, 0, 8]",
    );
    assert_evaluates("grad(x + inf, x)", &x, "[1.0, 1, 1]");
}

#[test]
fn a_tangent_is_promoted_with_its_value() {
    let x: [Value<'_>; 1] = [(&[1.0, 2.0]).into()];
    for (y, expected) in [
        ("(h + x)*1e5", "[1e5, 1e5]"),
        ("where(x > 0, h, x)/3", "[1/3, 1/3]"),
        ("maximum(h, -x)*1e-9", "[1e-9, 1e-9]"),
        ("fma(x, x, h)*0.1", "[0.1, 0.1]"),
    ] {
        assert_evaluates(&format!("h = float16(x); grad({y}, h)"), &x, expected);
    }
}

#[test]
fn a_guard_does_not_flatten_the_next_derivative() {
    let x: [Value<'_>; 1] = [(&[0.0]).into()];
    assert_evaluates("grad(grad(logaddexp(x, 0), x), x)", &x, "[0.25]");
    assert_evaluates("grad(grad(sqrt(1 + x*x), x), x)", &x, "[1.0]");
    assert_evaluates("b = float64(2); grad(grad(b**x, b), x)", &x, "[0.5]");
    assert_evaluates("grad(grad(tanh(x + [-800, 800]), x), x) == 0", &x, "[True, True]");
}

#[test]
fn a_second_derivative_overflows_to_infinity_and_not_to_nan() {
    let x: [Value<'_>; 1] = [(&[2000.0]).into()];
    for y in ["x*exp(x)", "2**x", "x**200", "(x - 2000)**-2"] {
        assert_evaluates(&format!("grad(grad({y}, x), x)"), &x, "[inf]");
    }
}

#[test]
fn scaling_survives_a_power_of_two_that_overflows() {
    let x: [Value<'_>; 1] = [(&[3.0_f32]).into()];
    assert_evaluates("grad(ldexp(x*2**-100, 200), x)", &x, "float32([2**100])");
    assert_evaluates("grad(frexp(x*2**-140)[0], x)", &x, "float32([0.25])");
}

#[test]
fn a_power_loses_one_factor_even_if_its_exponent_has_no_room_for_that() {
    for (dtype, exponent) in
        [("bfloat16", 258.0), ("float16", 2052.0), ("float32", 2e7), ("float64", 1e16)]
    {
        let x = format!("x = {dtype}([-1, 1, -0.5, -2, -0.0, -inf])");
        for n in [format!("{exponent:?}"), format!("{dtype}({exponent:?})"), "k".to_owned()] {
            let k = [exponent.into()];
            for (y, slopes) in [
                (format!("x**{n}"), "-1, 1, -0.0, -inf, -0.0, -inf"),
                (format!("x**-{n}"), "1, -1, inf, 0.0, inf, 0.0"),
            ] {
                let expected = format!("{dtype}([{slopes}])*{exponent:?}");
                assert_evaluates(&format!("k; {x}; grad({y}, x)"), &k, &expected);
            }
        }
        let curvature = format!("{x}; sign(grad(grad(x**{exponent:?}, x), x))");
        assert_evaluates(&curvature, &[], &format!("{dtype}([1, 1, 0, 1, 0, 1])"));
    }
    let ratio = "x = bfloat16([-1.25, 0.875]); grad(x**258, x) / (258*float64(x)**257)";
    let ratios = eval(ratio, &[], &Default::default()).to_vec::<f64>().unwrap();
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 0.012), "{ratios:?}");
}

#[test]
fn a_weak_divisor_of_zero_is_refused_only_where_the_value_is() {
    assert_evaluates("isfinite(grad(remainder(1.0, k), k))", &[0.0.into()], "False");
}

#[test]
fn a_derivative_has_the_dtype_and_shape_of_its_value() {
    let inputs = [shaped(&[1.0_f32, 2.0], &[2, 1]), (&[1_i8, 2]).into()];
    assert_evaluates("grad(x + b, x)", &inputs, "float32([[1, 1], [1, 1]])");
    assert_evaluates("x; grad(float16(b), x)", &inputs, "float16([0, 0])");
    let inputs = [3.0.into(), (&[1.0_f32, 2.0]).into()];
    assert_evaluates("grad(k*k*t, k)", &inputs, "float32([6, 12])");
    // Between weak numbers, these two choose one.
    assert_evaluates("grad((k or 1.0)*t, k)", &inputs, "float32([1, 2])");
    assert_evaluates("grad((k and 2*k)*t + (k - 3 and 5*k), k)", &inputs, "float32([3, 5])");
    assert_evaluates("grad(k*(t or k)*t + logical_and(k, k), k)", &inputs, "[1.0, 2.0]");
}

#[test]
fn a_derivative_is_one_vector_loop() {
    let x = vec![0.5; 1024];
    let (_, report) =
        run("y = x*tanh(x); y, grad(y, x)", &[(&x).into()], &Default::default()).unwrap();
    assert_eq!((report.wide + report.cranelift, report.single, report.interpreted), (1024, 0, 0));
}

#[test]
fn what_has_no_element_wise_derivative_is_refused() {
    let deep = (0..40).fold("sin(x)*x".to_owned(), |y, _| format!("grad({y}, x)"));
    for (text, kind, message) in [
        ("grad(x - mean(x), x)", ErrorKind::Type, "cannot see through mean()"),
        ("grad(x[1:], x)", ErrorKind::Type, "cannot see through indexing"),
        ("grad(x, 2*x)", ErrorKind::Type, "must be a variable"),
        ("grad(x > 0, x)", ErrorKind::Type, "real float result, not bool"),
        ("n = int32(x); grad(n/2, n)", ErrorKind::Type, "real float variable, not int32"),
        (&deep, ErrorKind::Limit, "nodes"),
    ] {
        let error = run(text, &[(&X).into()], &Default::default()).unwrap_err();
        assert!(error.kind() == kind && error.message().contains(message), "{text}: {error}");
    }
}
