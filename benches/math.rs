//! Each math function against a loop over `std` or `libm`, on one thread and in cache.
//!
//! `cargo bench --bench math` runs all of them, and `cargo bench --bench math -- sin exp` some.

use std::hint::black_box;
use std::time::Instant;

use numfuse::{Backend, Element, Expression, Options, Value, bf16, f16, verify};

const LENGTH: usize = 4096;
const ROUNDS: usize = 31;
const CALLS_PER_ROUND: usize = 8;
const BACKENDS: [Backend; 2] = [Backend::Cranelift, Backend::Auto];

/// A function, the range of its operands, and the loop that it competes with.
struct Case<T> {
    name: &'static str,
    range: (f64, f64),
    arity: usize,
    scalar_loop: fn(&[T], &[T], &mut [T]),
}

/// The cases for elements `$element`, whose scalar code works in `$float`.
macro_rules! cases {
    ($element:ty, $float:ident, $widen:expr, $narrow:expr) => {{
        type Libm = libm::Libm<$float>;
        cases!(@each $element, $float, $widen, $narrow;
            "exp" (-10, 10) |x| x.exp(),
            "exp2" (-10, 10) |x| x.exp2(),
            "expm1" (-5, 5) |x| x.exp_m1(),
            "log" (0.01, 100) |x| x.ln(),
            "log2" (0.01, 100) |x| x.log2(),
            "log10" (0.01, 100) |x| x.log10(),
            "log1p" (-0.9, 10) |x| x.ln_1p(),
            "power" (0.1, 5) |x, y| x.powf(y),
            "sin" (-10, 10) |x| x.sin(),
            "cos" (-10, 10) |x| x.cos(),
            "tan" (-10, 10) |x| x.tan(),
            "arcsin" (-1, 1) |x| x.asin(),
            "arccos" (-1, 1) |x| x.acos(),
            "arctan" (-5, 5) |x| x.atan(),
            "arctan2" (-5, 5) |x, y| x.atan2(y),
            "sinh" (-5, 5) |x| x.sinh(),
            "cosh" (-5, 5) |x| x.cosh(),
            "tanh" (-5, 5) |x| x.tanh(),
            "arcsinh" (-10, 10) |x| Libm::asinh(x),
            "arccosh" (1, 10) |x| Libm::acosh(x),
            "arctanh" (-0.99, 0.99) |x| Libm::atanh(x),
            "hypot" (-10, 10) |x, y| x.hypot(y),
            "cbrt" (-100, 100) |x| x.cbrt(),
            "logaddexp" (0, 10) |x, y| x.max(y) + (-(x - y).abs()).exp().ln_1p(),
            "erf" (-3, 3) |x| Libm::erf(x),
            "erfc" (-3, 3) |x| Libm::erfc(x),
            "expit" (-8, 8) |x| 1.0 / (1.0 + (-x).exp()),
        )
    }};
    (@each $element:ty, $float:ident, $widen:expr, $narrow:expr;
        $($name:literal ($low:expr, $high:expr) |$($operand:ident),*| $formula:expr,)*) => {
        [$(Case::<$element> {
            name: $name,
            range: ($low.into(), $high.into()),
            arity: [$(stringify!($operand)),*].len(),
            scalar_loop: |xs, ys, results| {
                for ((result, &x), &y) in results.iter_mut().zip(xs).zip(ys) {
                    let [$($operand,)* ..]: [$float; 2] = [x, y].map($widen);
                    *result = $narrow($formula);
                }
            },
        }),*]
    };
}

fn main() -> numfuse::Result<()> {
    println!("{}", numfuse::features()?.fastest_loop);
    compare(&cases!(f64, f64, f64::from, f64::from), |x| x)?;
    compare(&cases!(f32, f32, f32::from, f32::from), |x| x as f32)?;
    compare(&cases!(f16, f32, f32::from, f16::from_f32), f16::from_f64)?;
    compare(&cases!(bf16, f32, f32::from, bf16::from_f32), bf16::from_f64)
}

