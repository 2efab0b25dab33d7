//! Fused kernels against separate `ndarray` operations, and against loops fused by hand.
//!
//! Run with `cargo bench --bench fusion`. Everything uses one thread.

mod timing;

use std::hint::black_box;

use ndarray::{Array1, ArrayView1};
use numfuse::{Backend, Expression, Options, Value};

const SIZES: [usize; 3] = [1 << 10, 1 << 17, 1 << 24];
const SAMPLES: usize = 11;

type View<'a> = ArrayView1<'a, f64>;

fn main() {
    println!("Each figure is the other's time over numfuse's.\n");
    println!("{:<24}{:>10}{:>11}{:>9}{:>9}", "", "elements", "backend", "ndarray", "by hand");
    for size in SIZES {
        let mut random = fastrand::Rng::with_seed(1);
        let inputs = [(); 3].map(|()| (0..size).map(|_| random.f64() - 0.5).collect::<Vec<_>>());
        compare("a*b + c", &inputs, |a, b, c| &a * &b + c, |a, b, c| a * b + c);
        compare(
            "2*a + 3*b*c",
            &inputs,
            |a, b, c| 2.0 * &a + 3.0 * &b * c,
            |a, b, c| 2.0 * a + 3.0 * b * c,
        );
        compare(
            "(a - b)*(a + b) - c*c",
            &inputs,
            |a, b, c| (&a - &b) * (&a + &b) - &c * &c,
            |a, b, c| (a - b) * (a + b) - c * c,
        );
        if size == SIZES[SIZES.len() - 1] {
            squared_error(&inputs[0], &inputs[1]);
        }
    }
}

fn backends(text: &str) -> [Expression; 2] {
    [Backend::Auto, Backend::Cranelift].map(|backend| {
        let mut options = Options::default();
        (options.backend, options.threads) = (backend, Some(1));
        Expression::with_options(text, options).unwrap()
    })
}

/// `ndarray` and numfuse each return a new array. The loop and numfuse each fill an old one.
fn compare(
    text: &str,
    [a, b, c]: &[Vec<f64>; 3],
    separate: impl Fn(View<'_>, View<'_>, View<'_>) -> Array1<f64>,
    fused: impl Fn(f64, f64, f64) -> f64 + Copy,
) {
    let values: [Value<'_>; 3] = [a.into(), b.into(), c.into()];
    let (mut ours, mut theirs) = (vec![0.0; a.len()], vec![0.0; a.len()]);
    let separate = || separate(a.into(), b.into(), c.into());
    let mut by_hand = || {
        for_host(
            #[inline(always)]
            || {
                for (((y, &a), &b), &c) in theirs.iter_mut().zip(a).zip(b).zip(c) {
                    *y = fused(a, b, c);
                }
            },
        );
    };
    let expected = separate().to_vec();
    for expression in backends(text) {
        assert_eq!(expression.eval(&values).unwrap().as_slice::<f64>().unwrap(), expected);
        let [new, ndarray, into, hand] = timing::medians(
            SAMPLES,
            [
                &mut || drop(black_box(expression.eval(&values))),
                &mut || drop(black_box(separate())),
                &mut || drop(expression.eval_into(&values, &mut [(&mut ours).into()])),
                &mut by_hand,
            ],
        );
        let (size, backend) = (a.len(), expression.options().backend);
        println!("{text:<24}{size:>10}{backend:>11}{:>9.2}{:>9.2}", ndarray / new, hand / into);
    }
    assert!(ours == expected && theirs == expected);
}

fn squared_error(a: &Vec<f64>, b: &Vec<f64>) {
    let values: [Value<'_>; 2] = [a.into(), b.into()];
    let expected: f64 = a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum();
    let mut read = || {
        black_box(for_host(
            #[inline(always)]
            || a.iter().zip(b).fold(0, |bits, (a, b)| bits ^ a.to_bits() ^ b.to_bits()),
        ));
    };
    println!();
    for expression in backends("sum((a - b)**2)") {
        let sum = || expression.eval(&values).unwrap().as_slice::<f64>().unwrap()[0];
        assert!((sum() / expected - 1.0).abs() < 1e-9);
        let [ours, reading] = timing::medians(SAMPLES, [&mut || _ = black_box(sum()), &mut read]);
        let (text, backend) = (expression.text(), expression.options().backend);
        println!("{text}, {backend}: {:.0}% of the speed of reading", 100.0 * reading / ours);
    }
}

/// Runs `work`, inlined into code for the widest vectors of this CPU.
fn for_host<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512dq,avx512vl")]
        fn avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[target_feature(enable = "avx2")]
        fn avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        match numfuse::features().unwrap().isa {
            // SAFETY: this level was detected.
            Some(numfuse::Isa::Avx512) => return unsafe { avx512(work) },
            // SAFETY: as above.
            Some(numfuse::Isa::Avx2) => return unsafe { avx2(work) },
            _ => {}
        }
    }
    work()
}
