//! The `numfuse` command: evaluates, explains, checks and times expressions over NumPy's files.

mod arguments;
mod commands;
mod failure;
mod files;
mod inputs;
mod print;
mod progress;
mod timing;
mod value;

use std::io::{self, Write};
use std::process::ExitCode;

use crate::arguments::Command;
use crate::failure::Result;

fn main() -> ExitCode {
    run(Command::from_environment()).map_or_else(|failure| failure.report(), |()| ExitCode::SUCCESS)
}

fn run(command: Command) -> Result<()> {
    files::survive_size_limit()?;
    let out = &mut io::stdout().lock();
    match command {
        Command::Eval(arguments) => commands::eval(&arguments, out),
        Command::Explain(arguments) => commands::explain(&arguments, out),
        Command::Check(arguments) => commands::check(&arguments, out),
        Command::Bench(arguments) => commands::bench(&arguments, out),
        Command::Features { json } => commands::features(json, out),
    }?;
    Ok(out.flush()?)
}
