//! `numfuse bench`: the user's expression fused, unfused and interpreted, beside a plain copy.

use std::io::Write;

use numfuse::bench::{Work, compile_time, reparsed};
use numfuse::{Array, Backend, Call, Expression, Options, Value, verify};
use serde_json::json;

use crate::arguments::Bench;
use crate::failure::{Context, Result};
use crate::inputs::Invocation;
use crate::progress::Progress;
use crate::timing::{self, Contestant};
use crate::value::{MadeUp, Operand};

/// The key in JSON and the label in the table of each row.
const ROWS: [(&str, &str); 4] = [
    ("fused", "fused"),
    ("unfused", "one operation at a time"),
    ("interpreter", "interpreter"),
    ("copy", "copy of as many bytes"),
];

struct Measurement {
    work: Work,
    threads: usize,
    compile_seconds: f64,
    /// The median time of each of the [`ROWS`].
    seconds: [f64; 4],
}

pub fn bench(arguments: &Bench, out: &mut impl Write) -> Result<()> {
    let mut seed = 0;
    let made_up = MadeUp {
        shape: &arguments.shape,
        make: &mut |dtype, shape| {
            seed += 1;
            Ok(Operand::Computed(verify::ordinary_array(dtype, shape, seed)?))
        },
    };
    let invocation =
        Invocation::new(&arguments.program, arguments.engine.compiled_options()?, Some(made_up))?;
    let values = invocation.values();
    let work = Work::of(&invocation.expression, &values).map_err(|it| invocation.with_hint(it))?;
    let measurement = measure(&invocation.expression, &values, work)?;
    let report = match arguments.json {
        true => format!("{:#}", measurement.to_json(&invocation.expression)),
        false => measurement.to_table(),
    };
    Ok(writeln!(out, "{report}")?)
}

fn measure(fused: &Expression, values: &[Value], work: Work) -> Result<Measurement> {
    let _spinner = Progress::spinner("checking and timing");
    let compile_seconds = compile_time(fused, values)?.as_secs_f64();

    let unfused = variant(fused, |options| options.fuse = false)?;
    let interpreted = variant(fused, |options| options.backend = Backend::Interpreter)?;
    let calls = [fused, &unfused, &interpreted].map(|it| it.prepare(values, &[]));
    let calls = calls.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut results = calls.iter().map(|it| Ok(it.run(None)?.0)).collect::<Result<Vec<_>>>()?;

    verify::check(fused, values)?;
    // They may differ and both be right, since the order of a sum follows the layout.
    if !results[0].iter().map(Array::as_bytes).eq(results[1].iter().map(Array::as_bytes)) {
        verify::check(&unfused, values).context("one operation at a time")?;
    }

    // A copy reads one half of the bytes and writes the other. Small ones do best on one thread.
    let threads = fused.options().threads.unwrap_or_else(numfuse::num_threads);
    let mut contestants: Vec<_> = calls.iter().zip(&mut results).map(evaluation).collect();
    contestants.extend([1, threads].map(|threads| timing::copy(work.bytes / 2, threads)));
    let [fused, unfused, interpreted, alone, shared] = timing::medians(&mut contestants)?[..]
    else {
        unreachable!("one median for each contestant")
    };
    let seconds = [fused, unfused, interpreted, alone.min(shared)];
    Ok(Measurement { work, threads, compile_seconds, seconds })
}

fn variant(expression: &Expression, change: impl FnOnce(&mut Options)) -> Result<Expression> {
    let mut options = expression.options().clone();
    change(&mut options);
    Ok(reparsed(expression, options)?)
}

/// Runs `call` into results whose pages are already there.
fn evaluation<'a>((call, results): (&'a Call, &'a mut Vec<Array>)) -> Contestant<'a> {
    let mut outputs: Vec<_> = results.iter_mut().map(Array::view_mut).collect();
    Box::new(move || Ok(call.run_into(&mut outputs, None).map(drop)?))
}

impl Measurement {
    /// For each row: seconds, GB/s, the share of the copy's speed, and the time over the fused.
    fn figures(&self) -> [[f64; 4]; 4] {
        let [fused, .., copy] = self.seconds;
        self.seconds
            .map(|time| [time, self.work.bytes as f64 / time / 1e9, copy / time, time / fused])
    }

    fn to_json(&self, expression: &Expression) -> serde_json::Value {
        let mut report = json!({
            "expression": expression.text(),
            "backend": expression.options().backend.name(),
            "threads": self.threads,
            "operations": self.work.operations,
            "elements": self.work.elements,
            "bytes": self.work.bytes,
            "compile_seconds": self.compile_seconds,
        });
        for ((key, _), [seconds, rate, share, relative]) in ROWS.iter().zip(self.figures()) {
            report[key] = json!({
                "seconds": seconds,
                "gigabytes_per_second": rate,
                "share_of_copy": share,
                "time_over_fused": relative,
            });
        }
        report
    }

    fn to_table(&self) -> String {
        let Work { operations, elements, bytes, .. } = self.work;
        let line = |label: &str, cells: [String; 4]| {
            cells.iter().fold(format!("\n{label:24}"), |line, cell| format!("{line}{cell:>12}"))
        };
        let mut table = format!(
            "operations: {operations}, elements: {elements}, read and written: {}, threads: {}\n\
             compiled in {}, and checked against the interpreter\n",
            indicatif::DecimalBytes(bytes),
            self.threads,
            duration(self.compile_seconds),
        );
        table += &line("", ["time", "GB/s", "of copy", "time/fused"].map(String::from));
        for ((_, label), [seconds, rate, share, relative]) in ROWS.iter().zip(self.figures()) {
            let (share, relative) = (format!("{:.1}%", 100.0 * share), format!("{relative:.2}x"));
            table += &line(label, [duration(seconds), format!("{rate:.2}"), share, relative]);
        }
        table
    }
}

fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) = units.into_iter().find(|it| seconds >= it.0).unwrap_or((1e-9, "ns"));
    format!("{:.2} {unit}", seconds / scale)
}
