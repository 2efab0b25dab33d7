//! The Cranelift instructions for each primitive.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, Signature, Value, types};

use super::skeleton::{Translator, vector_type};
use crate::codegen::vector_loop::Step;
use crate::lanes::{Primitive, Rounding, Routine, Shift, Sign, Type};

const X86: bool = cfg!(target_arch = "x86_64");

/// Whether Cranelift's lowering of a primitive exists, and is no worse than its stand-in.
pub(in crate::codegen) fn supports(primitive: Primitive, from: Type, to: Type) -> bool {
    use Primitive::*;
    match (primitive, from) {
        (Scale | ScaleNearOne | FromHalf | ToHalf | RoundToHalf | MultiplyLowHalves, _) => false,
        (ShiftEach(_), _) => from.bits() >= 32,
        (Narrow, _) => !X86 || from.bits() == 64,
        (Multiply, Type::Int(8)) | (Less(Sign::Unsigned), _) => !X86,
        (Min(_) | Max(_) | Abs | Convert, Type::Int(64)) => !X86,
        (Convert, _) => !X86 || to != Type::Int(64),
        _ => true,
    }
}

impl Translator<'_> {
    pub fn compute(&mut self, primitive: Primitive, step: &Step, operands: &[Value]) -> Value {
        let (ty, vector) = (step.ty, vector_type(step.ty));
        if let Primitive::Constant(bits) = primitive {
            return self
                .vector_constant(vector, u128::MAX / u128::from(ty.ones()) * u128::from(bits));
        }
        let from = self.body[step.operands[0]].ty;
        let [a, b, c] = [0, 1, 2].map(|place| *operands.get(place).unwrap_or(&operands[0]));
        let ins = self.builder.ins();
        match primitive {
            Primitive::Bitcast => self.bitcast(a, vector),
            Primitive::And => ins.band(a, b),
            Primitive::Or => ins.bor(a, b),
            Primitive::Xor => ins.bxor(a, b),
            Primitive::AndNot => ins.band_not(a, b),
            Primitive::Select => self.select(a, b, c, ty),
            Primitive::Narrow => {
                let source = |byte| byte + byte / ty.bytes() * ty.bytes();
                self.shuffle([a, b], ty, source)
            }
            Primitive::Extend(sign) => self.extend(a, sign, vector),
            Primitive::Convert => self.convert(a, from, ty),
            Primitive::Callback(address) => self.callback(address, operands, step.lanes),
            Primitive::Call(routine) => self.call(routine, [a, b], step),
            _ if matches!(from, Type::Float(_)) => self.on_floats(primitive, [a, b, c], vector),
            _ => self.on_integers(primitive, [a, b], step),
        }
    }

    fn on_floats(
        &mut self,
        primitive: Primitive,
        [a, b, c]: [Value; 3],
        vector: ir::Type,
    ) -> Value {
        let ins = self.builder.ins();
        match primitive {
            Primitive::Add => ins.fadd(a, b),
            Primitive::Subtract => ins.fsub(a, b),
            Primitive::Multiply => ins.fmul(a, b),
            Primitive::Divide => ins.fdiv(a, b),
            Primitive::Sqrt => ins.sqrt(a),
            Primitive::Equal => ins.fcmp(FloatCC::Equal, a, b),
            Primitive::NotEqual => ins.fcmp(FloatCC::NotEqual, a, b),
            Primitive::Less(_) => ins.fcmp(FloatCC::LessThan, a, b),
            Primitive::LessEqual => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            Primitive::Round(Rounding::NearestEven) => ins.nearest(a),
            Primitive::Round(Rounding::Down) => ins.floor(a),
            Primitive::Round(Rounding::Up) => ins.ceil(a),
            Primitive::Round(Rounding::TowardZero) => ins.trunc(a),
            // Cranelift matches exactly this form to one x86_64 instruction.
            Primitive::Min(_) | Primitive::Max(_) => {
                let (low, high) = if let Primitive::Min(_) = primitive { (a, b) } else { (b, a) };
                let less = ins.fcmp(FloatCC::LessThan, low, high);
                let less = self.bitcast(less, vector);
                self.builder.ins().bitselect(less, a, b)
            }
            Primitive::Fma { negate_product, negate_addend } => {
                let a = if negate_product { ins.fneg(a) } else { a };
                let c = if negate_addend { self.builder.ins().fneg(c) } else { c };
                self.builder.ins().fma(a, b, c)
            }
            _ => unreachable!("{primitive:?} on floats has a stand-in"),
        }
    }

    fn on_integers(&mut self, primitive: Primitive, [a, b]: [Value; 2], step: &Step) -> Value {
        let (ty, ins) = (step.ty, self.builder.ins());
        match primitive {
            Primitive::Add => ins.iadd(a, b),
            Primitive::Subtract => ins.isub(a, b),
            Primitive::Multiply => ins.imul(a, b),
            Primitive::Abs => ins.iabs(a),
            Primitive::Min(Sign::Signed) => ins.smin(a, b),
            Primitive::Min(Sign::Unsigned) => ins.umin(a, b),
            Primitive::Max(Sign::Signed) => ins.smax(a, b),
            Primitive::Max(Sign::Unsigned) => ins.umax(a, b),
            Primitive::Equal => ins.icmp(IntCC::Equal, a, b),
            Primitive::Less(Sign::Signed) => ins.icmp(IntCC::SignedLessThan, a, b),
            Primitive::Less(Sign::Unsigned) => ins.icmp(IntCC::UnsignedLessThan, a, b),
            Primitive::Saturate(Sign::Signed) => ins.snarrow(a, b),
            Primitive::Saturate(Sign::Unsigned) => ins.unarrow(a, b),
            Primitive::SwapBytes => self.shuffle([a, a], ty, |byte| byte ^ (ty.bytes() - 1)),
            Primitive::ShiftBy(shift, count) => {
                let count = ins.iconst(types::I32, i64::from(count));
                self.shift(shift, a, count)
            }
            Primitive::ShiftAll(shift) => {
                let count = ins.extractlane(b, 0);
                self.shift(shift, a, count)
            }
            Primitive::ShiftEach(shift) => {
                self.lane_by_lane([a, b], step, |this, [a, b]| this.shift(shift, a, b))
            }
            Primitive::Divide => self.lane_by_lane([a, b], step, |this, [a, b]| {
                // A zero divisor can reach here in a lane whose result is unused, and would trap.
                let one = this.builder.ins().iconst(types::I64, 1);
                let divisor = this.builder.ins().umax(b, one);
                this.builder.ins().udiv(a, divisor)
            }),
            Primitive::MultiplyHigh if ty.bits() == 64 => {
                self.lane_by_lane([a, b], step, |this, [a, b]| this.builder.ins().umulhi(a, b))
            }
            Primitive::MultiplyHigh => {
                let low = [a, b].map(|it| self.builder.ins().uwiden_low(it));
                let high = [a, b].map(|it| self.builder.ins().uwiden_high(it));
                let products = [low, high].map(|[a, b]| self.builder.ins().imul(a, b));
                self.shuffle(products, ty, |byte| byte + (byte / ty.bytes() + 1) * ty.bytes())
            }
            _ => unreachable!("{primitive:?} on integers has a stand-in"),
        }
    }

    fn select(&mut self, mask: Value, set: Value, clear: Value, ty: Type) -> Value {
        // `blendv` is one instruction whatever made the mask, but has no 16-bit or float form.
        let lanes = if ty.bits() == 16 { types::I8X16 } else { vector_type(ty).as_int() };
        let [mask, set, clear] = [mask, set, clear].map(|value| self.bitcast(value, lanes));
        let ins = self.builder.ins();
        let selected =
            if X86 { ins.blendv(mask, set, clear) } else { ins.bitselect(mask, set, clear) };
        self.bitcast(selected, vector_type(ty))
    }

    fn shift(&mut self, shift: Shift, value: Value, count: Value) -> Value {
        let ins = self.builder.ins();
        match shift {
            Shift::Left => ins.ishl(value, count),
            Shift::Right(Sign::Signed) => ins.sshr(value, count),
            Shift::Right(Sign::Unsigned) => ins.ushr(value, count),
        }
    }

    fn extend(&mut self, mut value: Value, sign: Sign, to: ir::Type) -> Value {
        while self.builder.func.dfg.value_type(value) != to {
            let ins = self.builder.ins();
            value =
                if sign == Sign::Signed { ins.swiden_low(value) } else { ins.uwiden_low(value) };
        }
        value
    }

    fn convert(&mut self, value: Value, from: Type, to: Type) -> Value {
        let (vector, ins) = (vector_type(to), self.builder.ins());
        match (from, to) {
            (Type::Float(32), Type::Float(_)) => ins.fvpromote_low(value),
            (Type::Float(_), Type::Float(_)) => ins.fvdemote(value),
            (Type::Float(32), _) if X86 => ins.x86_cvtt2dq(vector, value),
            // x86_64 has only this pair, and only with this constant.
            (Type::Float(64), Type::Int(32)) => {
                let wide = ins.fcvt_to_sint_sat(types::I64X2, value);
                let zero = self.vector_constant(types::I64X2, 0);
                self.builder.ins().snarrow(wide, zero)
            }
            (Type::Float(_), _) => ins.fcvt_to_sint_sat(vector, value),
            _ => {
                let value = self.extend(value, Sign::Signed, vector.as_int());
                self.builder.ins().fcvt_from_sint(vector, value)
            }
        }
    }

    fn call(&mut self, routine: Routine, operands: [Value; 2], step: &Step) -> Value {
        let mut signature = Signature::new(self.builder.func.signature.call_conv);
        signature.params.extend([AbiParam::new(types::I64); 2]);
        signature.returns.push(AbiParam::new(types::I64));
        let signature = self.builder.import_signature(signature);
        self.lane_by_lane(operands, step, |this, bits| {
            let address = this.builder.ins().iconst(types::I64, routine.function as usize as i64);
            let call = this.builder.ins().call_indirect(signature, address, &bits);
            this.builder.inst_results(call)[0]
        })
    }

    /// Applies a scalar operation to the bits of each lane that matters.
    fn lane_by_lane(
        &mut self,
        operands: [Value; 2],
        step: &Step,
        scalar: impl Fn(&mut Self, [Value; 2]) -> Value,
    ) -> Value {
        let integers = vector_type(step.ty).as_int();
        let operands = operands.map(|operand| self.bitcast(operand, integers));
        let result = self.build_vector(integers, step.lanes, |this, lane| {
            let elements = operands.map(|operand| this.builder.ins().extractlane(operand, lane));
            scalar(this, elements)
        });
        self.bitcast(result, vector_type(step.ty))
    }
}
