//! The arithmetic on weak variables, which the host runs at each call.
//!
//! Typing records it while running it on one call's values. Wherever typing looks at a value it
//! leaves a guard, so the graph serves every later call that would have been typed the same way.

use std::collections::hash_map::Entry;

use num_bigint::BigInt;
use num_complex::Complex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Component, Graph, InputType, bits, weak};
use crate::array::format_shape;
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result, Span, abridged};
use crate::float_mode::DefaultFloatMode;
use crate::limits::Limits;
use crate::syntax::{Binary, Comparison, Unary};
use crate::value::{Scalar, Value};

/// The numbers that the host computes for one call.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scalars {
    /// The bits that [`NodeKind::Scalars`](super::NodeKind) reads, zero-extended.
    pub values: SmallVec<[u64; 8]>,
    /// The run-time slice bounds, indices and axes. Shapes depend on these alone.
    pub indices: SmallVec<[i64; 2]>,
}

/// Where the host finds a weak value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Weak {
    Literal(usize),
    Input(usize),
    Step(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Unary(Unary, Weak),
    Binary(Binary, Weak, Weak),
    Conditional([Weak; 3]),
    PowerOfTen(Weak),
    Part(Weak, Component),
    /// A complex number, from its parts.
    Complex(Weak, Weak),
    /// The element of an input, which must be a 0-d array.
    Load(usize),
    /// An integer, wrapped into the range of a dtype.
    Wrap(Weak, DType),
}

/// An index or an axis, clamped to `i64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Integer {
    Literal(i64),
    /// An entry of [`Scalars::indices`].
    Variable(usize),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Host {
    literals: Vec<Scalar>,
    /// The weak integer inputs, whose size is limited.
    integers: Vec<usize>,
    steps: Vec<Step>,
    guards: Vec<Guard>,
    exports: Vec<Export>,
    indices: Vec<Weak>,
}

#[derive(Clone, Debug)]
struct Step {
    operation: Operation,
    /// The kind of result that the graph was typed for: `2**n` is an integer or a float.
    kind: InputType,
    span: Span,
}

#[derive(Clone, Debug)]
struct Guard {
    value: Weak,
    comparison: Comparison,
    with: Scalar,
    holds: bool,
}

/// An entry of [`Scalars::values`].
#[derive(Clone, Debug)]
enum Export {
    Fixed(u64),
    Convert(Weak, DType, Span),
}

/// All that a [`Weak`] can refer to.
#[derive(Clone, Copy)]
struct Frame<'a> {
    literals: &'a [Scalar],
    inputs: &'a [Value<'a>],
    results: &'a [Scalar],
}

impl<'a> Frame<'a> {
    #[inline]
    fn get(self, value: Weak) -> &'a Scalar {
        match value {
            Weak::Literal(index) => &self.literals[index],
            Weak::Step(index) => &self.results[index],
            Weak::Input(index) => match &self.inputs[index] {
                Value::Scalar(scalar) => scalar,
                Value::Array(_) => unreachable!("the graph was typed for a weak scalar"),
            },
        }
    }

    fn evaluate(self, operation: Operation, limits: &Limits) -> Result<Scalar> {
        match operation {
            Operation::Unary(operator, x) => weak::unary(operator, self.get(x), limits),
            Operation::Binary(operator, x, y) => {
                weak::binary(operator, self.get(x), self.get(y), limits)
            }
            Operation::Conditional([condition, x, y]) => {
                Ok(self.get(if weak::truth(self.get(condition)) { x } else { y }).clone())
            }
            Operation::PowerOfTen(x) => Ok(Scalar::Float(weak::power_of_ten(self.get(x)))),
            Operation::Part(z, component) => Ok(weak::part(self.get(z), component)),
            Operation::Complex(x, y) => {
                let (x, y) = (weak::to_float(self.get(x))?, weak::to_float(self.get(y))?);
                Ok(Scalar::Complex(Complex::new(x, y)))
            }
            Operation::Wrap(x, dtype) => {
                Ok(bits::decode(bits::truncate(weak::clamped(self.get(x)), dtype), dtype))
            }
            Operation::Load(input) => {
                let array =
                    self.inputs[input].as_array().expect("the graph was typed for an array");
                if !array.shape().is_empty() {
                    let shape = format_shape(array.shape());
                    let message = format!("expected a scalar, found an array of shape {shape}");
                    let help = "an array cannot be an index, an axis or an option";
                    return Err(Error::new(ErrorKind::Type, message).with_help(help));
                }
                Ok(bits::decode(array.bits_at(0), array.dtype()))
            }
        }
    }
}

