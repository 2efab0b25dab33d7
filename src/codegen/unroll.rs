//! Lays a lane program out on registers.
//!
//! Every value covers the same number of lanes, so a wide type takes several registers where a
//! narrow one takes part of one. That is also the unrolling: the registers of one value are
//! computed side by side, which interleaves independent chains.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::vector_loop::{Carry, Operation, Register, Step, VectorLoop};
use crate::lanes::{Access, Accumulator, Primitive, Program, Type, ValueId, Variance};

/// The registers of one value, lowest lanes first. A uniform value has one for all lanes.
type Parts = SmallVec<[Register; 4]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Section {
    Setup,
    RowStart,
    Body,
    RowEnd,
}

struct Unroller<'a> {
    program: &'a Program,
    register_bytes: usize,
    output: VectorLoop,
    known: FxHashMap<(Section, Step), Register>,
    values: Vec<Parts>,
    /// Where values that differ between lanes go, and how many lanes they cover.
    section: Section,
    lanes: usize,
}

/// The loop that runs `program` on `lanes` elements at a time.
pub(super) fn unroll(program: &Program, lanes: usize, register_bytes: usize) -> VectorLoop {
    let output = VectorLoop { lanes, streams: program.streams.clone(), ..VectorLoop::default() };
    let values = vec![Parts::new(); program.instructions.len()];
    let (known, section) = (FxHashMap::default(), Section::Body);
    let mut unroller = Unroller { program, register_bytes, output, known, values, section, lanes };
    let state = unroller.body();
    unroller.row_end(state);
    unroller.output
}

