//! Complex numbers. NumPy and mpmath judge the formulas, in the Python tests.

mod memory;

use numfuse::verify;
use numfuse::{Backend, Complex, DType, ErrorKind, Expression, Scalar, Value};

use crate::support::{
    all_backends, assert_evaluates, assert_refused, compiled_backends, eval, interpreter, label,
};

const DTYPES: [DType; 2] = [DType::Complex64, DType::Complex128];

#[test]
fn rust_numbers_go_in_and_come_out() {
    let z = [Complex::new(1f32, 2.0), Complex::new(-3.0, 4.0)];
    for options in all_backends() {
        let y = eval("z*w + 1j", &[(&z).into(), Complex::new(0.0, 2.0).into()], &options);
        let expected = [Complex::new(-4f32, 3.0), Complex::new(-8.0, -5.0)];
        assert_eq!(y.as_slice::<Complex<f32>>().unwrap(), expected);
        assert_eq!(y.view().to_vec::<Complex<f32>>().unwrap(), expected);
    }
}

#[test]
fn every_function_agrees_with_the_interpreter_on_vectors() {
    let texts = [
        "z + w, z - w, z*w, z/w, -z, conj(z), abs(w), angle(w), sign(z), sqrt(z), round(z, 1)",
        "z < w, z >= w, z != w, maximum(z, w), fmin(z, w), isnan(z), isinf(w), where(z, w, 2)",
        "exp(z), exp2(z), expm1(z), log(w), log2(w), log10(w), log1p(w)",
        "sin(z), cos(z), tan(z), sinh(w), cosh(w), tanh(w)",
        "arcsin(z), arccos(z), arctan(z), arcsinh(w), arccosh(w), arctanh(w)",
        "z**w, z**-3, z**1.5",
    ];
    for (dtype, text) in DTYPES.into_iter().flat_map(|dtype| texts.map(|text| (dtype, text))) {
        let arrays = [1, 2].map(|seed| verify::random_array(dtype, &[300], seed).unwrap());
        let ordinary = verify::ordinary_array(dtype, &[1024], 3).unwrap();
        for options in compiled_backends() {
            let context = format!("`{text}` of {dtype} on {}", label(&options));
            let is_wide = options.backend == Backend::Auto && options.isa.is_some();
            let expression = Expression::with_options(text, options).unwrap();
            verify::check(&expression, &arrays.each_ref().map(Value::from))
                .unwrap_or_else(|error| panic!("{context}: {error}"));
            let inputs = [(&ordinary).into(), (&ordinary).into()];
            let (_, report) = expression.prepare(&inputs, &[]).unwrap().run(None).unwrap();
            let on_vectors = if is_wide { report.wide } else { report.cranelift };
            assert_eq!((on_vectors, report.rare), (1024, 0), "{context}: {report:?}");
        }
    }
}

#[test]
fn every_reduction_agrees_with_the_interpreter() {
    let names = "sum prod mean var min max argmin argmax nansum nanmean nanmin nanmax any";
    for (dtype, axis) in DTYPES.into_iter().zip(["0", "1"]) {
        let calls: Vec<_> = names.split(' ').map(|it| format!("{it}(z, axis={axis})")).collect();
        let arrays =
            [verify::random_array(dtype, &[5, 6], 1), verify::ordinary_array(dtype, &[37, 41], 2)];
        for options in compiled_backends() {
            let expression = Expression::with_options(&calls.join(", "), options).unwrap();
            for z in arrays.iter().flatten() {
                verify::check(&expression, &[z.into()]).unwrap_or_else(|error| panic!("{error}"));
            }
        }
    }
}