impl Graph {
    /// Evaluates the weak arithmetic for inputs of the [`InputType`]s that the graph was typed
    /// for. `None` if these values need a different graph, as `x**2` differs from `x**3`.
    #[inline]
    pub fn scalars(&self, inputs: &[Value<'_>], limits: &Limits) -> Result<Option<Scalars>> {
        match &self.host {
            None => Ok(Some(Scalars::default())),
            Some(host) => host.run(inputs, &self.names, limits),
        }
    }

    /// Whether [`Graph::scalars`] looks at an array, and not only at weak scalars.
    pub fn reads_bounds(&self) -> bool {
        let mut steps = self.host.iter().flat_map(|host| &host.steps);
        steps.any(|step| matches!(step.operation, Operation::Load(_)))
    }
}

impl Host {
    fn run(
        &self,
        inputs: &[Value<'_>],
        names: &[String],
        limits: &Limits,
    ) -> Result<Option<Scalars>> {
        let _mode = DefaultFloatMode::enter();
        let frame = Frame { literals: &self.literals, inputs, results: &[] };
        for &input in &self.integers {
            weak::check_size(frame.get(Weak::Input(input)), limits)?;
        }
        let mut results: SmallVec<[Scalar; 16]> = SmallVec::new();
        for step in &self.steps {
            let result = Frame { results: &results, ..frame }.evaluate(step.operation, limits);
            let result = result.map_err(|error| error.at(step.span))?;
            if InputType::of_scalar(&result) != step.kind {
                return Ok(None);
            }
            results.push(result);
        }

        let frame = Frame { results: &results, ..frame };
        for Guard { value, comparison, with, holds } in &self.guards {
            if comparison.holds(weak::compare(frame.get(*value), with)) != *holds {
                return Ok(None);
            }
        }
        let mut scalars = Scalars::default();
        for export in &self.exports {
            scalars.values.push(match *export {
                Export::Fixed(bits) => bits,
                Export::Convert(value, dtype, span) => bits::encode(frame.get(value), dtype)
                    .map_err(|error| blame(error.at(span), value, frame, names))?,
            });
        }
        for &index in &self.indices {
            scalars.indices.push(clamp(frame.get(index)));
        }
        Ok(Some(scalars))
    }
}

#[cold]
fn blame(error: Error, value: Weak, frame: Frame<'_>, names: &[String]) -> Error {
    let Weak::Input(input) = value else { return error };
    error.with_facts([format!("{} is {}", abridged(&names[input]), weak::show(frame.get(value)))])
}

fn clamp(value: &Scalar) -> i64 {
    weak::clamped(value).clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// Builds a [`Host`], folding whatever depends on literals alone.
pub(super) struct Recorder<'a> {
    host: Host,
    inputs: &'a [Value<'a>],
    limits: &'a Limits,
    results: Vec<Scalar>,
    known_literals: FxHashMap<(InputType, BigInt), Weak>,
    known_steps: FxHashMap<Operation, Weak>,
    known_exports: FxHashMap<(Weak, DType), usize>,
    known_indices: FxHashMap<Weak, usize>,
}

impl<'a> Recorder<'a> {
    pub fn new(inputs: &'a [Value<'a>], limits: &'a Limits) -> Result<Recorder<'a>> {
        let mut host = Host::default();
        for (index, input) in inputs.iter().enumerate() {
            if let Value::Scalar(scalar @ (Scalar::Int(_) | Scalar::BigInt(_))) = input {
                weak::check_size(scalar, limits)?;
                host.integers.push(index);
            }
        }
        Ok(Recorder {
            host,
            inputs,
            limits,
            results: Vec::new(),
            known_literals: FxHashMap::default(),
            known_steps: FxHashMap::default(),
            known_exports: FxHashMap::default(),
            known_indices: FxHashMap::default(),
        })
    }

    /// `None` if there is nothing to do at a call.
    pub fn finish(self) -> Option<Host> {
        let Host { integers, steps, guards, exports, indices, .. } = &self.host;
        let work = integers.len() + steps.len() + guards.len() + exports.len() + indices.len();
        (work > 0).then_some(self.host)
    }

    fn frame(&self) -> Frame<'_> {
        Frame { literals: &self.host.literals, inputs: self.inputs, results: &self.results }
    }

