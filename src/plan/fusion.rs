//! Builds one kernel's formula: inlines nodes, and pushes views down into its streams.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::passes::Arrays;
use super::region::{IndexMap, through_node};
use super::storage::{Stored, check_growth};
use super::unrolled::Unrolled;
use super::{Fold, Formula, Part, Place, Reducer, Request, Stream, StreamFormat, TermId, TermKind};
use crate::array::{Layout, Strides};
use crate::dtype::DType;
use crate::error::Result;
use crate::ir::{AxisMap, AxisSet, Node, NodeId, NodeKind, Op, Overflow, Reduction};

/// The terms of a value, which are two if it is complex, or those of a state.
pub(super) type Parts = SmallVec<[TermId; 2]>;

pub(super) struct Fusion {
    pub formula: Formula,
    pub streams: Vec<Stream>,
    pass: usize,
    rank: usize,
    values: FxHashMap<(NodeId, IndexMap), TermId>,
}

impl Fusion {
    /// An empty kernel of `pass`, whose loops have `rank` axes.
    pub fn new(pass: usize, rank: usize) -> Fusion {
        Fusion { formula: Formula::default(), streams: vec![], pass, rank, values: <_>::default() }
    }

    /// The element of `node` that `map` picks.
    pub fn parts(
        &mut self,
        arrays: &mut Arrays<'_>,
        node: NodeId,
        map: &[AxisMap],
    ) -> Result<Parts> {
        let parts = arrays.request.graph.parts(node);
        parts.into_iter().map(|part| self.value(arrays, part, map.into())).collect()
    }

    /// As `parts`, for a real node.
    fn value(&mut self, arrays: &mut Arrays<'_>, node: NodeId, map: IndexMap) -> Result<TermId> {
        let Request { graph, shapes, limits, .. } = arrays.request;
        let root = (node, map);
        let mut pending = vec![root.clone()];
        while let Some(key @ (node, map)) = pending.last() {
            if self.values.contains_key(key) {
                pending.pop();
                continue;
            }
            let (node, stored) = (*node, arrays.storage.stored[node.index()].as_ref());
            let stored = stored.filter(|stored| stored.pass < self.pass);
            let operands: SmallVec<[_; 3]> = match arrays.storage.unrolled[node.index()] {
                _ if stored.is_some() || arrays.storage.folds(graph, node) => SmallVec::new(),
                Some(short) => short.maps(shapes, map).map(|map| (short.operand, map)).collect(),
                None => (graph[node].kind.operands().iter())
                    .map(|&it| (it, through_node(graph, shapes, node, it, map)))
                    .collect(),
            };
            let terms = operands.into_iter().map(|key| self.values.get(&key).copied().ok_or(key));
            match terms.collect() {
                Err(missing) => pending.push(missing),
                Ok(terms) => {
                    let term = match stored {
                        Some(stored) => self.reload(arrays, node, stored, map),
                        None => self.compute(arrays, node, terms, map),
                    };
                    self.values.insert(key.clone(), term);
                    check_growth(self.values.len(), limits.nodes)?;
                }
            }
        }
        Ok(self.values[&root])
    }

    fn compute(
        &mut self,
        arrays: &mut Arrays<'_>,
        node: NodeId,
        operands: SmallVec<[TermId; 3]>,
        map: &[AxisMap],
    ) -> TermId {
        let Request { graph, shapes, inputs, .. } = arrays.request;
        let dtype = graph[node].dtype;
        let layout = |input: usize| inputs[input].as_ref().expect("the graph was typed for arrays");
        match graph[node].kind {
            NodeKind::Input(input) => self.load(Place::Input(input), layout(input), map, 0),
            NodeKind::Part(input, component) => {
                self.load(Place::Input(input), layout(input), map, component as usize)
            }
            NodeKind::Complex(_) => unreachable!("a complex value is computed by parts"),
            NodeKind::Constant(bits) => self.formula.push(TermKind::Constant(bits), dtype),
            NodeKind::Scalars { first, ref shape } => {
                self.load_slots(Place::Scalars, first, dtype, shape, map)
            }
            NodeKind::Count(..) => {
                arrays.plan.counts.push(shapes.count(node).to_bits());
                self.load_slots(Place::Counts, arrays.plan.counts.len() - 1, dtype, &[], map)
            }
            NodeKind::Apply(op, _) => self.formula.push(TermKind::Apply(op, operands), dtype),
            NodeKind::Cast(_, overflow) => {
                self.formula.push(TermKind::Cast(operands[0], overflow), dtype)
            }
            NodeKind::View(..) => operands[0],
            NodeKind::Reduce(..)
                if let Some(Unrolled { op, .. }) = arrays.storage.unrolled[node.index()] =>
            {
                let Part { dtype: inner, identity } = arrays.request.reducer(node).parts()[0];
                // A sum of negative zeros is zero.
                let start =
                    (op == Op::Add).then(|| self.formula.push(TermKind::Constant(identity), inner));
                let mut terms: SmallVec<[_; 8]> = start.into_iter().collect();
                terms.extend(operands.iter().map(|&it| self.convert(it, inner)));
                let total = terms.into_iter().reduce(|a, b| self.apply(op, &[a, b], inner));
                self.convert(total.expect("it has an element"), dtype)
            }
            // Of the others, only one over no elements is not stored.
            NodeKind::Reduce(..) => {
                let reducer = arrays.request.reducer(node);
                let parts = reducer.parts().into_iter();
                let state =
                    parts.map(|it| self.formula.push(TermKind::Constant(it.identity), it.dtype));
                let state: Parts = state.collect();
                self.finish(&graph[node], reducer, &state)
            }
        }
    }

