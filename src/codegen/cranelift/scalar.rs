//! One round of a loop's body, between the arguments and the results of a function.
//!
//! Values stay in the first lane of vector registers, so each primitive has the instructions
//! that it has in a loop, and gives the same bits.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, Signature, Value, types};
use cranelift_codegen::isa::TargetIsa;

use super::REGISTER_BYTES;
use super::skeleton::{Translator, vector_type};
use crate::codegen::scalar::{DECLINED, Interface, Port};
use crate::codegen::vector_loop::{Operation, Step};
use crate::lanes::{Primitive, Type};

/// The bits of four `f32`s: a negative and a positive subnormal, and twice the successor of 1.
/// Each plus the next has an odd last bit in the default mode. Flushing makes the first sum even,
/// rounding up the second, and rounding down or toward zero the last.
const PROBE: [u32; 4] = [0x8000_0001, 0x0000_0002, 0x3f80_0001, 0x3f80_0001];

pub(super) fn signature(interface: &Interface, isa: &dyn TargetIsa) -> Signature {
    let register = |&ty: &Type| AbiParam::new(vector_type(ty).lane_type());
    let mut signature = Signature::new(isa.default_call_conv());
    signature.params.extend(interface.parameters.iter().map(register));
    signature.returns.extend(interface.results.iter().map(register));
    signature
}

impl Translator<'_> {
    /// With `probes`, the function declines to run in a mode that is not the default.
    pub fn scalar(&mut self, interface: &Interface, probes: bool, arguments: &[Value]) {
        if probes {
            self.probe_mode();
        }
        let body = self.body;
        let mut results = vec![None; interface.results.len()];
        for &register in body.setup.iter().chain(&body.body) {
            let Step { operation, ty, ref operands, .. } = body[register];
            let port = match operation {
                Operation::Load { stream, .. } | Operation::Store { stream, .. } => {
                    interface.ports[stream]
                }
                // It is loaded where it is first used.
                Operation::Compute(Primitive::Constant(_)) => continue,
                _ => {
                    self.step(register);
                    continue;
                }
            };
            match port {
                Port::Argument(index) => {
                    let vector = self.enter(arguments[index], vector_type(ty));
                    self.define(register, vector);
                }
                Port::Result(index) => {
                    let vector = self.value(operands[0]);
                    results[index] = Some(self.leave(vector, ty, interface.results[index]));
                }
                Port::Fault(_) => {
                    let vector = self.value(operands[0]);
                    let position = self.leave(vector, ty, ty);
                    let found = self.builder.ins().icmp_imm_s(IntCC::NotEqual, position, i64::MAX);
                    self.stop_if(found);
                }
            }
        }
        let results: Vec<Value> = results.into_iter().flatten().collect();
        self.builder.ins().return_(&results);
        self.decline(&interface.results);
    }

    /// It makes one load, since loads are what limits a short function.
    fn probe_mode(&mut self) {
        let numbers = self.vector_constant(types::F32X4, bytemuck::cast(PROBE));
        let next = self.shuffle([numbers; 2], Type::Float(32), |byte| (byte + 4) % REGISTER_BYTES);
        let sums = self.builder.ins().fadd(numbers, next);
        let sums = self.bitcast(sums, types::I32X4);
        let last_bits = self.builder.ins().ishl_imm_u(sums, 31);
        let odd = self.builder.ins().vhigh_bits(types::I32, last_bits);
        let any_even = self.builder.ins().icmp_imm_s(IntCC::NotEqual, odd, 0b1111);
        self.stop_if(any_even);
    }

    fn enter(&mut self, argument: Value, vector: ir::Type) -> Value {
        let ty = self.builder.func.dfg.value_type(argument);
        if ty.is_int() {
            return self.first_lane(argument, vector);
        }
        // Copies in the other lanes cannot be slow, or raise a flag, unless the first does too.
        let filled = self.builder.ins().splat(vector_type(Type::Float(ty.bits() as u8)), argument);
        self.bitcast(filled, vector)
    }

    /// The first lane of a `vector` of `ty`, in a `register`.
    fn leave(&mut self, vector: Value, ty: Type, register: Type) -> Value {
        let lanes = if let Type::Float(_) = register { register } else { ty };
        let vector = self.bitcast(vector, vector_type(lanes));
        let lane = self.builder.ins().extractlane(vector, 0);
        if lanes == register { lane } else { self.builder.ins().uextend(types::I64, lane) }
    }

    fn decline(&mut self, results: &[Type]) {
        self.start_stop_block();
        let declined = |&ty: &Type| match (ty, self.builder.ins()) {
            (Type::Float(32), ins) => ins.f32const(Ieee32::with_bits(DECLINED as u32)),
            (Type::Float(_), ins) => ins.f64const(Ieee64::with_bits(DECLINED)),
            (_, ins) => ins.iconst(types::I64, DECLINED as i64),
        };
        let results: Vec<Value> = results.iter().map(declined).collect();
        self.builder.ins().return_(&results);
    }
}
