//! Scalar functions against the array path.

use std::arch::asm;
use std::hint::black_box;

use numfuse::verify::random_array;
use numfuse::{Complex, Value, bf16, f16};
use numfuse::{ErrorKind, Expression, Number, Options, Prototype, Result, ScalarFunction};

use crate::support::{all_backends, assert_same, compiled_backends, interpreter, label};

fn compile<P: Prototype>(
    text: &str,
    names: &[&str],
    options: &Options,
) -> Result<ScalarFunction<P>> {
    Expression::with_options(text, options.clone())?.scalar_function(names)
}

/// Asserts that each of `texts` is direct, and gives what arrays give, on hard values.
fn assert_like_arrays<X: Number, Y: Number, R: Number>(texts: &[&str]) {
    const LENGTH: usize = 300;
    let x = random_array(X::DTYPE, &[LENGTH], 1).unwrap();
    let y = random_array(Y::DTYPE, &[LENGTH], 2).unwrap();
    for (text, options) in
        texts.iter().flat_map(|text| compiled_backends().into_iter().map(move |it| (text, it)))
    {
        let context = format!("`{text}` of {} on {}", X::DTYPE, label(&options));
        let function = compile::<fn(X, Y) -> R>(text, &["x", "y"], &options).unwrap();
        assert!(function.is_direct(), "{context}");
        let pairs = x.as_slice::<X>().unwrap().iter().zip(y.as_slice::<Y>().unwrap());
        let actual: Vec<R> = pairs.map(|(&x, &y)| function.call(x, y).unwrap()).collect();

        let value = |name: &String| Value::from(if name == "x" { &x } else { &y });
        let inputs: Vec<_> = function.expression().inputs().iter().map(value).collect();
        let mut expected = actual.clone();
        expected.reverse();
        function.expression().eval_into(&inputs, &mut [(&mut expected).into()]).unwrap();
        assert_same(&actual[..].into(), &expected[..].into(), &context);
    }
}

#[test]
fn floats_have_the_bits_of_arrays() {
    let texts = [
        "x*y + 1.5*x",
        "y",
        "where(x > y, sqrt(abs(x)), y / x)",
        "sin(x) + log(y)",
        "exp(x) * arctan2(y, x)",
        "x % y",
        "abs(x) ** y",
    ];
    assert_like_arrays::<f64, f64, f64>(&texts);
    assert_like_arrays::<f32, f32, f32>(&texts);
    assert_like_arrays::<f16, f16, f16>(&texts[..4]);
    assert_like_arrays::<bf16, bf16, bf16>(&texts[..3]);
}

#[test]
fn integers_and_mixtures_have_the_bits_of_arrays() {
    let texts = ["x*y + 3", "x // y", "maximum(x, y) >> (y & 7)"];
    assert_like_arrays::<i8, i8, i8>(&texts);
    assert_like_arrays::<u16, u8, u16>(&texts);
    assert_like_arrays::<i32, i16, i32>(&texts);
    assert_like_arrays::<i64, u32, i64>(&texts);
    assert_like_arrays::<u64, u64, u64>(&texts);
    assert_like_arrays::<f32, i32, f64>(&["ldexp(x, y)", "x + y"]);
    assert_like_arrays::<f64, i64, bool>(&["x < y"]);
    assert_like_arrays::<bool, f32, f32>(&["where(x, y, 2)"]);
    assert_like_arrays::<bool, bool, bool>(&["x ^ ~y"]);
}

#[test]
fn complex_numbers_have_the_bits_of_arrays() {
    type Single = Complex<f32>;
    type Double = Complex<f64>;
    assert_like_arrays::<Double, Double, Double>(&["x*x + y", "conj(y)", "exp(x) / y"]);
    assert_like_arrays::<Single, f32, Single>(&["x*y - 2j", "y"]);
    assert_like_arrays::<i8, Single, f32>(&["x * abs(y)"]);

    type Many = fn(f64, Double, Double, Double, Double) -> Double;
    let many = compile::<Many>("a + e", &["a", "b", "c", "d", "e"], &Options::default()).unwrap();
    let z = Double::new(1.0, 2.0);
    assert_eq!((many.is_direct(), many.call(1.0, z, z, z, z).unwrap()), (false, z + 1.0));
}

