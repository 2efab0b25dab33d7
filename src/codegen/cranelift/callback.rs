//! Calls from a loop to a host's function, one lane at a time.

use cranelift_codegen::ir::{
    AbiParam, InstBuilder, MemFlagsData, Signature, StackSlotData, StackSlotKind, Value, types,
};

use super::skeleton::Translator;
use crate::ir::Callback;

impl Translator<'_> {
    pub fn callback(&mut self, address: usize, operands: &[Value], lanes: usize) -> Value {
        let mut signature = Signature::new(self.builder.func.signature.call_conv);
        signature.params.extend([AbiParam::new(types::I64); 2]);
        signature.returns.push(AbiParam::new(types::F64));
        let signature = self.builder.import_signature(signature);
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 8 * operands.len() as u32, 3);
        let slot = self.builder.create_sized_stack_slot(slot);
        self.build_vector(types::F64X2, lanes, |this, lane| {
            let builder = &mut this.builder;
            let first = builder.ins().stack_addr(types::I64, slot, 0);
            for (offset, &operand) in (0..).step_by(8).zip(operands) {
                let element = builder.ins().extractlane(operand, lane);
                builder.ins().store(MemFlagsData::trusted(), element, first, offset);
            }
            let [entry, callback] = [enter as *const () as usize, address]
                .map(|address| builder.ins().iconst(types::I64, address as i64));
            let call = builder.ins().call_indirect(signature, entry, &[callback, first]);
            builder.inst_results(call)[0]
        })
    }
}

/// A cached loop can outlive its callback, but then only runs again for a graph that holds a
/// callback of the same arity at the same address.
unsafe extern "C" fn enter(callback: &Callback, operands: *const f64) -> f64 {
    // SAFETY: the loop has stored one operand for each parameter.
    callback.call(unsafe { std::slice::from_raw_parts(operands, callback.arity) })
}