    pub fn kind(&self, value: Weak) -> InputType {
        InputType::of_scalar(self.frame().get(value))
    }

    /// The value, if it is the same at every call.
    pub fn fixed(&self, value: Weak) -> Option<&Scalar> {
        matches!(value, Weak::Literal(_)).then(|| self.frame().get(value))
    }

    pub fn literal(&mut self, value: Scalar) -> Weak {
        let identity = match &value {
            Scalar::Float(value) => value.to_bits().into(),
            Scalar::Complex(value) => {
                (u128::from(value.re.to_bits()) << 64 | u128::from(value.im.to_bits())).into()
            }
            Scalar::BigInt(value) => value.clone(),
            _ => weak::clamped(&value).into(),
        };
        *self.known_literals.entry((InputType::of_scalar(&value), identity)).or_insert_with(|| {
            self.host.literals.push(value);
            Weak::Literal(self.host.literals.len() - 1)
        })
    }

    pub fn compute(&mut self, operation: Operation, span: Span) -> Result<Weak> {
        if let Some(&known) = self.known_steps.get(&operation) {
            return Ok(known);
        }
        let result =
            self.frame().evaluate(operation, self.limits).map_err(|error| error.at(span))?;
        let fixed = |value| self.fixed(value).is_some();
        let is_fixed = match operation {
            Operation::Unary(_, x)
            | Operation::PowerOfTen(x)
            | Operation::Part(x, _)
            | Operation::Wrap(x, _) => fixed(x),
            Operation::Binary(_, x, y) | Operation::Complex(x, y) => fixed(x) && fixed(y),
            Operation::Conditional(operands) => operands.into_iter().all(fixed),
            Operation::Load(_) => false,
        };
        let value = if is_fixed {
            self.literal(result)
        } else {
            self.host.steps.push(Step { operation, kind: InputType::of_scalar(&result), span });
            self.results.push(result);
            Weak::Step(self.results.len() - 1)
        };
        self.known_steps.insert(operation, value);
        Ok(value)
    }

    /// Compares `value`, and keeps the graph to the calls that give the same answer.
    pub fn test(&mut self, value: Weak, comparison: Comparison, with: Scalar) -> bool {
        let holds = comparison.holds(weak::compare(self.frame().get(value), &with));
        if self.fixed(value).is_none() {
            self.host.guards.push(Guard { value, comparison, with, holds });
        }
        holds
    }

    /// The entry of [`Scalars::values`] that holds `value` as a `dtype`.
    pub fn export(&mut self, value: Weak, dtype: DType, span: Span) -> Result<usize> {
        let entry = match self.known_exports.get(&(value, dtype)) {
            Some(&entry) => entry,
            None => self.export_next(value, dtype, span)?,
        };
        self.known_exports.insert((value, dtype), entry);
        Ok(entry)
    }

    /// As `export`, but always into a new entry, after the last.
    pub fn export_next(&mut self, value: Weak, dtype: DType, span: Span) -> Result<usize> {
        if self.exported() >= self.limits.nodes {
            return Err(Error::past_limit(self.limits.nodes, "nodes"));
        }
        let bits = bits::encode(self.frame().get(value), dtype).map_err(|error| error.at(span))?;
        self.host.exports.push(match value {
            Weak::Literal(_) => Export::Fixed(bits),
            _ => Export::Convert(value, dtype, span),
        });
        Ok(self.exported() - 1)
    }

    pub fn exported(&self) -> usize {
        self.host.exports.len()
    }

    /// The value behind an entry of [`Scalars::values`].
    pub fn source_of(&mut self, entry: usize, dtype: DType) -> Weak {
        match self.host.exports[entry] {
            Export::Fixed(bits) => self.literal(bits::decode(bits, dtype)),
            Export::Convert(value, ..) => value,
        }
    }

    pub fn integer(&mut self, value: Weak) -> Integer {
        if let Some(value) = self.fixed(value) {
            return Integer::Literal(clamp(value));
        }
        let entry = self.known_indices.entry(value);
        if let Entry::Vacant(_) = entry {
            self.host.indices.push(value);
        }
        Integer::Variable(*entry.or_insert(self.host.indices.len() - 1))
    }
}

impl Integer {
    pub(super) fn get(self, scalars: &Scalars) -> i64 {
        match self {
            Integer::Literal(value) => value,
            Integer::Variable(index) => scalars.indices[index],
        }
    }
}
