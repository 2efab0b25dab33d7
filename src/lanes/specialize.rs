//! Fits a lane program to one code generator, and to one kind of lanes.

use smallvec::SmallVec;

use super::builder::Builder;
use super::program::{Accumulator, Instruction, Primitive, Program, Type, ValueId};

/// Whether a code generator has a primitive, given its first operand's type and its result's.
pub(crate) type Target = fn(Primitive, Type, Type) -> bool;

/// Which lanes a program gets right. Each gives up on those in its [`Program::rare`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Path {
    /// The ordinary ones.
    Common,
    /// Also those that take a few more operations, such as a zero or a NaN in a logarithm.
    Careful,
    /// All of them, even those that take a call for each lane.
    Rare,
}

impl Path {
    /// The operand that stands for `primitive` on this path, and whether its mask is tested.
    fn shortcut(self, primitive: Primitive) -> Option<(usize, bool)> {
        match (primitive, self) {
            (Primitive::FallBack, Path::Common) => Some((2, true)),
            (Primitive::FallBack, _) => Some((1, false)),
            (Primitive::SelectRarely, Path::Common | Path::Careful) => Some((2, true)),
            _ => None,
        }
    }
}

impl Program {
    /// The same program with a stand-in for each primitive that `target` lacks, and with no
    /// instruction that `path` does not need.
    pub fn specialize(&self, target: Target, path: Path) -> Program {
        let builder = Builder::new(self.streams.clone(), Some(target));
        let mut renamed = vec![ValueId(u32::MAX); self.instructions.len()];
        let mut rare = Vec::new();
        for value in self.needed(Some(path)) {
            let Instruction { primitive, ty, ref operands, .. } = self[value];
            let operands: SmallVec<[_; 3]> =
                operands.iter().map(|it| renamed[it.index()]).collect();
            renamed[value.index()] = match (path.shortcut(primitive), primitive) {
                (Some((place, is_tested)), _) => {
                    rare.extend(is_tested.then_some(operands[0]));
                    operands[place]
                }
                (None, Primitive::SelectRarely) => builder.emit(Primitive::Select, ty, &operands),
                (None, _) => builder.emit(primitive, ty, &operands),
            };
        }
        rare.retain(|&mask| builder.constant_bits(mask) != Some(0));
        rare.sort_unstable();
        rare.dedup();
        let mut program = Program { rare, ..self.with_effects(builder.finish(), &renamed) };
        // A state in memory that this path leaves as it was.
        let instructions = &program.instructions;
        program
            .stores
            .retain(|&(to, it)| instructions[it.index()].primitive != Primitive::Load(to));
        program.without_dead_code()
    }

    /// Whether the program for [`Path::Careful`] differs from the common one.
    pub fn falls_back(&self) -> bool {
        self.instructions.iter().any(|it| it.primitive == Primitive::FallBack)
    }

    pub fn values(&self) -> impl Iterator<Item = ValueId> + use<> {
        (0..self.instructions.len() as u32).map(ValueId)
    }

    /// The `roots` and all that they depend on, in order.
    pub fn dependencies(&self, roots: impl Iterator<Item = ValueId>) -> Vec<ValueId> {
        self.dependencies_on(None, roots)
    }

    /// The instructions that the program's effects depend on, in order.
    fn needed(&self, path: Option<Path>) -> Vec<ValueId> {
        let stored = self.stores.iter().map(|&(_, value)| value);
        let accumulated = self.accumulators.iter().flat_map(|it| [it.stepped, it.merged, it.total]);
        self.dependencies_on(path, stored.chain(accumulated).chain(self.rare.iter().copied()))
    }

    fn dependencies_on(
        &self,
        path: Option<Path>,
        roots: impl Iterator<Item = ValueId>,
    ) -> Vec<ValueId> {
        let mut needed = vec![false; self.instructions.len()];
        roots.for_each(|root| needed[root.index()] = true);
        for (index, instruction) in self.instructions.iter().enumerate().rev() {
            let shortcut = path.and_then(|path| path.shortcut(instruction.primitive));
            for (place, operand) in instruction.operands.iter().enumerate() {
                let is_read = shortcut
                    .is_none_or(|(kept, is_tested)| place == kept || place == 0 && is_tested);
                needed[operand.index()] |= needed[index] && is_read;
            }
        }
        self.values().filter(|value| needed[value.index()]).collect()
    }

    pub(super) fn without_dead_code(&self) -> Program {
        let mut renamed = vec![ValueId(u32::MAX); self.instructions.len()];
        let mut live = Program { streams: self.streams.clone(), ..Program::default() };
        for value in self.needed(None) {
            let mut instruction = self[value].clone();
            instruction.operands.iter_mut().for_each(|operand| *operand = renamed[operand.index()]);
            renamed[value.index()] = ValueId(live.instructions.len() as u32);
            live.instructions.push(instruction);
        }
        self.with_effects(live, &renamed)
    }

    /// Gives `copy`, whose values are ours `renamed`, our stores, accumulators and rare tests.
    fn with_effects(&self, copy: Program, renamed: &[ValueId]) -> Program {
        let rename = |value: ValueId| renamed[value.index()];
        let accumulator = |old: &Accumulator| Accumulator {
            stepped: rename(old.stepped),
            merged: rename(old.merged),
            total: rename(old.total),
            ..*old
        };
        Program {
            stores: self.stores.iter().map(|&(stream, value)| (stream, rename(value))).collect(),
            accumulators: self.accumulators.iter().map(accumulator).collect(),
            rare: self.rare.iter().copied().map(rename).collect(),
            ..copy
        }
    }
}
