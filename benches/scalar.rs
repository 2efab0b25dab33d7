//! A scalar function beside the same formula from rustc, called through a pointer, and beside two
//! evaluators that interpret it.
//!
//! Run with `cargo bench --bench scalar`.

mod timing;

use std::hint::black_box;

use exmex::Express;
use fasteval::{Compiler, Evaler};
use numfuse::Expression;

const CALLS: usize = 1024;

struct Formula {
    text: &'static str,
    native: fn(f64, f64) -> f64,
    /// As `exmex` and `fasteval` spell it. The second has neither `sqrt` nor `exp`.
    peers: [&'static str; 2],
}

const FORMULAS: [Formula; 7] = [
    Formula { text: "x*y + 1.5*x", native: |x, y| x * y + 1.5 * x, peers: ["x*y + 1.5*x"; 2] },
    Formula {
        text: "((2*x + 3)*x - y)*x + 0.5*y*y",
        native: |x, y| ((2.0 * x + 3.0) * x - y) * x + 0.5 * y * y,
        peers: ["((2*x + 3)*x - y)*x + 0.5*y*y"; 2],
    },
    Formula {
        text: "(x - y) / (x + y + 1)",
        native: |x, y| (x - y) / (x + y + 1.0),
        peers: ["(x - y) / (x + y + 1)"; 2],
    },
    Formula {
        text: "sqrt(x*x + y*y)",
        native: |x, y| (x * x + y * y).sqrt(),
        peers: ["sqrt(x*x + y*y)", "(x*x + y*y)^0.5"],
    },
    Formula {
        text: "y * exp(-0.5*x*x)",
        native: |x, y| y * (-0.5 * x * x).exp(),
        peers: ["y * exp(-0.5*x*x)", "y * e()^(-0.5*x*x)"],
    },
    Formula {
        text: "sin(x) * log(y)",
        native: |x, y| x.sin() * y.ln(),
        peers: ["sin(x) * ln(y)", "sin(x) * log(e(), y)"],
    },
    Formula { text: "x**y", native: f64::powf, peers: ["x^y"; 2] },
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut random = fastrand::Rng::with_seed(1);
    let arguments: Vec<[f64; 2]> =
        (0..CALLS).map(|_| [(); 2].map(|()| 0.1 + 4.0 * random.f64())).collect();

    println!("nanoseconds a call");
    println!(
        "{:<32}{:>9}{:>9}{:>9}{:>9}{:>16}",
        "", "rustc", "numfuse", "exmex", "fasteval", "numfuse/rustc"
    );
    for Formula { text, native, peers } in FORMULAS {
        let native = black_box(native);
        let ours = Expression::new(text)?.scalar_function::<fn(f64, f64) -> f64>(&["x", "y"])?;
        assert!(ours.is_direct());
        let flat = exmex::parse::<f64>(peers[0])?;
        let mut slab = fasteval::Slab::new();
        let parsed = fasteval::Parser::new().parse(peers[1], &mut slab.ps)?;
        let compiled = parsed.from(&slab.ps).compile(&slab.ps, &mut slab.cs);
        let fast = |x, y| {
            let mut variable = |name: &str, _: Vec<f64>| Some(if name == "x" { x } else { y });
            compiled.eval(&slab, &mut variable).unwrap()
        };
        let times = timing::medians(
            31,
            [
                &mut contestant(&arguments, native, native),
                &mut contestant(&arguments, native, |x, y| ours.call(x, y).unwrap()),
                &mut contestant(&arguments, native, |x, y| flat.eval(&[x, y]).unwrap()),
                &mut contestant(&arguments, native, fast),
            ],
        );
        let [rustc, numfuse, exmex, fasteval] = times.map(|time| time * 1e9 / CALLS as f64);
        let ratio = numfuse / rustc;
        println!("{text:<32}{rustc:>9.2}{numfuse:>9.2}{exmex:>9.2}{fasteval:>9.2}{ratio:>16.2}");
    }
    Ok(())
}

/// Checks `function` against `native`, and gives a closure that calls it on all the `arguments`.
fn contestant(
    arguments: &[[f64; 2]],
    native: fn(f64, f64) -> f64,
    function: impl Fn(f64, f64) -> f64,
) -> impl FnMut() {
    for &[x, y] in arguments {
        assert!((function(x, y) - native(x, y)).abs() <= 1e-13 * native(x, y).abs().max(1.0));
    }
    let mut results = vec![0.0; arguments.len()];
    move || {
        for (result, &[x, y]) in results.iter_mut().zip(arguments) {
            *result = function(x, y);
        }
        black_box(&mut results);
    }
}
