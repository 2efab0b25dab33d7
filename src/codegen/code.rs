//! Executable memory, which lives as long as its last user.

use std::mem::ManuallyDrop;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};

use super::vector_loop::Entry;
use crate::error::{Error, ErrorKind, Result};

/// One compiled loop.
pub(crate) struct Code {
    pub entry: Entry,
    /// Whether its registers are wider than Cranelift's.
    pub is_wide: bool,
    _memory: Memory,
}

struct Memory(ManuallyDrop<JITModule>);

// SAFETY: once the code is in place, the module is only touched by `drop`.
unsafe impl Sync for Memory {}

impl Code {
    /// Makes executable the function that `define` puts in a module of its own.
    pub(super) fn new(
        isa: OwnedTargetIsa,
        is_wide: bool,
        define: impl FnOnce(&mut JITModule, FuncId) -> Result<()>,
    ) -> Result<Code> {
        let signature = super::cranelift::entry_signature(&*isa);
        let mut builder = JITBuilder::with_isa(isa, default_libcall_names());
        // Cranelift calls these on a CPU without a fused multiply-add.
        builder.symbol("fmaf", fma_single as *const u8).symbol("fma", fma_double as *const u8);
        let mut memory = Memory(ManuallyDrop::new(JITModule::new(builder)));
        let module = &mut *memory.0;
        let function = module.declare_anonymous_function(&signature).map_err(internal)?;
        define(module, function)?;
        module.finalize_definitions().map_err(internal)?;
        let address = module.get_finalized_function(function);
        // SAFETY: both code generators define a function with the signature of `Entry`.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(address) };
        Ok(Code { entry, is_wide, _memory: memory })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the module is not used again, and whoever runs the code borrows the `Code`.
        unsafe { ManuallyDrop::take(&mut self.0).free_memory() }
    }
}

pub(super) fn internal(cause: impl std::fmt::Debug) -> Error {
    Error::new(ErrorKind::Internal, format!("could not compile a kernel: {cause:?}"))
}

extern "C" fn fma_single(a: f32, b: f32, c: f32) -> f32 {
    a.mul_add(b, c)
}

extern "C" fn fma_double(a: f64, b: f64, c: f64) -> f64 {
    a.mul_add(b, c)
}