    /// Loads a node that an earlier pass stored.
    fn reload(
        &mut self,
        arrays: &Arrays<'_>,
        node: NodeId,
        stored: &Stored,
        map: &[AxisMap],
    ) -> TermId {
        let (home, map) = (arrays.homes[node.index()], stored.region.relative(map));
        let mut load =
            |index| self.load(Place::Scratch(index), &arrays.plan.scratch[index], &map, 0);
        let graph = arrays.request.graph;
        if !arrays.storage.folds(graph, node) {
            return load(home);
        }
        let reducer = arrays.request.reducer(node);
        let state: Parts = (home..home + reducer.parts().len()).map(load).collect();
        self.finish(&graph[node], reducer, &state)
    }

    /// The state that one element of a reduction's operand, picked by `map`, stands for.
    pub fn reduction(
        &mut self,
        arrays: &mut Arrays<'_>,
        node: NodeId,
        map: &[AxisMap],
    ) -> Result<(Reducer, Parts)> {
        let Request { graph, shapes, .. } = arrays.request;
        let (reducer, operand) = (arrays.request.reducer(node), graph[node].kind.operands()[0]);
        let mut parts = self.parts(arrays, operand, map)?;
        if reducer != Reducer::First {
            parts.iter_mut().for_each(|part| *part = self.convert(*part, reducer.parts()[0].dtype));
        }
        let position =
            |this: &mut Self| this.position(shapes.of(operand), shapes.reduced(node), map);
        match reducer {
            Reducer::Simple(..) | Reducer::PairwiseSum => {}
            Reducer::ScaledProduct | Reducer::ComplexProduct => {
                parts.push(self.formula.push(TermKind::Constant(0), DType::Int64));
            }
            Reducer::First => {
                if let NodeKind::Reduce(Reduction::ArgMin, ..) = graph[node].kind {
                    parts[0] = self.apply(Op::Not, &parts, DType::Bool);
                }
                let position = position(self);
                parts[0] = self.position_if(parts[0], position);
            }
            Reducer::Extreme { .. } => parts.push(position(self)),
        }
        Ok((reducer, parts))
    }

    /// The result that a reduction's final `state` stands for.
    fn finish(&mut self, node: &Node, reducer: Reducer, state: &[TermId]) -> TermId {
        let dtype = node.dtype;
        match reducer {
            Reducer::Simple(..) | Reducer::PairwiseSum => self.convert(state[0], dtype),
            Reducer::ScaledProduct => self.apply(Op::Ldexp, state, dtype),
            Reducer::ComplexProduct => {
                let NodeKind::Reduce(Reduction::PartOfProduct(component), ..) = node.kind else {
                    unreachable!("a complex product is read by parts")
                };
                self.apply(Op::Ldexp, &[state[component as usize], state[2]], dtype)
            }
            // No position is taken if every element ties with the identity, and then the first wins.
            Reducer::First | Reducer::Extreme { .. } => {
                let position = state[state.len() - 1];
                let constants = [i64::MAX as u64, 0].map(TermKind::Constant);
                let [none, first] = constants.map(|it| self.formula.push(it, dtype));
                let is_none = self.apply(Op::Equal, &[position, none], DType::Bool);
                self.apply(Op::Where, &[is_none, first, position], dtype)
            }
        }
    }

    /// The search for the first fault among the elements of `node` that `map` picks.
    pub fn first_fault(
        &mut self,
        arrays: &mut Arrays<'_>,
        node: NodeId,
        map: &[AxisMap],
    ) -> Result<(Reducer, Parts)> {
        let Request { graph, shapes, .. } = arrays.request;
        let operand = *graph[node].kind.operands().last().expect("a fault has a cause");
        let culprit =
            self.value(arrays, operand, through_node(graph, shapes, node, operand, map))?;
        let payload = graph[operand].dtype;
        let faulty = if let NodeKind::Cast(..) = graph[node].kind {
            self.formula.push(TermKind::Overflows(culprit, graph[node].dtype), DType::Bool)
        } else {
            let zero = self.formula.push(TermKind::Constant(0), payload);
            self.apply(Op::Less, &[culprit, zero], DType::Bool)
        };
        let position = self.position(shapes.of(node), AxisSet(u64::MAX), map);
        let key = self.position_if(faulty, position);
        Ok((Reducer::Extreme { least: true, key: DType::Int64, payload }, smallvec![key, culprit]))
    }

