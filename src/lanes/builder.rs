//! Builds a lane program, simplifying and deduplicating as it goes.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::bounds::{self, Bounds};
use super::program::{Access, Instruction, Primitive, Program, Type, ValueId, Variance};
use super::specialize::Target;
use super::{simplify, stand_in};

pub(super) struct Builder {
    program: RefCell<Program>,
    known: RefCell<FxHashMap<Instruction, ValueId>>,
    bounds: RefCell<Vec<Bounds>>,
    /// What the program is being specialized for. Without it, every primitive is kept.
    target: Option<Target>,
}

impl Builder {
    pub fn new(streams: Vec<Access>, target: Option<Target>) -> Builder {
        let program = RefCell::new(Program { streams, ..Program::default() });
        Builder { program, known: RefCell::default(), bounds: RefCell::default(), target }
    }

    pub fn finish(self) -> Program {
        self.program.into_inner()
    }

    /// The value of `primitive` on `operands`, computed by whatever is simplest and available.
    pub fn emit(&self, primitive: Primitive, ty: Type, operands: &[ValueId]) -> ValueId {
        if let Some(simpler) = simplify::rewrite(self, primitive, ty, operands) {
            return simpler;
        }
        let from = operands.first().map_or(ty, |&operand| self.type_of(operand));
        if !self.supports(primitive, from, ty)
            && let Some(stand_in) = stand_in::expand(self, primitive, ty, operands)
        {
            return stand_in;
        }
        let variance = self.variance(primitive, operands);
        let instruction = Instruction { primitive, ty, operands: operands.into(), variance };
        *self.known.borrow_mut().entry(instruction).or_insert_with_key(|instruction| {
            let bounds = bounds::infer(self, primitive, ty, operands);
            self.bounds.borrow_mut().push(bounds);
            let instructions = &mut self.program.borrow_mut().instructions;
            instructions.push(instruction.clone());
            ValueId(instructions.len() as u32 - 1)
        })
    }

    /// Whether the target has `primitive` itself, from operands of one type to a result of another.
    pub fn supports(&self, primitive: Primitive, from: Type, to: Type) -> bool {
        self.target.is_none_or(|target| target(primitive, from, to))
    }

    fn variance(&self, primitive: Primitive, operands: &[ValueId]) -> Variance {
        let program = self.program.borrow();
        match primitive {
            Primitive::Load(stream) => program.streams[stream].variance(),
            Primitive::FirstPosition(_) => Variance::Row,
            Primitive::Position(_)
            | Primitive::Column
            | Primitive::Accumulated(_)
            | Primitive::OtherAccumulated(_) => Variance::Lane,
            _ => {
                let variances = operands.iter().map(|&operand| program[operand].variance);
                variances.max().unwrap_or(Variance::Fixed)
            }
        }
    }

    pub fn constant(&self, ty: Type, bits: u64) -> ValueId {
        self.emit(Primitive::Constant(bits & ty.ones()), ty, &[])
    }

    pub fn instruction(&self, value: ValueId) -> Instruction {
        self.program.borrow()[value].clone()
    }

    pub fn type_of(&self, value: ValueId) -> Type {
        self.program.borrow()[value].ty
    }

    pub fn bounds(&self, value: ValueId) -> Bounds {
        self.bounds.borrow()[value.index()]
    }

    pub fn constant_bits(&self, value: ValueId) -> Option<u64> {
        match self.program.borrow()[value].primitive {
            Primitive::Constant(bits) => Some(bits),
            _ => None,
        }
    }
}