#[test]
fn random_programs_have_the_bits_of_arrays() {
    let leaves = ["x", "y", "x", "y", "2", "0.5", "int32(x)", "float32(y)"];
    let forms = [
        "(A + B)",
        "(A * B)",
        "(A - B)",
        "(A // B)",
        "maximum(A, B)",
        "where(A < B, A, y)",
        "tanh(A)",
        "log1p(A)",
        "cos(A)",
        "round(A)",
        "float16(A)",
        "uint8(abs(A) + x)",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..12 {
        let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
        let grow = |text: String, _| pick(&forms).replace('B', pick(&leaves)).replace('A', &text);
        assert_like_arrays::<f64, f32, f64>(&[&(0..5).fold("x".to_owned(), grow)]);
    }
}

#[test]
fn every_arity_takes_its_arguments_in_order() {
    type Integers = fn(i8, i16, i32, i64, u8, u16, u32, i64) -> i64;
    type Mixed = fn(f32, i8, f64, bool, f64, u64, f32, f64) -> f64;
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let digits = "h + 10*(g + 10*(f + 10*(e + 10*(d + 10*(c + 10*(b + 10*int64(a)))))))";
    for options in all_backends() {
        let constant = compile::<fn() -> f32>("1 / 4", &[], &options).unwrap();
        assert_eq!(constant.call().unwrap(), 0.25);
        let integers = compile::<Integers>(digits, &names, &options).unwrap();
        assert_eq!(integers.call(1, 2, 3, 4, 5, 6, 7, 8).unwrap(), 12_345_678);
        let mixed = compile::<Mixed>(digits, &names, &options).unwrap();
        assert_eq!(mixed.call(1.0, 2, 3.0, true, 5.0, 6, 7.0, 8.0).unwrap(), 12_315_678.0);
        assert_eq!(mixed.is_direct(), options != interpreter());
    }
}

#[test]
fn a_bad_element_is_the_error_that_arrays_give() {
    for options in all_backends() {
        let text = "cast(x, int8, overflow='error') ** n";
        let power = compile::<fn(f64, i8) -> i8>(text, &["x", "n"], &options).unwrap();
        assert_eq!(power.is_direct(), options != interpreter());
        assert_eq!(power.call(-3.5, 3).unwrap(), -27);
        let error = power.call(300.0, 1).unwrap_err();
        assert_eq!((error.kind(), error.span()), (ErrorKind::Overflow, Some(0..31)));
        assert_eq!(power.call(2.0, -1).unwrap_err().kind(), ErrorKind::Value);
    }
}

#[test]
fn no_result_is_mistaken_for_a_refusal() {
    let same = compile::<fn(u64) -> u64>("x", &["x"], &Options::default()).unwrap();
    assert_eq!(same.call(0x7ffd_3ac1_7fd5_9e37).unwrap(), 0x7ffd_3ac1_7fd5_9e37);
}

#[test]
fn arrays_inside_take_the_array_path() {
    let options = Options::default();
    for (weights, expected) in
        [("1, 2, 3", (true, 12.0)), ("1, 2, 3, 4, 5, 6, 7, 8", (false, 72.0))]
    {
        let text = format!("sum(x * [{weights}])");
        let weighted = compile::<fn(f64) -> f64>(&text, &["x"], &options).unwrap();
        assert_eq!((weighted.is_direct(), weighted.call(2.0).unwrap()), expected);
    }
    let table = compile::<fn(i32) -> f64>("[0.5, 1.5][i]", &["i"], &options).unwrap();
    assert_eq!((table.is_direct(), table.call(1).unwrap()), (false, 1.5));
    assert_eq!(table.call(2).unwrap_err().kind(), ErrorKind::Index);
    let fixed = compile::<fn(f64) -> f64>("x * [0.5, 1.5][1]", &["x"], &options).unwrap();
    assert_eq!((fixed.is_direct(), fixed.call(2.0).unwrap()), (true, 3.0));
}

#[test]
fn definitions_and_derivatives_are_direct() {
    let mut options = Options::default();
    options.definitions.constant("g", 10.0).unwrap();
    options.definitions.function("fall", &["t"], "g * t**2 / 2").unwrap();
    let offset = Box::new(100.0);
    options.definitions.callback("shifted", move |[x, y]| x - y + *offset).unwrap();
    let text = "shifted(fall(t), grad(fall(t), t))";
    let function = compile::<fn(f64) -> f64>(text, &["t"], &options).unwrap();
    drop(options);
    assert_eq!((function.is_direct(), function.call(3.0).unwrap()), (true, 115.0));
}

#[test]
fn a_wrong_prototype_is_refused() {
    let refusal = |text, names: &[&str]| {
        compile::<fn(f64, f64) -> i32>(text, names, &Options::default()).unwrap_err().to_string()
    };
    assert!(refusal("x > y", &["x"]).contains("1 names for 2 parameters"));
    assert!(refusal("x > 0", &["x", "x"]).contains("repeated"));
    assert!(refusal("x > pi", &["x", "pi"]).contains("is a constant"));
    assert!(refusal("x > widht", &["x", "width"]).contains("did you mean 'width'?"));
    assert!(refusal("x + y", &["x", "y"]).contains("cannot store a result of float64 into int32"));
    assert!(refusal("x > [1, 2]", &["x", "y"]).contains("shape (2,)"));
    assert!(refusal("x > 0, y > 0", &["x", "y"]).contains("2 outputs"));
}

/// Flush-to-zero, denormals-are-zero, and each directed rounding.
const MODES: &[u64] = match cfg!(target_arch = "x86_64") {
    true => &[0x9f80, 0x1fc0, 0x3f80, 0x5f80, 0x7f80],
    false => &[1 << 24, 1 << 22, 2 << 22, 3 << 22],
};

/// Sets the thread's floating-point mode, and gives the old one.
fn swap_mode(new: u64) -> u64 {
    let mut old = 0_u64;
    // SAFETY: only the code under test does arithmetic before the mode is put back.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new);
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {}, fpcr", "msr fpcr, {}", inout(reg) old, in(reg) new);
    }
    // The low bits only record what has happened.
    old & !0x3f
}

#[test]
fn the_callers_mode_changes_no_bit_and_is_given_back() {
    let arguments =
        [(1e-310, 0.5), (1e-300, 1e10), (1.0, 3.0), (-1.0, 3.0), (1.0, 10.0), (1e300, 7.0)];
    for options in all_backends() {
        for text in ["x / y", "sin(x) / y"] {
            let function = compile::<fn(f64, f64) -> f64>(text, &["x", "y"], &options).unwrap();
            let results =
                || black_box(arguments).map(|(x, y)| function.call(x, y).unwrap().to_bits());
            let expected = results();
            for &mode in MODES {
                let default = swap_mode(mode);
                let actual = results();
                let left = swap_mode(default);
                assert_eq!((actual, left), (expected, mode), "`{text}` on {}", label(&options));
            }
        }
    }
}
