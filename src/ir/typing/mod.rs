//! Types a resolved program, one term after another, into a graph and its host program.

mod comparison;
mod complex;
mod dialect;
mod elementwise;
mod extension;
mod indexing;
mod list;
mod reduction;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::builder::Builder;
use super::host::{Operation, Recorder, Weak};
use super::resolve::{Program, Term, TermId};
use super::{Callback, Function, Graph, InputType, NodeId, NodeKind, View, bits, promote, weak};
use crate::array::Shape;
use crate::choice::{Casting, Dialect};
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result, Span, abridged};
use crate::limits::Limits;
use crate::syntax::Comparison;
use crate::value::{Scalar, Value};

#[derive(Clone, Copy, Debug)]
enum Operand {
    Array(NodeId),
    Weak(Weak),
}

pub(super) struct Typer<'a> {
    program: &'a Program,
    inputs: &'a [Value<'a>],
    dialect: Dialect,
    limits: &'a Limits,
    graph: Builder,
    host: Recorder<'a>,
    /// The value of each term so far. Lists, tuples and options get theirs from where they stand.
    values: Vec<Option<Operand>>,
    /// The array for a list, as a dtype that was asked for or as its own.
    lists: FxHashMap<(TermId, Option<DType>), NodeId>,
    /// How many items all the lists have been found to hold, less one for each list.
    listed: usize,
    /// The host's copy of each node that an index or an option is computed from.
    on_host: FxHashMap<NodeId, Weak>,
    callbacks: FxHashMap<usize, Arc<Callback>>,
}