impl Unroller<'_> {
    /// Returns the accumulators as the last round leaves them.
    fn body(&mut self) -> Vec<Parts> {
        let program = self.program;
        let mut current = Vec::new();
        for accumulator in &program.accumulators {
            let ty = program[accumulator.stepped].ty;
            let carried = |this: &mut Self, _, lanes| {
                let step = Step { operation: Operation::Carried, ty, lanes, operands: smallvec![] };
                this.push(Section::Body, step)
            };
            current.push(self.each_part(ty, carried));
        }

        let stepped = program.accumulators.iter().map(|it| it.stepped);
        let stored = program.stores.iter().map(|&(_, value)| value);
        let uniform = program.values().filter(|&value| program[value].variance < Variance::Lane);
        let roots = stepped.chain(stored).chain(uniform).chain(program.rare.iter().copied());
        for value in program.dependencies(roots) {
            self.evaluate(value, &current, &[]);
            if program.rare.binary_search(&value).is_ok() {
                self.stop_if_any(value);
            }
        }

        // Everything is read before anything is written, which is what makes in place work.
        let stores: FxHashMap<usize, Parts> =
            program.stores.iter().map(|&(stream, value)| (stream, self.parts(value))).collect();
        let next: Vec<_> = program.accumulators.iter().map(|it| self.parts(it.stepped)).collect();
        let partner = |stream: usize| match program.streams[stream] {
            Access::Paired(partner) => Some(partner),
            _ => None,
        };
        let is_second = |stream: usize| matches!(program.streams[stream], Access::Second(_));
        for &(stream, value) in program.stores.iter().filter(|it| !is_second(it.0)) {
            let ty = program[value].ty;
            self.each_part(ty, |this, offset, lanes| {
                let sources = std::iter::once(stream).chain(partner(stream));
                let operands: Parts = sources.map(|it| stores[&it][offset / lanes]).collect();
                this.emit(Section::Body, Operation::Store { stream, offset }, ty, lanes, &operands)
            });
        }
        for ((accumulator, current), next) in program.accumulators.iter().zip(current).zip(&next) {
            let Step { ty, lanes, .. } = self.output[current[0]];
            let identity = Operation::Compute(Primitive::Constant(accumulator.identity));
            let initial = self.emit(Section::Setup, identity, ty, lanes, &[]);
            let carries = current.iter().zip(next);
            self.output.carries.extend(carries.map(|(&current, &next)| Carry {
                current,
                initial,
                next,
            }));
        }
        next
    }

    /// Merges the upper half of the lanes into the lower until one is left, and that one into
    /// memory. The order depends on the number of lanes alone, and not on the registers' size.
    fn row_end(&mut self, mut state: Vec<Parts>) {
        let program = self.program;
        let types: Vec<Type> =
            program.accumulators.iter().map(|it| program[it.merged].ty).collect();
        self.section = Section::RowEnd;
        while self.lanes > 1 && !state.is_empty() {
            self.lanes /= 2;
            let [lower, upper] = [0, self.lanes].map(|start| {
                let half = |(parts, &ty): (&Parts, &Type)| {
                    self.each_part(ty, |this, first, lanes| {
                        this.slide(parts, ty, start + first, lanes)
                    })
                };
                state.iter().zip(&types).map(half).collect::<Vec<Parts>>()
            });
            state = self.merge(|it| it.merged, &lower, &upper);
        }
        let streams = || program.accumulators.iter().map(|it| (it.stream, program[it.total].ty));
        let load = |(stream, ty)| {
            smallvec![self.emit(Section::RowEnd, Operation::Load { stream, offset: 0 }, ty, 1, &[])]
        };
        let earlier: Vec<Parts> = streams().map(load).collect();
        for ((stream, ty), total) in streams().zip(self.merge(|it| it.total, &state, &earlier)) {
            self.emit(Section::RowEnd, Operation::Store { stream, offset: 0 }, ty, 1, &total);
        }
    }

    fn merge(
        &mut self,
        result: fn(&Accumulator) -> ValueId,
        state: &[Parts],
        other: &[Parts],
    ) -> Vec<Parts> {
        let program = self.program;
        let merged = || program.accumulators.iter().map(result);
        for value in program.dependencies(merged()) {
            if program[value].variance == Variance::Lane {
                self.evaluate(value, state, other);
            }
        }
        merged().map(|value| self.parts(value)).collect()
    }

    fn evaluate(&mut self, value: ValueId, state: &[Parts], other: &[Parts]) {
        let instruction = &self.program[value];
        self.values[value.index()] = match instruction.primitive {
            Primitive::Accumulated(index) => state[index].clone(),
            Primitive::OtherAccumulated(index) => other[index].clone(),
            _ if self.lazy_load(value).is_some() => return,
            _ if instruction.variance < Variance::Lane => {
                smallvec![self.compute(value, 0, self.lanes_in(instruction.ty))]
            }
            _ => self
                .each_part(instruction.ty, |this, first, lanes| this.compute(value, first, lanes)),
        };
    }

    /// The register with `lanes` lanes of `value`, from `first` on.
    fn compute(&mut self, value: ValueId, first: usize, lanes: usize) -> Register {
        let instruction = &self.program[value];
        let (primitive, ty, operands) =
            (instruction.primitive, instruction.ty, &instruction.operands);
        let section = match instruction.variance {
            Variance::Fixed => Section::Setup,
            Variance::Row => Section::RowStart,
            Variance::Lane => self.section,
        };
        let operation = match primitive {
            Primitive::Load(stream) => Operation::Load { stream, offset: first },
            Primitive::Position(stream) => Operation::Position { stream, offset: first },
            Primitive::FirstPosition(stream) => {
                return self.emit(section, Operation::Position { stream, offset: 0 }, ty, 1, &[]);
            }
            Primitive::Column => {
                let ramp = self.emit(Section::Setup, Operation::Ramp(first), ty, lanes, &[]);
                let operands = [self.emit(section, Operation::ColumnsPassed, ty, lanes, &[]), ramp];
                return self.emit(
                    section,
                    Operation::Compute(Primitive::Add),
                    ty,
                    lanes,
                    &operands,
                );
            }
            _ => Operation::Compute(primitive),
        };
        let fitting = operands.first().map_or(lanes, |&it| self.lanes_in(self.program[it].ty));
        let takes_two = matches!(primitive, Primitive::Narrow | Primitive::Saturate(_));
        if fitting >= lanes && !takes_two {
            let operands: Parts = operands.iter().map(|&it| self.slice(it, first, lanes)).collect();
            return self.emit(section, operation, ty, lanes, &operands);
        }
        let halves =
            [first, first + lanes - fitting].map(|it| self.slice(operands[0], it, fitting));
        if takes_two {
            return self.emit(section, operation, ty, lanes, &halves);
        }
        let halves = halves.map(|half| self.emit(section, operation, ty, fitting, &[half]));
        self.emit(section, Operation::Join, ty, lanes, &halves)
    }

    fn stop_if_any(&mut self, mask: ValueId) {
        let ty = self.program[mask].ty;
        let (lanes, or) = (self.lanes_in(ty), Operation::Compute(Primitive::Or));
        let parts = self.values[mask.index()].clone().into_iter();
        let any = parts.reduce(|a, b| self.emit(Section::Body, or, ty, lanes, &[a, b]));
        self.emit(Section::Body, Operation::StopIfAny, ty, lanes, any.as_slice());
    }

    /// The stream that `value` is read straight from. Such a value is loaded where it is first
    /// used, and in the pieces that the use wants, so that the load can fold into it.
    fn lazy_load(&self, value: ValueId) -> Option<usize> {
        let instruction = &self.program[value];
        match (instruction.primitive, instruction.ty) {
            _ if instruction.variance < Variance::Lane => None,
            (Primitive::Load(stream), _) => Some(stream),
            (Primitive::Bitcast, Type::Float(_)) => self.lazy_load(instruction.operands[0]),
            _ => None,
        }
    }

    fn parts(&mut self, value: ValueId) -> Parts {
        self.each_part(self.program[value].ty, |this, first, lanes| this.slice(value, first, lanes))
    }

    /// A register whose low `lanes` lanes are those of `value` from `first` on.
    fn slice(&mut self, value: ValueId, first: usize, lanes: usize) -> Register {
        let instruction = &self.program[value];
        if let Some(stream) = self.lazy_load(value) {
            let load = Operation::Load { stream, offset: first };
            return self.emit(self.section, load, instruction.ty, lanes, &[]);
        }
        let parts = self.values[value.index()].clone();
        match instruction.variance {
            Variance::Lane => self.slide(&parts, instruction.ty, first, lanes),
            _ => parts[0],
        }
    }

    fn slide(&mut self, parts: &[Register], ty: Type, first: usize, lanes: usize) -> Register {
        let capacity = self.register_bytes / ty.bytes();
        match (parts[first / capacity], first % capacity) {
            (part, 0) => part,
            (part, lane) => self.emit(self.section, Operation::Slide(lane), ty, lanes, &[part]),
        }
    }

    /// How many lanes each register of a value of this type holds.
    fn lanes_in(&self, ty: Type) -> usize {
        self.lanes.min(self.register_bytes / ty.bytes())
    }

    /// Calls `part` with the first lane and the number of lanes of each register of a value.
    fn each_part(
        &mut self,
        ty: Type,
        mut part: impl FnMut(&mut Self, usize, usize) -> Register,
    ) -> Parts {
        let lanes = self.lanes_in(ty);
        (0..self.lanes).step_by(lanes).map(|first| part(self, first, lanes)).collect()
    }

    fn emit(
        &mut self,
        section: Section,
        operation: Operation,
        ty: Type,
        lanes: usize,
        operands: &[Register],
    ) -> Register {
        let key = (section, Step { operation, ty, lanes, operands: operands.into() });
        if let Some(&register) = self.known.get(&key) {
            return register;
        }
        let register = self.push(section, key.1.clone());
        self.known.insert(key, register);
        register
    }

    fn push(&mut self, section: Section, step: Step) -> Register {
        let register = Register(self.output.steps.len() as u32);
        self.output.steps.push(step);
        let steps = match section {
            Section::Setup => &mut self.output.setup,
            Section::RowStart => &mut self.output.row_start,
            Section::Body => &mut self.output.body,
            Section::RowEnd => &mut self.output.row_end,
        };
        steps.push(register);
        register
    }
}
