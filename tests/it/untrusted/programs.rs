//! Programs that grow in each direction until they meet a limit. The scaling benchmark uses these.

use std::thread;

use numfuse::{Array, Expression, Options, Report, Result, Value};

pub struct Family {
    pub name: &'static str,
    pub text: fn(usize) -> String,
    /// The largest size that the default limits allow.
    pub most: usize,
    /// What the refusal of the next size speaks of.
    pub limit: &'static str,
}

const fn family(
    name: &'static str,
    most: usize,
    limit: &'static str,
    text: fn(usize) -> String,
) -> Family {
    Family { name, text, most, limit }
}

pub const FAMILIES: &[Family] = &[
    family("long comment", 1 << 20, "bytes of source", |n| format!("-x #{}", " ".repeat(n - 4))),
    family("nested calls", 500, "nesting", |n| nested(n, "sqrt(", ")")),
    family("nested operands", 500, "nesting", |n| nested(n, "x / (", ")")),
    family("nested conditions", 500, "nesting", |n| nested(n, "-x if x > 1 else ", "")),
    family("inputs", 1024, "inputs", |n| joined(n, " + ", |it| format!("v{it}"))),
    family("dimensions", 64, "dimensions", |n| format!("-x[{}]", "None,".repeat(n - 1))),
    family("integer bits", 4096, "bits", |n| format!("x + (1 << {}) % 7", n - 1)),
    family("chain", 100_000, "nodes", |n| joined(n, "+", |_| "x".into())),
    family("constants", 50_000, "nodes", |n| {
        format!("x{}", joined(n - 1, "", |it| format!("+{it}")))
    }),
    family("math", 100_000, "nodes", |n| format!("{}x", "x=sin(x);".repeat(n - 1))),
    family("statements", 66_924, "bytes of source", |n| {
        format!("t0=x;{};t{}", joined(n - 1, ";", |it| format!("t{}=t{it}/x", it + 1)), n - 1)
    }),
    family("results", 49_999, "nodes", |n| joined(n, ",", |it| format!("x*{it}"))),
    family("running results", 47_039, "bytes of source", |n| {
        let steps = joined(n, ";", |it| format!("t{}=t{it}/x", it + 1));
        format!("t0=x;{steps};{}", joined(n, ",", |it| format!("t{it}")))
    }),
    family("live values", 25_000, "nodes", |n| {
        let sum = |separator| joined(n, separator, |it| format!("(x+{it})"));
        format!("{}, {}", sum("+"), sum("*"))
    }),
    family("checked casts", 19_999, "nodes", |n| {
        format!("{}x", "x=x-max(cast(x,int8,overflow='error'));".repeat(n))
    }),
    family("reductions", 20_000, "nodes", |n| joined(n, "+", |it| format!("sum(x*{it})"))),
    family("chained reductions", 33_333, "nodes", |n| format!("{}x", "x=x-max(x);".repeat(n))),
    family("reduced slices", 24_999, "nodes", |n| format!("{}x", "x=x-max(x[1:]);".repeat(n))),
    family("slices", 33_333, "nodes", |n| {
        joined(n, "+", |it| format!("x[{}::{}]", it % 100, it + 100))
    }),
    family("chained slices", 25_000, "nodes", |n| format!("{}x", "x=-x[::-1];".repeat(n))),
];

fn nested(depth: usize, open: &str, close: &str) -> String {
    format!("{}x{}", open.repeat(depth), close.repeat(depth))
}

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

/// Evaluates `text` on a 256 KiB stack, with 100 floats for each input.
pub fn evaluate(text: &str, options: &Options) -> Result<(Vec<Array>, Report)> {
    let work = || {
        let elements: Vec<f64> = (1..=100).map(|number| f64::from(number) / 64.0).collect();
        let expression = Expression::with_options(text, options.clone())?;
        let inputs = vec![Value::from(&elements); expression.inputs().len()];
        expression.prepare(&inputs, &[])?.run(None)
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(256 << 10);
        thread.spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}
