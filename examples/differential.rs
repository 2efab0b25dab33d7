//! Compiled code against the interpreter: first on a host's own formulas, then on random programs.
//!
//! ```sh
//! cargo run --release --example differential -- 10000   # how many random programs
//! ```

use std::error::Error;
use std::process::ExitCode;

use numfuse::{Array, DType, Expression, Options, Value, verify};

const FORMULAS: [(&str, DType); 4] = [
    ("a // b + a % b", DType::Int16),
    ("where(a > b, a - b, ldexp(a, 3))", DType::Float16),
    ("b * exp(-0.5*a*a)", DType::Float32),
    ("max(sin(a) * b, axis=0)", DType::Float64),
];

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let programs: u64 = std::env::args().nth(1).map_or(Ok(100), |count| count.parse())?;
    let mut failures = 0;

    let backends = verify::compiled_backends()?;
    for (text, dtype) in FORMULAS {
        // These hold zeros, extremes, subnormals and NaN among ordinary values.
        let arrays: [Array; 2] =
            [verify::random_array(dtype, &[30, 67], 1)?, verify::random_array(dtype, &[67], 2)?];
        let inputs = arrays.each_ref().map(Value::from);
        for options in &backends {
            let expression = Expression::with_options(text, options.clone())?;
            if let Err(error) = verify::check(&expression, &inputs) {
                eprintln!("{} at {:?}: {error}", options.backend, options.isa);
                failures += 1;
            }
        }
        println!("checked `{text}` of {dtype} on {} backends", backends.len());
    }

    // A failure comes shrunk, with a command that reruns it.
    for seed in 0..programs {
        if let Err(failure) = verify::check_random(seed, &Options::default()) {
            eprintln!("{failure}");
            failures += 1;
        }
    }
    println!("checked {programs} random programs\n{failures} failures");
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
