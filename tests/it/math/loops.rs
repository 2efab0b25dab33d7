//! Which loops run the math functions, and that the choice never changes a bit.

use numfuse::{Array, Backend, Expression, Options, Stage, Value};

use super::accuracy::{FLOAT32, FLOAT64, Format, arity, call, numbers, sampled};
use super::{FORMATS, names, run, scaled};
use crate::support::{assert_same, compiled_backends, label, on_threads};

fn cases() -> impl Iterator<Item = (&'static str, Format)> {
    names().flat_map(|name| [(name, FLOAT32), (name, FLOAT64)])
}

/// Numbers such as real data has: of both signs, and some zero or far into saturation.
fn ordinary(count: usize, seed: u64) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let scales = [0.0, 1e-20, 1.0, 1.0, 4.0, 100.0, 1000.0, 1e5];
    (0..count).map(|_| (2.0 * rng.f64() - 1.0) * rng.choice(scales).unwrap()).collect()
}

#[test]
fn every_backend_gives_the_same_bits() {
    for (name, format) in names().flat_map(|name| FORMATS.map(|format| (name, format))) {
        let plain = (0..arity(name) as u64).map(|seed| format.array(&ordinary(1000, seed)));
        for columns in [sampled(name, format, scaled(4000), 2), plain.collect()] {
            let (expected, _) = run(&call(name), &columns, &Options::default());
            for options in compiled_backends() {
                let (actual, report) = run(&call(name), &columns, &options);
                let context = format!("{name} in {} on {}", format.dtype, label(&options));
                assert_same(&actual.view(), &expected.view(), &context);
                assert!(options.backend != Backend::Cranelift || report.wide == 0, "{context}");
            }
        }
    }
}

#[test]
fn nan_infinity_and_saturation_stay_in_the_fastest_loop() {
    const COUNT: usize = 2048;
    let has_wide_loop = numfuse::features().unwrap().vector_bits > 128;
    for (name, format) in cases() {
        let column = |seed| {
            let (mut rng, mut column) = (fastrand::Rng::with_seed(seed), ordinary(COUNT, seed));
            let gaps = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
            column[..COUNT / 2].fill_with(|| rng.choice(gaps).unwrap());
            rng.shuffle(&mut column);
            format.array(&column)
        };
        let columns: Vec<Array> = (0..arity(name) as u64).map(column).collect();
        let (_, report) = run(&call(name), &columns, &Options::default());
        let fastest = if has_wide_loop { report.wide } else { report.cranelift };
        let context = format!("{name} in {}: {report:?}", format.dtype);
        assert!(report.rare == 0 && fastest > COUNT as u64 * 9 / 10, "{context}");
    }
}

#[test]
fn rare_lanes_leave_their_neighbours_alone() {
    const COUNT: usize = 4000;
    for (name, format) in cases() {
        let rare = match name {
            "sin" | "cos" | "tan" => -3e30,
            "log" | "log2" | "log10" | "power" | "cbrt" => libm::ldexp(3.0, format.least - 9),
            _ => continue,
        };
        // Any second operand is the same in every lane.
        let text = call(name).replace(", y", ", 0.3");
        let is_rare = |place: usize| place % 661 == 7 || place == COUNT - 1;
        let plain = ordinary(COUNT, 3);
        let mixed = Vec::from_iter((0..COUNT).map(|at| if is_rare(at) { rare } else { plain[at] }));
        for options in compiled_backends() {
            let results = |operands: &[f64]| run(&text, &[format.array(operands)], &options);
            let ((apart, _), (alone, _)) = (results(&plain), results(&[rare]));
            let (mut expected, alone) = (numbers(&apart), numbers(&alone)[0]);
            (0..COUNT).filter(|&at| is_rare(at)).for_each(|at| expected[at] = alone);

            let (actual, report) = results(&mixed);
            let context = format!("{name} in {} on {}: {report:?}", format.dtype, label(&options));
            assert_same(&actual.view(), &format.array(&expected).view(), &context);
            assert!(report.rare > 0 && report.rare < COUNT as u64 / 4, "{context}");
        }
    }
}

#[test]
fn a_special_value_changes_the_loop_from_there_on_and_no_other_bit() {
    const COUNT: usize = 4096;
    let mut random = fastrand::Rng::with_seed(5);
    let plain = Vec::from_iter((0..COUNT).map(|_| (8.0 * random.f64() - 4.0).exp()));
    let texts = ["log(x)", "log2(x)", "log10(x)", "x**(x/16)", "x**2.2", "x**-0.5001"];
    for (text, format) in texts.into_iter().flat_map(|text| FORMATS.map(|it| (text, it))) {
        for (special, options) in
            [0.0, -1.0, f64::NAN, f64::INFINITY].into_iter().cycle().zip(compiled_backends())
        {
            let options = on_threads(options, 1);
            let results = |operands: &[f64]| run(text, &[format.array(operands)], &options);
            let (apart, common) = results(&plain);
            let mut mixed = plain.clone();
            mixed[COUNT / 4] = special;
            let (actual, careful) = results(&mixed);

            let context = format!("{text} in {} on {}: {careful:?}", format.dtype, label(&options));
            let mut expected = numbers(&apart);
            expected[COUNT / 4] = numbers(&results(&[special]).0)[0];
            assert_same(&actual.view(), &format.array(&expected).view(), &context);
            assert_eq!((common.careful, careful.careful), (0, COUNT as u64 * 3 / 4), "{context}");
            assert_eq!((careful.wide, careful.rare), (common.wide, 0), "{context}");
        }
    }
}

/// How often each of these `words` is in the lane program of `text`.
fn counts<const N: usize>(text: &str, format: Format, words: [&str; N]) -> [usize; N] {
    let operand = format.array(&[1.0; 64]);
    let program = Expression::new(text).unwrap().explain(&[Value::from(&operand)], Stage::Lanes);
    let program = program.unwrap();
    words.map(|word| program.matches(word).count())
}

#[test]
fn sin_and_cos_share_their_reduction_and_polynomials() {
    for format in [FLOAT32, FLOAT64] {
        let work = |text| counts(text, format, ["Fma", "Multiply", "Call"]);
        assert!(work("sin(x)")[0] >= 10);
        assert_eq!(work("sin(x), cos(x)"), work("sin(x)"));
    }
}

#[test]
fn literal_integer_powers_are_a_few_products() {
    for format in [FLOAT32, FLOAT64] {
        let work = |text| counts(text, format, ["Multiply", "Fma", "Divide"]);
        assert_eq!(work("x ** 3"), [2, 0, 0]);
        assert_eq!(work("x ** 64"), [6, 10, 0]);
        assert_eq!(work("x ** -2"), [2, 2, 1]);
    }
}
