//! Where a reduction keeps its state: in memory across rows, and in registers along one.

use super::lower::Lowering;
use super::reduce::{self, State};
use super::{Access, Accumulator, Handle, Lane, Primitive, ValueId, exact};
use crate::dtype::{DType, Kind};
use crate::ir::{Op, Overflow};
use crate::plan::{Fold, Part, Reducer, TermKind};

/// A fold along one row. That has no more than [`LONGEST_ROW`](super::LONGEST_ROW) columns, so
/// small numbers and positions need fewer bits than in memory, and more lanes fit in a register.
struct RowFold<'b> {
    reducer: Reducer,
    element: State<'b>,
    /// Where the last part of the state is a column: the position of the first.
    origin: Option<Lane<'b>>,
}

impl<'b> Lowering<'b> {
    /// Each lane has a state of its own, so the fold is one more element-wise update.
    pub fn fold_in_memory(&self, fold: &Fold) -> Vec<(usize, ValueId)> {
        let streams = fold.state..fold.state + fold.parts.len();
        let state: State = streams.clone().map(|stream| self.load(stream)).collect();
        let stepped = reduce::step(fold.reducer, &state, &self.all(&fold.parts));
        streams.zip(stepped).map(|(stream, it)| (stream, self.write(it, stream))).collect()
    }

    /// All lanes of a row feed one state. Its accumulators are numbered from `first`.
    pub fn fold_in_registers(&self, fold: &Fold, first: usize) -> Vec<Accumulator> {
        let RowFold { reducer, element, origin } = self.row_fold(fold);
        let (narrow, full) = (reducer.parts(), fold.reducer.parts());
        let read = |source: fn(usize) -> Primitive, parts: &[Part]| -> State<'b> {
            (first..).zip(parts).map(|(index, it)| self.leaf(source(index), it.dtype)).collect()
        };
        let state = read(Primitive::Accumulated, &narrow);
        let other = read(Primitive::OtherAccumulated, &narrow);
        let [stepped, merged] = reduce::along_row(reducer, &state, &element, &other);

        let widen = |it: usize| exact::cast(state[it], narrow[it].dtype, full[it].dtype, WRAP);
        let mut row: State = (0..state.len()).map(widen).collect();
        if let Some(origin) = origin {
            let last = row.len() - 1;
            let is_none = state[last].int().eq(narrow[last].identity as i64);
            row[last] = Lane::Int(is_none.select(i64::MAX, origin.int() + row[last].int()));
        }
        let total = reduce::merge(fold.reducer, &read(Primitive::OtherAccumulated, &full), &row);

        let accumulator = |part: usize| {
            let bits = |value| exact::encode(value, narrow[part].dtype).value().id;
            Accumulator {
                stream: fold.state + part,
                identity: narrow[part].identity,
                stepped: bits(stepped[part]),
                merged: bits(merged[part]),
                total: self.write(total[part], fold.state + part),
            }
        };
        (0..state.len()).map(accumulator).collect()
    }

    fn row_fold(&self, fold: &Fold) -> RowFold<'b> {
        let mut row =
            RowFold { reducer: fold.reducer, element: self.all(&fold.parts), origin: None };
        let last = *fold.parts.last().expect("a state has a part");
        match (fold.reducer, &self.formula[last].kind) {
            (Reducer::Simple(Op::Add, _), &TermKind::Cast(term, WRAP)) => {
                let (small, from) = (self.values[term.index()], self.formula[term].dtype);
                let dtype = match (from.kind(), from.bits()) {
                    (Kind::Bool, _) => integer_beside(small),
                    (Kind::Signed, ..=16) => DType::Int32,
                    (Kind::Unsigned, ..=16) => DType::UInt32,
                    _ => return row,
                };
                row.reducer = Reducer::Simple(Op::Add, dtype);
                row.element[0] = exact::cast(small, from, dtype, WRAP);
            }
            (Reducer::Extreme { least, key, .. }, &TermKind::Position(stream))
                if self.streams[stream] == Access::Dense =>
            {
                let payload = integer_beside(row.element[0]);
                row.reducer = Reducer::Extreme { least, key, payload };
                row.element[1] = self.leaf(Primitive::Column, payload);
                row.origin = Some(self.leaf(Primitive::FirstPosition(stream), DType::Int64));
            }
            (Reducer::First, TermKind::Apply(Op::Where, operands))
                if let TermKind::Position(stream) = self.formula[operands[1]].kind
                    && self.streams[stream] == Access::Dense =>
            {
                let is_found = self.values[operands[0].index()];
                let dtype = integer_beside(is_found);
                row.reducer = Reducer::Simple(Op::Minimum, dtype);
                let none = exact::constant(self.builder, row.reducer.parts()[0].identity, dtype);
                row.element[0] = is_found.mask().select(self.leaf(Primitive::Column, dtype), none);
                row.origin = Some(self.leaf(Primitive::FirstPosition(stream), DType::Int64));
            }
            _ => {}
        }
        row
    }
}

const WRAP: Overflow = Overflow::Wrap;

/// An integer that can count a row's columns, and shares the masks of `lanes` if it can.
fn integer_beside(lanes: Lane<'_>) -> DType {
    match lanes.width() {
        ..=16 => DType::UInt16,
        32 => DType::Int32,
        _ => DType::Int64,
    }
}
