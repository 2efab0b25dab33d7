//! Fits a lane program to one code generator, and to common or rare lanes.

use super::builder::Builder;
use super::program::{Accumulator, Primitive, Program, Type, ValueId};

/// Whether a code generator has a primitive, given its first operand's type and its result's.
pub(crate) type Target = fn(Primitive, Type, Type) -> bool;

/// Which lanes a program gets right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Path {
    /// All but those in [`Program::rare`].
    Common,
    /// All of them.
    Rare,
}

impl Program {
    /// The same program with a stand-in for each primitive that `target` lacks, and with no
    /// instruction that `path` does not need.
    pub fn specialize(&self, target: Target, path: Path) -> Program {
        let builder = Builder::new(self.streams.clone(), Some((target, path)));
        let mut renamed = vec![ValueId(u32::MAX); self.instructions.len()];
        for value in self.needed(path) {
            let instruction = &self[value];
            let mut operands = instruction.operands.clone();
            operands.iter_mut().for_each(|operand| *operand = renamed[operand.index()]);
            renamed[value.index()] = match (instruction.primitive, path) {
                (Primitive::SelectRarely, Path::Common) => {
                    builder.stop_if(operands[0], operands[2])
                }
                (primitive, _) => builder.emit(primitive, instruction.ty, &operands),
            };
        }
        let rare = builder.take_rare();
        Program { rare, ..self.with_effects(builder.finish(), &renamed) }.without_dead_code()
    }

    pub fn values(&self) -> impl Iterator<Item = ValueId> + use<> {
        (0..self.instructions.len() as u32).map(ValueId)
    }

    /// The `roots` and all that they depend on, in order.
    pub fn dependencies(&self, roots: impl Iterator<Item = ValueId>) -> Vec<ValueId> {
        self.dependencies_on(Path::Rare, roots)
    }

    /// The instructions that the program's effects depend on, in order.
    fn needed(&self, path: Path) -> Vec<ValueId> {
        let stored = self.stores.iter().map(|&(_, value)| value);
        let accumulated = self.accumulators.iter().flat_map(|it| [it.stepped, it.merged]);
        self.dependencies_on(path, stored.chain(accumulated).chain(self.rare.iter().copied()))
    }

    fn dependencies_on(&self, path: Path, roots: impl Iterator<Item = ValueId>) -> Vec<ValueId> {
        let mut needed = vec![false; self.instructions.len()];
        roots.for_each(|root| needed[root.index()] = true);
        for (index, instruction) in self.instructions.iter().enumerate().rev() {
            let skips = path == Path::Common && instruction.primitive == Primitive::SelectRarely;
            for (place, operand) in instruction.operands.iter().enumerate() {
                needed[operand.index()] |= needed[index] && !(skips && place == 1);
            }
        }
        self.values().filter(|value| needed[value.index()]).collect()
    }

    pub(super) fn without_dead_code(&self) -> Program {
        let mut renamed = vec![ValueId(u32::MAX); self.instructions.len()];
        let mut live = Program { streams: self.streams.clone(), ..Program::default() };
        for value in self.needed(Path::Rare) {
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