#[test]
fn nothing_overflows_or_underflows_early() {
    for (text, expected) in [
        ("z = complex128(1.5e308 + 1.5e308j); z / z", "1 + 0j"),
        ("z = complex64(3e38 - 3e38j); z / conj(z)", "complex64(complex(0, -1))"),
        ("complex128(5e-324) / complex(5e-324, 5e-324)", "0.5 - 0.5j"),
        ("abs(complex128(3 + 4j) * 2.0**1000)", "5 * 2.0**1000"),
        ("abs(complex64(3 + 4j) * 2.0**-149)", "float32(5 * 2.0**-149)"),
        ("sqrt(complex128(2j) * 2.0**1022)", "(1 + 1j) * 2.0**511"),
        ("isfinite(exp(709.9 + 0.8j))", "True"),
        ("prod([2.0**1000 * 1j, 2.0**1000, 2.0**-1000, 2.0**-1000 + 2.0**-1000 * 1j])", "-1 + 1j"),
    ] {
        assert_evaluates(text, &[], expected);
    }
}

#[test]
fn a_part_has_the_shape_of_the_whole() {
    let (x, y) = ([1f32, 2.0], [f32::INFINITY]);
    for (text, expected) in [
        ("complex(x, y)", "complex64([complex(1, inf), complex(2, inf)])"),
        ("complex(x, y).imag", "float32([inf, inf])"),
        ("sum((x + 1j).imag) + sum(complex64(y).imag)", "float32(2)"),
        ("complex(x, y[:, None])[0, 1].real", "float32(2)"),
    ] {
        assert_evaluates(text, &[(&x).into(), (&y).into()], expected);
    }
}

#[test]
fn weak_arithmetic_is_pythons() {
    let complex = |re, im| Scalar::Complex(Complex::new(re, im));
    for (text, expected) in [
        ("1_0.5e1J + 2", complex(2.0, 105.0)),
        ("(1 + 2j) * (3 - 1j) / 2j", complex(2.5, -2.5)),
        ("(1 + 1j)**-2", complex(0.0, -0.5)),
        ("(-4)**0.5", complex(1.2246467991473532e-16, 2.0)),
        ("complex(1, 2).imag", Scalar::Float(2.0)),
        ("1j*1j == -1", Scalar::Bool(true)),
        ("not 0j", Scalar::Bool(true)),
    ] {
        assert_eq!(Expression::new(text).unwrap().weak_value().unwrap(), Some(expected), "{text}");
    }
}

#[test]
fn a_derivative_passes_through_complex_values() {
    let x = [0.5, 2.0];
    for (through_complex, direct) in [
        ("abs(complex(x, 3*x))", "hypot(x, 3*x)"),
        ("angle(x + 1j)", "arctan2(1, x)"),
        ("angle(conj(x + 1j), deg=True)", "degrees(arctan2(-1, x))"),
        ("arcsinh(x + 0.5j).real", "log(abs(x + 0.5j + sqrt((x + 0.5j)**2 + 1)))"),
        ("exp(1j*x).imag", "sin(x)"),
        ("sign(complex128(x) + 1j).real", "x/hypot(x, 1)"),
    ] {
        let text = format!("max(abs(grad({through_complex}, x) / grad({direct}, x) - 1))");
        let error = eval(&text, &[(&x).into()], &interpreter()).to_vec::<f64>().unwrap()[0];
        assert!(error < 1e-14, "{through_complex}: {error}");
    }
}

#[test]
fn what_has_no_meaning_is_refused() {
    let z = [Complex::new(1.0, 2.0)];
    for (culprit, says) in [
        ("z // 2", "'//' is not defined for complex128"),
        ("floor(z)", "'floor' is not defined for complex128"),
        ("fabs(z)", "'fabs' is not defined"),
        ("ldexp(z, 1)", "'ldexp' is not defined"),
        ("hypot(1, 1j)", "'hypot' is not defined"),
        ("complex(z, 1)", "must be real"),
        ("1j < 2", "'<' is not defined for weak complex"),
        ("float64(1j)", "expected a real number, found (0.0+1.0j)"),
        ("int8(1j)", "expected a real number"),
    ] {
        let text = format!("z + ({culprit})");
        assert_refused(&text, &[(&z).into()], ErrorKind::Type, culprit, says);
    }
    assert_refused("z[:1j]", &[(&z).into()], ErrorKind::Type, "1j", "not a complex number");
    assert_refused("z + 1/0j", &[(&z).into()], ErrorKind::ZeroDivision, "1/0j", "by zero");
}
