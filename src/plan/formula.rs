//! What a kernel does with each element. It holds no sizes, so it is what machine code is
//! cached by.

use smallvec::SmallVec;

use super::Reducer;
use crate::dtype::DType;
use crate::ir::{Op, Overflow};

/// The position of a term in [`Formula::terms`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TermId(pub u32);

impl TermId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Formula {
    pub streams: Vec<StreamFormat>,
    /// Each comes after its operands.
    pub terms: Vec<Term>,
    /// A stream, and the term that is written to it.
    pub stores: Vec<(usize, TermId)>,
    pub folds: Vec<Fold>,
}

/// How a stream's elements are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StreamFormat {
    pub dtype: DType,
    pub swapped: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Term {
    pub kind: TermKind,
    pub dtype: DType,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TermKind {
    Load(usize),
    /// The value of a [`Place::Counter`](super::Place) stream.
    Position(usize),
    Constant(u64),
    Apply(Op, SmallVec<[TermId; 3]>),
    Cast(TermId, Overflow),
    /// Whether the operand does not fit this integer type.
    Overflows(TermId, DType),
}

/// Merges the parts of each element into a reduction's state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fold {
    pub reducer: Reducer,
    pub parts: SmallVec<[TermId; 2]>,
    /// The stream of the state's first part. Those of the others follow it.
    pub state: usize,
}

/// A state that no later element can change.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Verdict {
    Byte(u8),
    AnyPosition,
}

impl Formula {
    pub fn push(&mut self, kind: TermKind, dtype: DType) -> TermId {
        self.terms.push(Term { kind, dtype });
        TermId(self.terms.len() as u32 - 1)
    }

    /// Each stream that holds a part of a reduction's state, and the bits that it starts from.
    pub fn states(&self) -> impl Iterator<Item = (usize, u64)> {
        let identities = |fold: &Fold| fold.reducer.parts().into_iter().map(|part| part.identity);
        self.folds.iter().flat_map(move |fold| (fold.state..).zip(identities(fold)))
    }

    /// Whether it looks for the position of an element.
    pub fn searches(&self) -> bool {
        self.folds
            .iter()
            .any(|fold| matches!(fold.reducer, Reducer::First | Reducer::Extreme { .. }))
    }

    /// What settles the matter, if all that the formula does is look for one truth value.
    pub fn verdict(&self) -> Option<Verdict> {
        let ([Fold { reducer, parts, .. }], []) = (&self.folds[..], &self.stores[..]) else {
            return None;
        };
        let of_truths =
            matches!(self[parts[0]].kind, TermKind::Cast(it, _) if self[it].dtype == DType::Bool);
        match reducer {
            Reducer::First => Some(Verdict::AnyPosition),
            Reducer::Simple(Op::Minimum, DType::UInt8) if of_truths => Some(Verdict::Byte(0)),
            Reducer::Simple(Op::Maximum, DType::UInt8) if of_truths => Some(Verdict::Byte(1)),
            _ => None,
        }
    }

    /// The formula that merges one set of this one's states into another. Its streams are the
    /// [`states`](Formula::states) that are merged into, and then those that are read.
    pub fn merger(&self) -> Formula {
        let formats: Vec<_> = self.states().map(|(stream, _)| self.streams[stream]).collect();
        let mut merger = Formula { streams: formats.repeat(2), ..Formula::default() };
        let mut state = 0;
        for &Fold { reducer, ref parts, .. } in &self.folds {
            let load = |part: usize| {
                merger.push(TermKind::Load(formats.len() + part), formats[part].dtype)
            };
            let loads = (state..state + parts.len()).map(load).collect();
            merger.folds.push(Fold { reducer, parts: loads, state });
            state += parts.len();
        }
        merger
    }
}

impl std::ops::Index<TermId> for Formula {
    type Output = Term;

    fn index(&self, term: TermId) -> &Term {
        &self.terms[term.index()]
    }
}
