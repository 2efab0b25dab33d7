//! From a kernel's formula to its lane program.

use smallvec::SmallVec;

use super::{Access, Builder, Handle, Int, Lane, Primitive, Program, Sign, Type};
use super::{Value, ValueId, Variance, exact};
use crate::dtype::DType;
use crate::ir::Op;
use crate::plan::{Formula, StreamFormat, TermId, TermKind};

impl Program {
    /// The program for `formula`, whose streams move along a row as `streams` says.
    pub fn new(formula: &Formula, streams: &[Access]) -> Program {
        let builder = Builder::new(streams.to_vec(), None);
        let mut lowering = Lowering { builder: &builder, formula, streams, values: Vec::new() };
        for term in &formula.terms {
            lowering.values.push(lowering.term(&term.kind, term.dtype));
        }
        let store = |&(stream, term): &(usize, TermId)| {
            (stream, lowering.write(lowering.values[term.index()], stream))
        };
        let mut stores: Vec<_> = formula.stores.iter().map(store).collect();
        let mut accumulators = Vec::new();
        for fold in &formula.folds {
            if streams[fold.state].variance() == Variance::Lane {
                stores.extend(lowering.fold_in_memory(fold));
            } else {
                accumulators.extend(lowering.fold_in_registers(fold, accumulators.len()));
            }
        }
        Program { stores, accumulators, ..builder.finish() }.without_dead_code()
    }
}

pub(super) struct Lowering<'b> {
    pub builder: &'b Builder,
    pub formula: &'b Formula,
    pub streams: &'b [Access],
    /// The value of each term so far.
    pub values: Vec<Lane<'b>>,
}

impl<'b> Lowering<'b> {
    fn term(&self, kind: &TermKind, dtype: DType) -> Lane<'b> {
        let typed = |term: TermId| (self.values[term.index()], self.formula[term].dtype);
        match *kind {
            TermKind::Load(stream) => self.load(stream),
            TermKind::Position(stream) => self.leaf(Primitive::Position(stream), dtype),
            TermKind::Constant(bits) => exact::constant(self.builder, bits, dtype),
            TermKind::Apply(op, ref operands) => {
                let (_, dtype) = typed(operands[usize::from(op == Op::Where)]);
                exact::apply(op, dtype, &self.all(operands))
            }
            TermKind::Cast(operand, overflow) => {
                let (value, from) = typed(operand);
                exact::cast(value, from, dtype, overflow)
            }
            TermKind::Overflows(operand, to) => {
                let (value, from) = typed(operand);
                Lane::Bool(exact::overflows(value, from, to))
            }
        }
    }

    pub fn all(&self, terms: &[TermId]) -> SmallVec<[Lane<'b>; 3]> {
        terms.iter().map(|term| self.values[term.index()]).collect()
    }

    fn bits(&self, source: Primitive, dtype: DType) -> Int<'b> {
        let id = self.builder.emit(source, Type::Int(dtype.bits() as u8), &[]);
        Int::new(Value { builder: self.builder, id }, Sign::Signed)
    }

    /// The element whose bits `source` gives.
    pub fn leaf(&self, source: Primitive, dtype: DType) -> Lane<'b> {
        exact::decode(self.bits(source, dtype), dtype)
    }

    pub fn load(&self, stream: usize) -> Lane<'b> {
        let StreamFormat { dtype, swapped } = self.formula.streams[stream];
        let bits = self.bits(Primitive::Load(stream), dtype);
        exact::decode(if swapped { bits.unary(Primitive::SwapBytes) } else { bits }, dtype)
    }

    /// The bits of `value` in the format of `stream`.
    pub fn write(&self, value: Lane<'b>, stream: usize) -> ValueId {
        let StreamFormat { dtype, swapped } = self.formula.streams[stream];
        let bits = exact::encode(value, dtype);
        (if swapped { bits.unary(Primitive::SwapBytes) } else { bits }).value().id
    }
}
