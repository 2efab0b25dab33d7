//! The time from text to a first result, for expressions that the process has not met.
//!
//! Run with `cargo bench --bench compile`.

mod timing;

use std::hint::black_box;

use numfuse::{Backend, Expression, Options, Value};

fn main() {
    let x = vec![0.5; 1000];
    let small = [
        "a*b + 1",
        "where(a > 0, ldexp(a, 3), 1 - (a == b))",
        "b*exp(-0.5*a*a)",
        "sum((a - b)**2)",
    ];
    println!("{:<42}{:>10}{:>12}   milliseconds", "", "auto", "cranelift");
    for text in small {
        let [auto, cranelift] = first_calls(text, &x, 21);
        println!("{text:<42}{:>10.3}{:>12.3}", auto * 1e3, cranelift * 1e3);
    }
    println!("\n{:<42}{:>10}{:>12}   microseconds a node", "", "auto", "cranelift");
    for nodes in [100, 1_000, 10_000, 96_000] {
        // Each term is four nodes, with a constant of its own.
        let terms: Vec<String> = (0..nodes / 4).map(|term| format!("a*{term}.5")).collect();
        let times = first_calls(&(terms.join(" + ") + " - b"), &x, 3);
        let [auto, cranelift] = times.map(|time| time * 1e6 / nodes as f64);
        println!(
            "{:<42}{auto:>10.2}{cranelift:>12.2}",
            format!("a sum of products, {nodes} nodes")
        );
    }
}

fn first_calls(text: &str, x: &[f64], samples: usize) -> [f64; 2] {
    let inputs: [Value<'_>; 2] = [x.into(), x.into()];
    let first_call = |backend| {
        let (mut options, mut calls) = (Options::default(), 0);
        (options.backend, options.threads) = (backend, Some(1));
        let inputs = inputs.clone();
        move || {
            // A new constant makes a kernel that no cache holds.
            calls += 1;
            let text = format!("a = x + {calls}; {text}");
            let expression = Expression::with_options(&text, options.clone()).unwrap();
            black_box(expression.eval(&inputs).unwrap());
        }
    };
    timing::medians(samples, [&mut first_call(Backend::Auto), &mut first_call(Backend::Cranelift)])
}
