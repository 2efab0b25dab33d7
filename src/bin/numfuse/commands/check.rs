//! `numfuse check`: compiled code against the interpreter.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use numfuse::{ErrorKind, Options, Report, verify};

use crate::arguments::{Check, Program};
use crate::failure::{Failure, Result};
use crate::inputs::Invocation;
use crate::progress::Progress;
use crate::value::{MadeUp, Operand};

pub fn check(arguments: &Check, out: &mut impl Write) -> Result<()> {
    let options = arguments.engine.compiled_options()?;
    let verdict = match (&arguments.program, arguments.random) {
        (Some(program), _) => check_program(program, arguments, options)?,
        (None, count) => check_random(arguments.seed, count.unwrap_or(0), &options)?,
    };
    Ok(writeln!(out, "ok: {verdict}")?)
}

fn check_program(program: &Program, arguments: &Check, options: Options) -> Result<String> {
    let mut seeds = fastrand::Rng::with_seed(arguments.seed);
    let made_up = MadeUp {
        shape: &arguments.shape,
        make: &mut |dtype, shape| {
            Ok(Operand::MadeUp(verify::random_array(dtype, shape, seeds.u64(..))?))
        },
    };
    let mut invocation = Invocation::new(program, options, Some(made_up))?;
    let _spinner = Progress::spinner("checking");
    let check =
        |invocation: &Invocation| verify::check(&invocation.expression, &invocation.values());
    let (mut outcome, mut note) = (check(&invocation), String::new());
    // A negative exponent or a checked cast refuses edge values, which are not the user's fault.
    if let Err(error) = &outcome
        && matches!(error.kind(), ErrorKind::Value | ErrorKind::Overflow)
        && invocation.made_up().next().is_some()
    {
        note = format!("\nthose are small positive numbers, since {}", error.message());
        for array in invocation.made_up() {
            *array = verify::ordinary_array(array.dtype(), array.shape(), seeds.u64(..))?;
        }
        outcome = check(&invocation);
    }
    let summary = outcome.map_err(|error| invocation.with_hint(error))?;
    let nodes = if summary.nodes == 1 { "node" } else { "nodes" };
    Ok(format!(
        "compiled code agrees with the interpreter on {} elements of {} {nodes}{note}{}",
        summary.elements,
        summary.nodes,
        loops(&summary.report)
    ))
}

/// Which code was put to the test.
fn loops(report: &Report) -> String {
    let counts = [
        (report.wide, "in wide loops"),
        (report.cranelift, "in 128-bit loops"),
        (report.careful, "in loops for special values"),
        (report.rare, "in blocks with a rare lane"),
        (report.single, "one at a time"),
        (report.copied, "as plain bytes"),
    ];
    let used = counts.iter().filter(|(count, _)| *count > 0);
    let parts: Vec<String> = used.map(|(count, code)| format!("{count} {code}")).collect();
    if parts.is_empty() { String::new() } else { format!("\nelements run: {}", parts.join(", ")) }
}

/// Checks `count` seeds from `first`, on several threads, and reports the earliest that fails.
fn check_random(first: u64, count: u64, options: &Options) -> Result<String> {
    let progress = Progress::new("checking", count);
    let (next, end) = (AtomicU64::new(0), AtomicU64::new(count));
    let (elements, refused) = (AtomicU64::new(0), AtomicU64::new(0));
    let work = || loop {
        let index = next.fetch_add(1, Relaxed);
        if index >= end.load(Relaxed) {
            return None;
        }
        match verify::check_random(first.wrapping_add(index), options) {
            Ok(Some(summary)) => elements.fetch_add(summary.elements, Relaxed),
            Ok(None) => refused.fetch_add(1, Relaxed),
            Err(failure) => {
                end.fetch_min(index, Relaxed);
                return Some((index, failure.to_string()));
            }
        };
        progress.advance(1);
    };
    let earliest = thread::scope(|scope| {
        let threads = options.threads.unwrap_or(usize::MAX).min(numfuse::num_threads());
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().filter_map(|worker| worker.join().expect("a check panicked")).min()
    });
    if let Some((_, failure)) = earliest {
        return Err(Failure::failed(failure));
    }
    let (elements, refused) = (elements.into_inner(), refused.into_inner());
    Ok(format!(
        "{count} random programs from seed {first}: {} agree with the interpreter \
         on {elements} elements, and {refused} are rightly refused",
        count - refused
    ))
}
