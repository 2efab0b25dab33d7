//! A program with its inputs, and what it takes to pass.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use super::check::{different_errors, same_error};
use super::program::Program;
use super::tolerance::same;
use super::values::show;
use super::{Sample, Summary, check};
use crate::array::{Array, format_shape, unravel};
use crate::choice::{Backend, Isa};
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result};
use crate::expression::Expression;
use crate::options::Options;
use crate::runtime::features;
use crate::value::{Scalar, Value};

/// A random program with its inputs.
#[derive(Clone, Debug, Default)]
pub struct Case {
    pub(super) program: Program,
    pub(super) arrays: BTreeMap<String, Sample>,
    pub(super) scalars: BTreeMap<String, Scalar>,
}

/// A random program that failed, shrunk. It prints as the fault and a command to rerun.
#[derive(Debug)]
pub struct Failure {
    seed: u64,
    options: Options,
    case: Case,
    error: Error,
}

/// Checks the one random program that `seed` gives, as [`Case::check`] does.
///
/// `numfuse check --random N --seed S` checks the seeds from `S` to `S + N - 1`.
pub fn check_random(seed: u64, options: &Options) -> Result<Option<Summary>, Box<Failure>> {
    let case = Case::random(seed);
    case.check(options).map_err(|error| {
        let (case, error) = case.shrink(error, |case| case.check(options).err());
        Box::new(Failure { seed, options: options.clone(), case, error })
    })
}

/// Each compiled backend, at each instruction set level that this machine has.
pub fn compiled_backends() -> Result<Vec<Options>> {
    let options = |backend, isa| Options { backend, isa, ..Options::default() };
    let Some(host) = features()?.isa else { return Ok(vec![options(Backend::Auto, None)]) };
    let levels = Isa::ALL.iter().copied().filter(|&isa| isa <= host);
    let narrow = levels.clone().map(|isa| options(Backend::Cranelift, Some(isa)));
    let wide = levels.filter(|&isa| isa >= Isa::Avx2).map(|isa| options(Backend::Auto, Some(isa)));
    Ok(narrow.chain(wide).collect())
}

impl Case {
    /// The program's source.
    pub fn text(&self) -> String {
        self.program.to_string()
    }

    /// The value of each input of an expression parsed from [`text`](Case::text).
    pub fn inputs(&self, expression: &Expression) -> Vec<Value<'_>> {
        let value = |name| match self.arrays.get(name) {
            Some(array) => array.view().into(),
            None => self.scalars[name].clone().into(),
        };
        expression.inputs().iter().map(value).collect()
    }

    /// Runs [`check`] under `options`, and then requires the same bits or the same error from
    /// every compiled backend, on various thread counts. `None` if the program is rightly refused.
    pub fn check(&self, options: &Options) -> Result<Option<Summary>> {
        let verdict = self.with(options, check);
        if let Err(error) = &verdict
            && error.kind() == ErrorKind::Internal
        {
            return Err(error.clone());
        }
        let expected = self.with(options, Expression::eval_all);
        let thread_counts = [1, 3, 2, 7].into_iter().cycle();
        for (other, threads) in compiled_backends()?.into_iter().zip(thread_counts) {
            let (backend, isa) = (other.backend, other.isa);
            let other = Options { backend, isa, threads: Some(threads), ..options.clone() };
            if let Some(detail) = difference(&self.with(&other, Expression::eval_all), &expected) {
                // One of the two is probably wrong, and then a check can name the node.
                let wrong =
                    self.with(&other, check).err().filter(|it| it.kind() == ErrorKind::Internal);
                let detail = wrong.map_or(detail, |error| error.to_string());
                let (isa, flags) = settings(&other);
                let message = format!("the outcome changes under `{isa}numfuse{flags}`: {detail}");
                return Err(Error::new(ErrorKind::Internal, message));
            }
        }
        Ok(verdict.ok())
    }

    /// Gives `action` the parsed program and its inputs. A panic becomes an internal error.
    pub(super) fn with<T>(
        &self,
        options: &Options,
        action: impl FnOnce(&Expression, &[Value<'_>]) -> Result<T>,
    ) -> Result<T> {
        let attempt = || {
            let expression = Expression::with_options(&self.text(), options.clone())?;
            action(&expression, &self.inputs(&expression))
        };
        panic::catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|payload| {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Err(Error::new(ErrorKind::Internal, format!("panicked: {text}")))
        })
    }

    /// Forgets the inputs that the results do not reach.
    pub(super) fn prune(&mut self) {
        let (terms, uses) = (&self.program.terms, self.program.uses());
        let used =
            |name: &String| terms.iter().zip(&uses).any(|(it, &n)| n > 0 && it.form == *name);
        self.arrays.retain(|name, _| used(name));
        self.scalars.retain(|name, _| used(name));
    }
}

