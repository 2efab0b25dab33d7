//! What fusion gains: one loop, against a loop and a temporary array for each operation.
//!
//! ```sh
//! cargo run --release --example fused -- 'a*b + c*(a - b)'
//! ```

#[path = "../benches/timing/mod.rs"]
mod timing;

use numfuse::{Array, DType, Expression, Options, Result, Value, verify};

const SIZES: [usize; 3] = [1 << 10, 1 << 16, 1 << 22];

fn main() -> Result<()> {
    let text = std::env::args().nth(1).unwrap_or("(a - b)*(a + b) + c*sqrt(a)".to_owned());
    let parse = |fuse| {
        let mut options = Options::default();
        (options.fuse, options.threads) = (fuse, Some(1));
        Expression::with_options(&text, options)
    };
    let (fused, unfused) = (parse(true)?, parse(false)?);

    println!("{text}\nfloat64, one thread, {}\n", numfuse::features()?.fastest_loop);
    println!("{:>10}{:>14}{:>14}{:>8}", "elements", "fused ns", "unfused ns", "gain");
    for size in SIZES {
        let array = |seed| verify::ordinary_array(DType::Float64, &[size], seed as u64);
        let arrays = (0..fused.inputs().len()).map(array).collect::<Result<Vec<_>>>()?;
        let inputs: Vec<Value<'_>> = arrays.iter().map(Value::from).collect();
        let results = [fused.eval(&inputs)?, unfused.eval(&inputs)?];
        assert!(results[0].as_bytes() == results[1].as_bytes(), "fusion changed the result");

        let [first, second] = results;
        let (mut one, mut many) =
            (runner(&fused, &inputs, first)?, runner(&unfused, &inputs, second)?);
        let [one, many] = timing::medians(15, [&mut one, &mut many]).map(|seconds| seconds * 1e9);
        println!("{size:>10}{one:>14.0}{many:>14.0}{:>7.1}x", many / one);
    }
    Ok(())
}

/// Binds once, so that only the loops are timed.
fn runner(expression: &Expression, inputs: &[Value<'_>], mut out: Array) -> Result<impl FnMut()> {
    let mut bound = expression.bind(inputs, &[out.view_mut()])?;
    Ok(move || {
        bound.run(inputs, &mut [out.view_mut()]).expect("it has run before");
    })
}