    /// `position` where `condition` holds, and elsewhere `i64::MAX`.
    fn position_if(&mut self, condition: TermId, position: TermId) -> TermId {
        let none = self.formula.push(TermKind::Constant(i64::MAX as u64), DType::Int64);
        self.apply(Op::Where, &[condition, position, none], DType::Int64)
    }

    fn apply(&mut self, op: Op, operands: &[TermId], dtype: DType) -> TermId {
        self.formula.push(TermKind::Apply(op, operands.into()), dtype)
    }

    fn convert(&mut self, term: TermId, dtype: DType) -> TermId {
        if self.formula[term].dtype == dtype {
            return term;
        }
        self.formula.push(TermKind::Cast(term, Overflow::Wrap), dtype)
    }

    /// Counts in C order over these `axes` of `shape`.
    fn position(&mut self, shape: &[usize], axes: AxisSet, map: &[AxisMap]) -> TermId {
        let layout = Layout::strided(DType::Int64, shape, &c_order(shape, axes, 1));
        let stream = self.stream(Place::Counter, &layout, map);
        self.formula.push(TermKind::Position(stream), DType::Int64)
    }

    /// Loads from an array whose elements each have a `u64` to themselves, from `first` on.
    fn load_slots(
        &mut self,
        place: Place,
        first: usize,
        dtype: DType,
        shape: &[usize],
        map: &[AxisMap],
    ) -> TermId {
        let slot = size_of::<u64>() as isize;
        let layout = Layout::strided(dtype, shape, &c_order(shape, AxisSet(u64::MAX), slot));
        let stream = self.stream(place, &layout, map);
        self.streams[stream].offset += first as isize * slot;
        self.formula.push(TermKind::Load(stream), dtype)
    }

    fn load(&mut self, place: Place, layout: &Layout, map: &[AxisMap], part: usize) -> TermId {
        let stream = self.part_stream(place, layout, map, part);
        self.formula.push(TermKind::Load(stream), layout.dtype().real())
    }

    pub fn load_parts(&mut self, place: Place, layout: &Layout, map: &[AxisMap]) -> Parts {
        let count = 1 + usize::from(layout.dtype().is_complex());
        (0..count).map(|part| self.load(place, layout, map, part)).collect()
    }

    pub fn store(&mut self, place: Place, layout: &Layout, map: &[AxisMap], parts: &[TermId]) {
        for (part, &term) in parts.iter().enumerate() {
            let stream = self.part_stream(place, layout, map, part);
            self.formula.stores.push((stream, term));
        }
    }

    /// Merges `parts` into the scratch arrays from `first` on, which have these `layouts`.
    pub fn fold(
        &mut self,
        reducer: Reducer,
        parts: Parts,
        first: usize,
        layouts: &[Layout],
        map: &[AxisMap],
    ) {
        self.formula.folds.push(Fold { reducer, parts, state: self.streams.len() });
        for (scratch, layout) in (first..).zip(layouts) {
            self.stream(Place::Scratch(scratch), layout, map);
        }
    }

    /// A complex array is two streams of real numbers, the second one number after the first.
    fn part_stream(
        &mut self,
        place: Place,
        layout: &Layout,
        map: &[AxisMap],
        part: usize,
    ) -> usize {
        let stream = self.stream(place, layout, map);
        self.streams[stream].offset += (part * layout.dtype().real().size()) as isize;
        stream
    }

    fn stream(&mut self, place: Place, layout: &Layout, map: &[AxisMap]) -> usize {
        let mut stream = Stream { place, offset: 0, strides: smallvec![0; self.rank] };
        for (&AxisMap { start, step, axis }, &stride) in map.iter().zip(layout.strides()) {
            stream.offset += start as isize * stride;
            if step != 0 {
                stream.strides[axis] += step * stride;
            }
        }
        self.streams.push(stream);
        self.formula
            .streams
            .push(StreamFormat { dtype: layout.dtype().real(), swapped: layout.is_swapped() });
        self.streams.len() - 1
    }
}

/// The strides of C order over these `axes` of `shape`, and zero for the others.
fn c_order(shape: &[usize], axes: AxisSet, unit: isize) -> Strides {
    let (mut strides, mut stride): (Strides, _) = (smallvec![0; shape.len()], unit);
    for axis in (0..shape.len()).rev().filter(|&axis| axes.contains(axis)) {
        strides[axis] = stride;
        stride *= shape[axis] as isize;
    }
    strides
}