/// The first difference between two outcomes.
fn difference(actual: &Result<Vec<Array>>, expected: &Result<Vec<Array>>) -> Option<String> {
    let pairs = match (actual, expected) {
        (Ok(actual), Ok(expected)) => actual.iter().zip(expected),
        (Err(actual), Err(expected)) if same_error(actual, expected) => return None,
        _ => {
            return Some(
                different_errors(actual.as_ref().err(), expected.as_ref().err()).to_string(),
            );
        }
    };
    pairs.enumerate().find_map(|(result, (actual, expected))| {
        let (actual, expected) = (actual.view().as_real(), expected.view().as_real());
        let dtype = expected.dtype();
        let differs = |&at: &usize| !same(actual.bits_at(at), expected.bits_at(at), dtype);
        let position = (0..expected.len()).find(differs)?;
        let index = format_shape(&unravel(position, expected.shape()));
        let [actual, expected] = [actual, expected].map(|it| show(it.bits_at(position), dtype));
        Some(format!("result {result} at {index} is {actual}, not {expected}"))
    })
}

/// The environment and the flags that give these options on the command line.
fn settings(options: &Options) -> (String, String) {
    let isa = options.isa.map(|isa| format!("NUMFUSE_ISA={isa} ")).unwrap_or_default();
    let backend =
        (options.backend != Backend::Auto).then(|| format!(" --backend {}", options.backend));
    let threads = options.threads.map(|threads| format!(" --threads {threads}"));
    (isa, backend.into_iter().chain(threads).collect())
}

pub(super) fn literal(scalar: &Scalar) -> String {
    match scalar {
        Scalar::Bool(value) => show((*value).into(), DType::Bool),
        Scalar::Int(value) => value.to_string(),
        Scalar::BigInt(value) => value.to_string(),
        Scalar::Float(value) => show(value.to_bits(), DType::Float64),
        Scalar::Complex(value) => {
            let [re, im] = [value.re, value.im].map(|part| literal(&Scalar::Float(part)));
            format!("complex({re}, {im})")
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_SHOWN: usize = 1000;
        let Failure { seed, options, case, error } = self;
        let (isa, flags) = settings(options);
        let spelled = |array: &Sample| array.layout().len() <= MOST_SHOWN;
        write!(f, "{error}\n\n{isa}numfuse check '{}'", case.text())?;
        for (name, array) in &case.arrays {
            match spelled(array) {
                true => write!(f, " {name}='{array}'")?,
                false => write!(f, " {name}={}", array.layout().dtype())?,
            }
        }
        for (name, scalar) in &case.scalars {
            write!(f, " {name}='{}'", literal(scalar))?;
        }
        f.write_str(&flags)?;
        for (name, array) in case.arrays.iter().filter(|(_, it)| !(spelled(it) && it.is_plain())) {
            write!(f, "\nthat command does not capture {name}: {:?}", array.layout())?;
        }
        write!(f, "\nfrom: {isa}numfuse check --random 1 --seed {seed}{flags}")
    }
}

impl std::error::Error for Failure {}
