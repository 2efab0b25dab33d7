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

/// Sums of `f32` bits that only the default mode gets right. The first has a subnormal operand and
/// result, which flushing loses. The next two are 1 + 3/4 and 1 + 1/4 of a unit in the last place,
/// which only rounding to nearest takes in opposite directions.
const PROBE: [[u32; 4]; 3] = [
    [0x0080_0000, 0x3f80_0000, 0x3f80_0000, 0],
    [0x8000_0001, 0x33c0_0000, 0x3300_0000, 0],
    [0x007f_ffff, 0x3f80_0001, 0x3f80_0000, 0],
];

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

    fn probe_mode(&mut self) {
        let [a, b, expected] =
            PROBE.map(|it| self.vector_constant(types::F32X4, bytemuck::cast(it)));
        let sum = self.builder.ins().fadd(a, b);
        let difference = self.builder.ins().bxor(sum, expected);
        let difference = self.bitcast(difference, types::I32X4);
        self.stop_if_any(difference, REGISTER_BYTES);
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