/// Prints a table of times and ratios for one dtype.
fn compare<T: Element + Into<f64>>(cases: &[Case<T>], round: fn(f64) -> T) -> numfuse::Result<()> {
    let names = verify::math_bounds(T::DTYPE).map(|(name, _)| name);
    assert!(names.eq(cases.iter().map(|case| case.name)), "a function has no case");
    let chosen: Vec<String> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();

    println!("\n| `{}`, ns | Scalar | `cranelift` | Ratio | `auto` | Ratio |", T::DTYPE);
    println!("|---|---|---|---|---|---|");
    let mut ratios = Vec::new();
    for case in cases.iter().filter(|it| chosen.is_empty() || chosen.contains(&it.name.into())) {
        let [scalar, cranelift, auto] = time(case, round)?;
        let (narrow, wide) = (scalar / cranelift, scalar / auto);
        let name = case.name;
        println!(
            "| `{name}` | {scalar:.2} | {cranelift:.2} | {narrow:.1} | {auto:.2} | {wide:.1} |"
        );
        ratios.push([narrow, wide]);
    }
    let [narrow, wide] = [0, 1].map(|backend| {
        (ratios.iter().map(|row| row[backend].ln()).sum::<f64>() / ratios.len() as f64).exp()
    });
    println!("| Geometric mean | | | {narrow:.1} | | {wide:.1} |");
    Ok(())
}

/// The median nanoseconds per element of the scalar loop, and then of each backend.
fn time<T: Element + Into<f64>>(case: &Case<T>, round: fn(f64) -> T) -> numfuse::Result<[f64; 3]> {
    let (mut rng, (low, high)) = (fastrand::Rng::with_seed(1), case.range);
    let mut column = || Vec::from_iter((0..LENGTH).map(|_| round(low + (high - low) * rng.f64())));
    let (xs, ys, mut expected, mut results) = (column(), column(), column(), column());
    (case.scalar_loop)(&xs, &ys, &mut expected);

    let inputs = &[Value::from(&xs), Value::from(&ys)][..case.arity];
    let text = format!("{}({})", case.name, ["x", "y"][..case.arity].join(", "));
    let mut expressions = Vec::new();
    for backend in BACKENDS {
        let mut options = Options::default();
        (options.backend, options.threads) = (backend, Some(1));
        let expression = Expression::with_options(&text, options)?;
        let actual = expression.eval(inputs)?;
        assert_close(&text, &actual.to_vec()?, &expected);
        expressions.push(expression);
    }

    let mut samples = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        for (contestant, samples) in samples.iter_mut().enumerate() {
            let start = Instant::now();
            for _ in 0..CALLS_PER_ROUND {
                let results = black_box(&mut results[..]);
                match contestant.checked_sub(1) {
                    None => (case.scalar_loop)(black_box(&xs), black_box(&ys), results),
                    Some(backend) => {
                        _ = expressions[backend].eval_into(inputs, &mut [results.into()])?
                    }
                }
            }
            samples.push(start.elapsed().as_secs_f64() * 1e9 / (LENGTH * CALLS_PER_ROUND) as f64);
        }
    }
    Ok(samples.map(|mut samples| *samples.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1))
}

/// Asserts that results are no more steps apart than the errors of both sides explain.
fn assert_close<T: Element + Into<f64>>(text: &str, actual: &[T], expected: &[T]) {
    let steps = if T::DTYPE.bits() == 16 { 1 } else { 5 };
    let views = [actual, expected].map(numfuse::ArrayView::from);
    for place in 0..LENGTH {
        let (ours, theirs): (f64, f64) = (actual[place].into(), expected[place].into());
        let apart = views[0].bits_at(place).abs_diff(views[1].bits_at(place));
        assert!(apart <= steps, "{text} in {} is {ours}, not {theirs}", T::DTYPE);
    }
}
