//! A random program with its inputs.

use super::Summary;
use crate::options::Options;

/// A random program that failed, shrunk. It prints as the fault and a command to rerun.
#[derive(Debug)]
pub struct Failure {}

impl std::fmt::Display for Failure {
    fn fmt(&self, _f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        todo!()
    }
}

impl std::error::Error for Failure {}

/// Checks the one random program that `seed` gives, under `options` and on every other compiled
/// backend. `None` if it is rightly refused. `numfuse check --random N --seed S` checks the seeds
/// from `S` to `S + N - 1`.
pub fn check_random(_seed: u64, _options: &Options) -> Result<Option<Summary>, Box<Failure>> {
    todo!()
}
