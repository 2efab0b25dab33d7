//! From a kernel's formula to its lane program.

use smallvec::SmallVec;

use super::{Access, Accumulator, Builder, Handle, Int, Lane, Primitive, Program, Sign, Type};
use super::{Value, ValueId, Variance, exact, reduce};
use crate::dtype::DType;
use crate::ir::Op;
use crate::plan::{Fold, Formula, Part, StreamFormat, TermId, TermKind};

impl Program {
    /// The program for `formula`, whose streams move along a row as `streams` says.
    pub fn new(formula: &Formula, streams: &[Access]) -> Program {
        let builder = Builder::new(streams.to_vec(), None);
        let mut lowering = Lowering { builder: &builder, formula, values: Vec::new() };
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

struct Lowering<'b> {
    builder: &'b Builder,
    formula: &'b Formula,
    /// The value of each term so far.
    values: Vec<Lane<'b>>,
}

impl<'b> Lowering<'b> {
    fn term(&self, kind: &TermKind, dtype: DType) -> Lane<'b> {
        let typed = |term: TermId| (self.values[term.index()], self.formula[term].dtype);
        match *kind {
            TermKind::Load(stream) => self.read(Primitive::Load(stream), stream),
            TermKind::Position(stream) => self.read(Primitive::Position(stream), stream),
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

    fn all(&self, terms: &[TermId]) -> SmallVec<[Lane<'b>; 3]> {
        terms.iter().map(|term| self.values[term.index()]).collect()
    }

    /// The element whose bits `source` gives, in the format of `stream`.
    fn read(&self, source: Primitive, stream: usize) -> Lane<'b> {
        let StreamFormat { dtype, swapped } = self.formula.streams[stream];
        let id = self.builder.emit(source, Type::Int(dtype.bits() as u8), &[]);
        let bits = Int::new(Value { builder: self.builder, id }, Sign::Signed);
        exact::decode(if swapped { bits.unary(Primitive::SwapBytes) } else { bits }, dtype)
    }

    /// The bits of `value` in the format of `stream`.
    fn write(&self, value: Lane<'b>, stream: usize) -> ValueId {
        let StreamFormat { dtype, swapped } = self.formula.streams[stream];
        let bits = exact::encode(value, dtype);
        (if swapped { bits.unary(Primitive::SwapBytes) } else { bits }).value().id
    }

    /// The state whose parts come from `source`.
    fn state(&self, fold: &Fold, source: impl Fn(usize) -> Primitive) -> SmallVec<[Lane<'b>; 2]> {
        (0..fold.parts.len()).map(|part| self.read(source(part), fold.state + part)).collect()
    }

    /// Each lane has a state of its own, so the fold is one more element-wise update.
    fn fold_in_memory(&self, fold: &Fold) -> Vec<(usize, ValueId)> {
        let state = self.state(fold, |part| Primitive::Load(fold.state + part));
        let stepped = reduce::merge(fold.reducer, &state, &self.all(&fold.parts));
        (fold.state..).zip(stepped).map(|(stream, it)| (stream, self.write(it, stream))).collect()
    }

    /// All lanes of a row feed one state. Its accumulators are numbered from `first`.
    fn fold_in_registers(&self, fold: &Fold, first: usize) -> Vec<Accumulator> {
        let state = self.state(fold, |part| Primitive::Accumulated(first + part));
        let other = self.state(fold, |part| Primitive::OtherAccumulated(first + part));
        let stepped = reduce::merge_later(fold.reducer, &state, &self.all(&fold.parts));
        let merged = reduce::merge(fold.reducer, &state, &other);
        let accumulator = |(index, part): (usize, &Part)| {
            let stream = fold.state + index;
            let [stepped, merged] =
                [stepped[index], merged[index]].map(|it| self.write(it, stream));
            Accumulator { stream, identity: part.identity, stepped, merged }
        };
        fold.reducer.parts().iter().enumerate().map(accumulator).collect()
    }
}