impl<'a> Typer<'a> {
    pub fn run(
        program: &'a Program,
        inputs: &'a [Value<'a>],
        dialect: Dialect,
        limits: &'a Limits,
    ) -> Result<Self> {
        let mut typer = Typer {
            program,
            inputs,
            dialect,
            limits,
            graph: Builder::default(),
            host: Recorder::new(inputs, limits)?,
            values: Vec::with_capacity(program.terms.len()),
            lists: FxHashMap::default(),
            listed: 0,
            on_host: FxHashMap::default(),
            callbacks: FxHashMap::default(),
        };
        for (id, (term, span)) in program.terms.iter().enumerate() {
            typer.graph.span = *span;
            let value = typer.evaluate(term).map_err(|error| typer.explain(error, id))?;
            typer.values.push(value);
            if typer.graph.nodes.len() > limits.nodes {
                return Err(Error::past_limit(limits.nodes, "nodes").at(*span));
            }
        }
        Ok(typer)
    }

    /// The one result, if it is a weak scalar that the text fixes.
    pub fn weak_result(&self) -> Option<Scalar> {
        self.host.fixed(self.weak(self.program.results[0])?).cloned()
    }

    pub fn finish(mut self, outputs: &[DType], casting: Casting) -> Result<Graph> {
        let mut results = Vec::with_capacity(self.program.results.len());
        for (index, &term) in self.program.results.iter().enumerate() {
            self.graph.span = self.span(term);
            let result = match outputs.get(index) {
                Some(&output) => self.stored(term, output, casting),
                None => self.result_in_dialect(term),
            };
            results.push(result.map_err(|error| self.explain(error, term))?);
        }
        let (nodes, results) = self.graph.finish(&results);
        Ok(Graph {
            nodes,
            results,
            names: self.program.inputs.clone(),
            callbacks: self.callbacks,
            host: self.host.finish(),
        })
    }

    /// A result, converted for an output.
    fn stored(&mut self, term: TermId, output: DType, casting: Casting) -> Result<NodeId> {
        let result = self.operand(term)?;
        if let Operand::Weak(value) = result
            && promote::common(&[self.host.kind(value), InputType::Array(output)]) == output
        {
            return self.convert(result, output);
        }
        let result = self.strong(result)?;
        let dtype = self.graph.dtype(result);
        if !promote::can_store(dtype, output, casting) {
            let message =
                format!("cannot store a result of {dtype} into {output} with casting '{casting}'");
            let help = format!("convert it with {output}(...), or allow it with casting 'unsafe'");
            return Err(type_error(message).with_help(help));
        }
        Ok(self.graph.convert(result, output))
    }

    fn evaluate(&mut self, term: &Term) -> Result<Option<Operand>> {
        Ok(Some(match *term {
            Term::Number(ref value) => Operand::Weak(self.host.literal(value.clone())),
            Term::Input(input) => match &self.inputs[input] {
                Value::Array(array) => {
                    let node = self.graph.input(input, array.dtype());
                    Operand::Array(self.read_in_dialect(node))
                }
                Value::Scalar(_) => Operand::Weak(Weak::Input(input)),
            },
            Term::Unary(operator, x) => match self.weak(x) {
                Some(x) => Operand::Weak(self.compute(Operation::Unary(operator, x))?),
                None => self.operator(operator.spelling(), &[Some(x)])?,
            },
            Term::Binary(operator, x, y) => match (self.weak(x), self.weak(y)) {
                (Some(x), Some(y)) => {
                    Operand::Weak(self.compute(Operation::Binary(operator, x, y))?)
                }
                _ => self.operator(operator.spelling(), &[Some(x), Some(y)])?,
            },
            Term::Conditional(terms) => match terms.map(|term| self.weak(term)) {
                [Some(condition), Some(x), Some(y)] => {
                    Operand::Weak(self.compute(Operation::Conditional([condition, x, y]))?)
                }
                _ => self.operator(("if", "where"), &terms.map(Some))?,
            },
            Term::Index(base, index) => {
                let (base, view) = (self.array(base)?, self.index(index)?);
                Operand::Array(self.view(base, view))
            }
            Term::Transpose(base) => {
                let base = self.array(base)?;
                Operand::Array(self.view(base, View::Transpose))
            }
            Term::Call(function, ref arguments) => {
                self.call_in_dialect(function, function.name, arguments)?
            }
            Term::Callback(ref callback, ref operands) => {
                Operand::Array(self.callback(callback, operands)?)
            }
            Term::Seed(x) => self.seed(x)?,
            Term::Derivative(tangent, y) => Operand::Array(self.derivative(tangent, y)?),
            _ => return Ok(None),
        }))
    }

    fn operator(
        &mut self,
        (symbol, name): (&str, &str),
        operands: &[Option<TermId>],
    ) -> Result<Operand> {
        self.call_in_dialect(Function::known(name), symbol, operands)
    }

    fn view(&mut self, base: NodeId, view: View) -> NodeId {
        self.graph.by_parts(base, |graph, part| {
            graph.add(NodeKind::View(part, view.clone()), graph.dtype(part))
        })
    }

    /// Points an error at `term`, and names the variables there if their types are its cause.
    fn explain(&self, error: Error, term: TermId) -> Error {
        let error = error.at(self.span(term));
        if !matches!(error.kind(), ErrorKind::Type | ErrorKind::Overflow) {
            return error;
        }
        let mut inputs = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![term];
        while let Some(term) = pending.pop() {
            match self.term(term) {
                Term::Input(input) if !inputs.contains(input) => inputs.push(*input),
                other => pending
                    .extend(other.children().into_iter().rev().filter(|&child| seen.insert(child))),
            }
        }
        error.with_facts(inputs.into_iter().map(|input| {
            let name = abridged(&self.program.inputs[input]);
            match &self.inputs[input] {
                Value::Array(array) => format!("{name} is {}", array.dtype()),
                Value::Scalar(value) => format!("{name} is {}", weak::show(value)),
            }
        }))
    }

    fn term(&self, term: TermId) -> &'a Term {
        &self.program.terms[term].0
    }

    fn span(&self, term: TermId) -> Span {
        self.program.terms[term].1
    }

    /// An optional argument, unless it is absent or `None`.
    fn given(&self, argument: Option<TermId>) -> Option<TermId> {
        argument.filter(|&term| !matches!(self.term(term), Term::None))
    }

    fn weak(&self, term: TermId) -> Option<Weak> {
        let Some(Operand::Weak(value)) = self.values[term] else { return None };
        Some(value)
    }

    fn compute(&mut self, operation: Operation) -> Result<Weak> {
        self.host.compute(operation, self.graph.span)
    }

    fn operand(&mut self, term: TermId) -> Result<Operand> {
        let found = match (self.values[term], self.term(term)) {
            (Some(value), _) => return Ok(value),
            (_, Term::List(_)) => return self.list(term, None).map(Operand::Array),
            (_, Term::Tuple(_)) => {
                let error = type_error("expected a number or an array, found a tuple");
                let help = "pick an item with [0], unpack it with a, b = ..., or write a list";
                return Err(error.at(self.span(term)).with_help(help));
            }
            (_, Term::Text(_)) => "a string",
            (_, Term::None) => "None",
            _ => "'...'",
        };
        Err(type_error(format!("expected a number or an array, found {found}")).at(self.span(term)))
    }

    fn array(&mut self, term: TermId) -> Result<NodeId> {
        let operand = self.operand(term)?;
        self.strong(operand)
    }

    fn type_of(&self, operand: Operand) -> InputType {
        match operand {
            Operand::Array(node) => InputType::Array(self.graph.dtype(node)),
            Operand::Weak(value) => self.host.kind(value),
        }
    }

    fn types_of(&self, operands: &[Operand]) -> SmallVec<[InputType; 3]> {
        operands.iter().map(|&operand| self.type_of(operand)).collect()
    }

    fn common(&self, operands: &[Operand]) -> DType {
        promote::common(&self.types_of(operands))
    }

    /// The dtype that `operand` has when it meets nothing else.
    fn own_dtype(&mut self, operand: Operand) -> DType {
        match (operand, self.type_of(operand)) {
            (Operand::Weak(value), InputType::Int)
                if self.host.test(value, Comparison::Greater, Scalar::Int(i64::MAX)) =>
            {
                DType::UInt64
            }
            (_, kind) => promote::common(&[kind]),
        }
    }

    fn strong(&mut self, operand: Operand) -> Result<NodeId> {
        let dtype = self.own_dtype(operand);
        self.convert(operand, dtype)
            .map_err(|error| error.with_help("write it as a float, such as 1e30"))
    }

    /// Converts an array as a cast does, and refuses a weak value that does not fit.
    fn convert(&mut self, operand: Operand, dtype: DType) -> Result<NodeId> {
        let kind = match operand {
            Operand::Array(node) => return Ok(self.graph.convert(node, dtype)),
            Operand::Weak(value) if dtype.is_complex() => return self.weak_pair(value, dtype),
            Operand::Weak(value) => match self.host.fixed(value) {
                Some(value) => NodeKind::Constant(bits::encode(value, dtype)?),
                None => {
                    let first = self.host.export(value, dtype, self.graph.span)?;
                    NodeKind::Scalars { first, shape: Shape::new() }
                }
            },
        };
        Ok(self.graph.add(kind, dtype))
    }

    /// Converts the operands of one operation to the dtype that they meet in.
    fn convert_all(&mut self, operands: &[Operand], dtype: DType) -> Result<SmallVec<[NodeId; 3]>> {
        let nodes: Result<_> =
            operands.iter().map(|&operand| self.convert(operand, dtype)).collect();
        nodes.map_err(|error| match dtype {
            _ if dtype.is_inexact() => error,
            DType::Int64 => error.with_help("write the number as a float, such as 1e30"),
            DType::UInt64 => error.with_help("convert the array first: int64(x) or float64(x)"),
            _ => error.with_help("convert the array to a wider type first, such as int64(x)"),
        })
    }
}

fn type_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Type, message)
}
