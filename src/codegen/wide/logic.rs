//! On AVX-512, any two bitwise operations in one instruction, which takes their truth table.

use iced_x86::Code;
use smallvec::SmallVec;

use super::machine::{Class, Freedom, Operand, Value};
use super::select::{Selector, register_size};
use super::table::Opcode;
use crate::choice::Isa;
use crate::codegen::vector_loop::{Operation, Register, Step};
use crate::lanes::{Primitive, Type};

/// The truth tables of the three sources themselves.
const SOURCES: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// The truth table of a bitwise `operation`, from those of its operands.
fn combine(operation: Operation, a: u8, b: u8) -> Option<u8> {
    match operation {
        Operation::Compute(Primitive::And) => Some(a & b),
        Operation::Compute(Primitive::Or) => Some(a | b),
        Operation::Compute(Primitive::Xor) => Some(a ^ b),
        Operation::Compute(Primitive::AndNot) => Some(a & !b),
        _ => None,
    }
}

/// The same function as `table`, once the source at each place is the one that `order` names.
pub(super) fn reordered(table: u8, order: [usize; 3]) -> u8 {
    let entry = |index: u8| {
        let bit = |place: usize| (index >> (2 - place) & 1) << (2 - order[place]);
        (table >> (bit(0) | bit(1) | bit(2)) & 1) << index
    };
    (0..8).map(entry).sum()
}

impl Selector<'_> {
    /// `step` and the one that gives an operand, if both are bitwise and nothing else reads that.
    pub fn ternary(&mut self, step: &Step) -> Option<Value> {
        if self.machine.isa != Isa::Avx512 || self.class(step.ty) != Class::Vector {
            return None;
        }
        combine(step.operation, 0, 0)?;
        let (place, inner) =
            (0..2).find_map(|it| Some((it, self.absorbable(step.operands[it])?)))?;
        let mut tables = [SOURCES[2]; 2];
        tables[place] = combine(inner.operation, SOURCES[0], SOURCES[1])?;
        let table = combine(step.operation, tables[0], tables[1])?;

        let bytes = register_size(step.ty, step.lanes);
        let registers = [inner.operands[0], inner.operands[1], step.operands[1 - place]];
        let mut sources: SmallVec<[_; 4]> =
            registers.iter().map(|&it| Operand::Either(self.value(it), bytes)).collect();
        sources.push(Operand::byte(table));
        let code = Opcode::only(Code::EVEX_Vpternlogd_xmm_k1z_xmm_xmmm128b32_imm8).at(bytes);
        Some(self.machine.define(Class::Vector, bytes, code, &sources, Freedom::Table(table)))
    }

    /// The bitwise step behind `register`, if it became one plain instruction of this part.
    fn absorbable(&self, mut register: Register) -> Option<Step> {
        let definition = self.machine[self.value(register)];
        let place = definition.instruction.filter(|_| definition.part == self.machine.part)?;
        let freedom = self.machine.parts[definition.part as usize][place].freedom;
        let is_plain = matches!(freedom, Freedom::Commutes);
        loop {
            let step = &self.body[register];
            if !is_plain || self.readers[register.index()] != 1 || matches!(step.ty, Type::Mask(_))
            {
                return None;
            }
            match step.operation {
                Operation::Compute(Primitive::Bitcast) => register = step.operands[0],
                operation => return combine(operation, 0, 0).map(|_| step.clone()),
            }
        }
    }
}
