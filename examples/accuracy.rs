//! Measures the error of every math function, and rewrites the table in `docs/math.md`.
//!
//! ```sh
//! cargo run --release --example accuracy                  # everything, and the table
//! cargo run --release --example accuracy -- sin cos       # these functions
//! cargo run --release --example accuracy -- --quick       # a small sample only
//! ```

#[path = "../tests/it/math/accuracy/mod.rs"]
mod accuracy;

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::process::ExitCode;
use std::sync::Mutex;

use accuracy::{FLOAT32, FLOAT64, FORMATS, Format, Worst, arity, measure};
use numfuse::{ArrayViewMut, Expression, Options, verify};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/math.md");
const TABLE_HEAD: &str = "| Function | `float16` | `bfloat16` | `float32` | `float64` |\n";

/// Operands in one batch of a sample, and batches in a whole one.
const BATCH: usize = 250_000;
const BATCHES: u64 = 8;
/// Operands in one call of a sweep, so that they stay in cache.
const BLOCK: usize = 1 << 12;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (flags, chosen): (Vec<&str>, Vec<&str>) =
        arguments.iter().map(String::as_str).partition(|&argument| argument == "--quick");
    let names: Vec<&str> = verify::math_bounds(FLOAT64.dtype).map(|(name, _)| name).collect();
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(name)) {
        return Err(format!("{unknown} is not --quick or one of {}", names.join(", ")).into());
    }

    let names = names.into_iter().filter(|name| chosen.is_empty() || chosen.contains(name));
    let (queue, rows) = (Mutex::new(names.enumerate()), Mutex::new(BTreeMap::new()));
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..numfuse::num_threads() {
            scope.spawn(|| {
                for (place, name) in std::iter::from_fn(next) {
                    let cells = FORMATS.map(|format| cell(name, format, !flags.is_empty()));
                    rows.lock().unwrap().insert(place, (name, cells));
                }
            });
        }
    });

    let (mut table, mut passed) = (format!("{TABLE_HEAD}|---|---|---|---|---|\n"), true);
    for (name, cells) in rows.into_inner()?.into_values() {
        write!(table, "| `{name}` |")?;
        for cell in cells {
            let (worst, bound) = cell?;
            write!(table, " {:.2} ({bound}) |", worst.error)?;
            passed &= worst.is_within(bound);
        }
        table.push('\n');
    }
    if passed && arguments.is_empty() {
        let page = std::fs::read_to_string(PAGE)?;
        let (before, rest) = page.split_once(TABLE_HEAD).ok_or("the page has no table")?;
        let (_, after) = rest.split_once("\n\n").ok_or("the table has no end")?;
        std::fs::write(PAGE, format!("{before}{table}\n{after}"))?;
    }
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints the worst result of the function `name`, and returns it with the stated bound.
fn cell(name: &str, format: Format, quick: bool) -> numfuse::Result<(Worst, u32)> {
    let (worst, bound) = (worst_case(name, format, quick)?, accuracy::bound(name, format));
    let verdict = if worst.is_within(bound) { "" } else { ", PAST ITS BOUND" };
    println!("{name} in {}: {:.3} ULP at {:?}{verdict}", format.dtype, worst.error, worst.operands);
    Ok((worst, bound))
}

fn worst_case(name: &str, format: Format, quick: bool) -> numfuse::Result<Worst> {
    let mut worst = Worst::default();
    let is_half = format.dtype.bits() == 16;
    if is_half {
        worst = measure(name, format, &accuracy::strided(name, format, 1));
    }
    let is_exhaustive = arity(name) == 1 && format.dtype.bits() < 64;
    let batches = match (quick, is_exhaustive) {
        (false, false) => BATCHES,
        (true, _) if !is_half => 1,
        _ => 0,
    };
    for seed in 0..batches {
        let batch = measure(name, format, &accuracy::sampled(name, format, BATCH, seed));
        worst.note(batch.error, &batch.operands);
    }
    if is_exhaustive && !is_half && !quick { sweep(name) } else { Ok(worst) }
}

/// The worst of all 2^32 results in `float32`.
///
/// The `float64` function, whose error is under 2^-27 of a `float32` step, screens them. The
/// reference then judges each result that is the worst so far, or is near the bound.
fn sweep(name: &str) -> numfuse::Result<Worst> {
    // Where `y` is correctly rounded, both results are `y`.
    let text = format!(
        "y = {name}(x); wide = {name}(float64(x)); near = float32(wide)
        wrong = (y != near) & ~(isnan(y) & isnan(near)) | (signbit(y) != signbit(near))
        float64(y), where(wrong, wide, y)"
    );
    let mut options = Options::default();
    options.threads = Some(1);
    let expression = Expression::with_options(&text, options)?;
    let limit = f64::from(accuracy::bound(name, FLOAT32)) + 0.499;
    let mut worst = Worst { error: 0.5, operands: Vec::new() };
    let (mut operands, mut actual, mut wide) =
        ([0.0_f32; BLOCK], [0.0_f64; BLOCK], [0.0_f64; BLOCK]);
    for start in (0..=u32::MAX).step_by(BLOCK) {
        for (place, operand) in operands.iter_mut().enumerate() {
            *operand = f32::from_bits(start | place as u32);
        }
        let outputs: &mut [ArrayViewMut<'_>] =
            &mut [(&mut actual[..]).into(), (&mut wide[..]).into()];
        expression.eval_into(&[(&operands).into()], outputs)?;

        let threshold = (worst.error + 1e-3).min(limit);
        // Bits of `float64` count 2^29 to a step, and more where `float32` is subnormal.
        let gap = (threshold * f64::from(1 << 29)) as u64;
        let is_far =
            |place: &usize| actual[*place].to_bits().abs_diff(wide[*place].to_bits()) >= gap;
        // Counting vectorises, and clears nearly every block.
        if (0..BLOCK).filter(is_far).count() == 0 {
            continue;
        }
        for place in (0..BLOCK).filter(is_far) {
            let (operand, actual, wide) = (operands[place], actual[place], wide[place]);
            let screened = FLOAT32.distance(actual, wide);
            if screened > (worst.error + 1e-3).min(limit) {
                let operands = [operand.into()];
                worst
                    .note(FLOAT32.error_of(name, &operands, actual).unwrap_or(screened), &operands);
            }
        }
    }
    Ok(worst)
}
