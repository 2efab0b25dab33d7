//! Large expressions into a given output, as `bindings/c/examples/benchmark.c` times them from C.
//!
//! `benches/interfaces.py` runs both, or run it with `cargo bench --bench large`.

mod timing;

use numfuse::{Expression, Value};

const ELEMENTS: usize = 16_000_000;
const SAMPLES: usize = 31;

fn main() {
    let mut random = fastrand::Rng::with_seed(1);
    let [a, b, c] =
        [(); 3].map(|()| Vec::from_iter((0..ELEMENTS).map(|_| 0.1 + 0.9 * random.f64())));
    let (inputs, mut out): ([Value<'_>; 3], _) =
        ([&a, &b, &c].map(Value::from), vec![0.0; ELEMENTS]);
    let workloads: [(&str, &dyn Fn(usize) -> f64); 2] = [
        ("a*b + c", &|at| a[at] * b[at] + c[at]),
        ("sin(a) * exp(b) + log(c)", &|at| a[at].sin() * b[at].exp() + c[at].ln()),
    ];
    for (text, reference) in workloads {
        let expression = Expression::new(text).unwrap();
        let mut evaluate = || _ = expression.eval_into(&inputs, &mut [(&mut out).into()]).unwrap();
        let [seconds] = timing::medians(SAMPLES, [&mut evaluate]);
        assert!(out.iter().enumerate().all(|(at, y)| (y - reference(at)).abs() < 1e-14));
        println!("{text:<26} median {:.3} us", seconds * 1e6);
    }
}
