//! Why a command failed, and the exit code that says so.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Failure {
    /// An evaluation or a check failed.
    Failed(String),
    /// The arguments make no command.
    Usage(String),
    /// Whatever read the output has had enough, as `head` does.
    ClosedPipe,
}

impl Failure {
    pub fn failed(message: impl Display) -> Failure {
        Failure::Failed(message.to_string())
    }

    pub fn usage(message: impl Display) -> Failure {
        Failure::Usage(message.to_string())
    }

    /// Adds a line on how to fix it, in the library's own format.
    pub fn help(self, help: impl Display) -> Failure {
        self.map(|message| format!("{message}\nhelp: {help}"))
    }

    fn map(self, rewrite: impl FnOnce(String) -> String) -> Failure {
        match self {
            Failure::Failed(message) => Failure::Failed(rewrite(message)),
            Failure::Usage(message) => Failure::Usage(rewrite(message)),
            Failure::ClosedPipe => Failure::ClosedPipe,
        }
    }

    pub fn report(self) -> ExitCode {
        let (message, code) = match self {
            Failure::Failed(message) => (message, 1),
            Failure::Usage(message) => (message, 2),
            Failure::ClosedPipe => return ExitCode::SUCCESS,
        };
        diagnose("error", message);
        ExitCode::from(code)
    }
}

pub fn warn(message: impl Display) {
    diagnose("warning", message);
}

/// Unlike `eprintln!`, does not panic when nothing is listening.
fn diagnose(level: &str, message: impl Display) {
    writeln!(io::stderr(), "{level}: {message}").ok();
}

/// Says what was being done when something failed.
pub trait Context<T> {
    fn context(self, what: impl Display) -> Result<T>;
}

impl<T, E: Into<Failure>> Context<T> for Result<T, E> {
    fn context(self, what: impl Display) -> Result<T> {
        self.map_err(|error| error.into().map(|message| format!("{what}: {message}")))
    }
}

impl From<numfuse::Error> for Failure {
    fn from(error: numfuse::Error) -> Failure {
        Failure::failed(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        if error.kind() == io::ErrorKind::BrokenPipe {
            return Failure::ClosedPipe;
        }
        // What follows the cause is its number, and the name of a temporary file.
        let message = error.to_string();
        Failure::failed(message.split_once(" (os error").map_or(&*message, |(cause, _)| cause))
    }
}

impl From<zip::result::ZipError> for Failure {
    fn from(error: zip::result::ZipError) -> Failure {
        match error {
            zip::result::ZipError::Io(error) => error.into(),
            error => Failure::failed(error),
        }
    }
}
