//! Executable memory, which lives as long as its last user.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::thread;

use cranelift_codegen::ir::Signature;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};

use super::permission;
use super::vector_loop::{Cursor, Entry, Stop};
use crate::error::{Error, ErrorKind, Result};

/// The most of its caller's stack that compiled code takes, since that may be a small thread's.
pub(super) const MAX_FRAME_BYTES: usize = 48 << 10;

/// One compiled loop.
pub(crate) struct Code {
    entry: Entry,
    /// Whether its registers are wider than Cranelift's.
    pub is_wide: bool,
    memory: Executable,
}

/// One function, in a module of its own.
pub(super) struct Executable {
    module: ManuallyDrop<JITModule>,
    address: *const u8,
    /// The stack that it needs, unless its generator keeps within [`MAX_FRAME_BYTES`].
    pub frame_bytes: usize,
}

// SAFETY: once the code is in place, the module is only touched by `drop`.
unsafe impl Sync for Executable {}
// SAFETY: the module can be sent, and the address lies in its memory.
unsafe impl Send for Executable {}

impl Code {
    /// Makes executable the loop that `define` puts in a module.
    #[cfg(target_arch = "x86_64")]
    pub(super) fn new(
        isa: OwnedTargetIsa,
        is_wide: bool,
        define: impl FnOnce(&mut JITModule, FuncId) -> Result<()>,
    ) -> Result<Code> {
        let signature = super::cranelift::entry_signature(&*isa);
        Ok(Code::of(Executable::new(isa, &signature, define)?, is_wide))
    }

    /// The loop in `memory`.
    pub(super) fn of(memory: Executable, is_wide: bool) -> Code {
        // SAFETY: both code generators give a loop the signature of `Entry`.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(memory.address) };
        Code { entry, is_wide, memory }
    }

    /// Runs the loop, and gives the round that holds a rare lane if it met one.
    ///
    /// # Safety
    ///
    /// The ranges hold at least one round, and each stream has an element at each index.
    #[inline]
    pub unsafe fn run(
        &self,
        cursors: &[Cursor],
        rows: Range<usize>,
        columns: Range<usize>,
    ) -> Result<Option<Stop>> {
        let (entry, cursors) = (self.entry, cursors.as_ptr().expose_provenance());
        let call = move || {
            let (cursors, mut stop) = (std::ptr::with_exposed_provenance(cursors), Stop::default());
            // SAFETY: passed on from the caller, who waits for this call on whichever thread.
            let complete = unsafe {
                entry(cursors, rows.start, rows.end, columns.start, columns.end, &raw mut stop)
            };
            (!complete).then_some(stop)
        };
        match self.memory.frame_bytes {
            ..=MAX_FRAME_BYTES => Ok(call()),
            bytes => on_own_stack(bytes, call),
        }
    }
}

impl Executable {
    /// Makes executable the function that `define` puts in the module.
    pub fn new(
        isa: OwnedTargetIsa,
        signature: &Signature,
        define: impl FnOnce(&mut JITModule, FuncId) -> Result<()>,
    ) -> Result<Executable> {
        let mut builder = JITBuilder::with_isa(isa, default_libcall_names());
        // Cranelift calls these on a CPU without a fused multiply-add.
        builder.symbol("fmaf", fma_single as *const u8).symbol("fma", fma_double as *const u8);
        let module = ManuallyDrop::new(JITModule::new(builder));
        let mut memory = Executable { module, address: std::ptr::null(), frame_bytes: 0 };
        let module = &mut *memory.module;
        let function = module.declare_anonymous_function(signature).map_err(internal)?;
        define(module, function)?;
        module.finalize_definitions().map_err(|cause| match permission::probe() {
            true => Error::cannot_compile(permission::DENIED),
            false => internal(cause),
        })?;
        memory.address = module.get_finalized_function(function);
        Ok(memory)
    }

    pub fn address(&self) -> *const u8 {
        self.address
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: the module is not used again, and whoever runs the code borrows its owner.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
    }
}

/// For a loop with thousands of live values. The new thread inherits the floating-point mode.
#[cold]
fn on_own_stack<T: Send>(frame_bytes: usize, call: impl FnOnce() -> T + Send) -> Result<T> {
    const FOR_CALLBACKS: usize = 1 << 20;
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(frame_bytes + FOR_CALLBACKS);
        let thread = builder.spawn_scoped(scope, call).map_err(|cause| {
            let message = format!("could not get a stack of {frame_bytes} bytes: {cause}");
            Error::new(ErrorKind::Memory, message)
        })?;
        Ok(thread.join().expect("compiled code does not panic"))
    })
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
