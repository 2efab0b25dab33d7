//! What masks are for: predicates on AVX-512, and the branch for rare lanes.

use iced_x86::Code;

use super::encode::Argument;
use super::frame::{EAX, RAX};
use super::machine::Operand::{Either, Fixed, Predicate};
use super::machine::{Class, Freedom, Instruction, Operand, Value};
use super::select::{Selector, register_size};
use super::table::{BLENDS, Opcode, by_width};
use crate::codegen::vector_loop::{Operation, Step};
use crate::lanes::Primitive;

impl Selector<'_> {
    pub fn mask(&mut self, code: Code, sources: &[Operand]) -> Value {
        self.machine.define(Class::Mask, 8, code, sources, Freedom::None)
    }

    /// On AVX-512, `x & mask`, `x | mask` or `x & !mask` as one move, with no vector made of the mask.
    pub fn masked_move(&mut self, primitive: Primitive, step: &Step) -> Option<Value> {
        let orders = if primitive == Primitive::AndNot { 1 } else { 2 };
        let (mask, kept) = [(1, 0), (0, 1)].into_iter().take(orders).find_map(|(mask, kept)| {
            let cast = &self.body[step.operands[mask]];
            let is_cast = cast.operation == Operation::Compute(Primitive::Bitcast);
            let mask = is_cast.then(|| self.value(cast.operands[0]))?;
            (self.machine[mask].class == Class::Mask)
                .then(|| (mask, self.value(step.operands[kept])))
        })?;
        let bytes = register_size(step.ty, step.lanes);
        if primitive != Primitive::And {
            let fill = if primitive == Primitive::Or { u8::MAX } else { 0 };
            let fill = self.machine.constant(Class::Vector, |_| fill);
            let code = Opcode::only(by_width(step.ty, BLENDS)).at(bytes);
            let predicate = Predicate { mask, zeroing: false };
            let sources = [Operand::Register(kept, bytes), Either(fill, bytes), predicate];
            return Some(self.machine.vector(bytes, code, &sources));
        }
        let moves = [
            Code::EVEX_Vmovdqu8_xmm_k1z_xmmm128,
            Code::EVEX_Vmovdqu16_xmm_k1z_xmmm128,
            Code::EVEX_Vmovdqu32_xmm_k1z_xmmm128,
            Code::EVEX_Vmovdqu64_xmm_k1z_xmmm128,
        ];
        let code = Opcode::only(by_width(step.ty, moves)).at(bytes);
        Some(self.machine.vector(
            bytes,
            code,
            &[Either(kept, bytes), Predicate { mask, zeroing: true }],
        ))
    }

    /// On AVX-512, `a & b` as the later one's comparison, made under the earlier. There are few
    /// mask registers, and this needs one less.
    pub fn masked_comparison(&mut self, a: Value, b: Value) -> Option<Value> {
        let (mask, later) = if a.index() < b.index() { (a, b) } else { (b, a) };
        let part = self.machine.part;
        let place = self.machine[later].instruction.filter(|_| self.machine[later].part == part)?;
        let Instruction { code, mut operands, freedom } =
            self.machine.parts[part as usize][place].clone();
        // Of all that gives a mask, only comparisons can swap their sources.
        if matches!(freedom, Freedom::None) || matches!(operands.last(), Some(Predicate { .. })) {
            return None;
        }
        operands.push(Predicate { mask, zeroing: false });
        Some(self.machine.define(Class::Mask, 8, code, &operands[1..], freedom))
    }

    /// The part of its register that a mask fills: bits of a mask register, or else bytes.
    fn extent(&self, test: &Step) -> usize {
        match self.class(test.ty) {
            Class::Mask => test.lanes,
            Class::Vector => test.lanes * test.ty.bytes(),
        }
    }

    /// Counts the tests for rare lanes, by the logarithm of their extent.
    pub fn plan_tests(&self) -> [PendingTest; 7] {
        let mut tests = [PendingTest::default(); 7];
        let steps = self.body.body.iter().map(|&register| &self.body[register]);
        for test in steps.filter(|step| step.operation == Operation::StopIfAny) {
            tests[self.extent(test).ilog2() as usize].masks_left += 1;
        }
        tests
    }

    /// Masks of one extent share one branch, which comes with the last of them.
    pub fn merge_test(&mut self, test: &Step, tests: &mut [PendingTest]) {
        let (class, extent) = (self.class(test.ty), self.extent(test));
        let bytes = register_size(test.ty, test.lanes);
        let pending = &mut tests[extent.ilog2() as usize];
        let mut mask = self.value(test.operands[0]);
        if let Some(earlier) = pending.union {
            let sources = [earlier, mask].map(|value| Operand::Register(value, bytes));
            let or = Opcode::only(Code::VEX_Vpor_xmm_xmm_xmmm128);
            mask = match class {
                Class::Vector => self.machine.vector(bytes, or.at(bytes), &sources),
                Class::Mask => self.mask(Code::VEX_Korq_kr_kr_kr, &sources),
            };
        }
        *pending = PendingTest { masks_left: pending.masks_left - 1, union: Some(mask) };
        if pending.masks_left > 0 {
            return;
        }

        let (machine, mask) = (&mut self.machine, Operand::Register(mask, bytes));
        match (class, extent) {
            (Class::Mask, 8) => machine.effect(Code::VEX_Kortestb_kr_kr, &[mask, mask]),
            (Class::Mask, 16) => machine.effect(Code::VEX_Kortestw_kr_kr, &[mask, mask]),
            (Class::Mask, 32) => machine.effect(Code::VEX_Kortestd_kr_kr, &[mask, mask]),
            (Class::Mask, 64) => machine.effect(Code::VEX_Kortestq_kr_kr, &[mask, mask]),
            _ => {
                let to_bits = match class {
                    Class::Vector if bytes == 16 => Code::VEX_Vpmovmskb_r32_xmm,
                    Class::Vector => Code::VEX_Vpmovmskb_r32_ymm,
                    Class::Mask => Code::VEX_Kmovb_r32_kr,
                };
                machine.effect(to_bits, &[Fixed(EAX), mask]);
                let wanted = if extent < 32 { Argument::Integer((1 << extent) - 1) } else { RAX };
                let test = if extent < 32 { Code::Test_rm64_imm32 } else { Code::Test_rm64_r64 };
                machine.scalar(test, &[RAX, wanted]);
            }
        }
        machine.scalar(Code::Jne_rel32_64, &[Argument::Stop]);
    }
}

/// The tests for rare lanes of one extent, as far as the body has come.
#[derive(Clone, Copy, Default)]
pub(super) struct PendingTest {
    masks_left: usize,
    union: Option<Value>,
}
