//! The compiler for every kernel: 128-bit loops for x86_64 and aarch64.
//!
//! The lane program arrives with no dead code, with invariants hoisted and with its chains
//! interleaved. Cranelift's optimizer would undo that order, so it is off.

mod callback;
mod compute;
mod memory;
mod scalar;
mod skeleton;

pub(super) use compute::supports;

use cranelift_codegen::Context;
use cranelift_codegen::ir::{AbiParam, Signature, types};
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_module::Module;
use once_cell::race::OnceBox;

use super::code::{Executable, internal};
use super::scalar::Interface;
use super::vector_loop::VectorLoop;
use crate::choice::Isa;
use crate::error::Result;

pub(super) const REGISTER_BYTES: usize = 16;

/// A loop or a scalar function in Cranelift's IR.
pub(super) struct Function {
    context: Context,
    isa: OwnedTargetIsa,
}

impl Function {
    pub fn new(body: &VectorLoop, level: Option<Isa>) -> Result<Function> {
        let isa = target_isa(level)?;
        let mut context = Context::new();
        context.func.signature = entry_signature(&*isa);
        skeleton::translate(body, &mut context.func, &*isa, |translator, arguments| {
            translator.loops(arguments.try_into().expect("six parameters"));
        });
        Ok(Function { context, isa })
    }

    /// With `probes`, the function tests the floating-point mode itself.
    pub fn scalar(
        body: &VectorLoop,
        interface: &Interface,
        probes: bool,
        level: Option<Isa>,
    ) -> Result<Function> {
        let isa = target_isa(level)?;
        let mut context = Context::new();
        context.func.signature = scalar::signature(interface, &*isa);
        skeleton::translate(body, &mut context.func, &*isa, |translator, arguments| {
            translator.scalar(interface, probes, arguments);
        });
        Ok(Function { context, isa })
    }

    pub fn compile(mut self) -> Result<Executable> {
        let signature = self.context.func.signature.clone();
        let mut executable = Executable::new(self.isa, &signature, |module, id| {
            module.define_function(id, &mut self.context).map_err(internal)
        })?;
        let frame = self.context.compiled_code().and_then(|code| code.buffer.frame_layout());
        executable.frame_bytes = frame.expect("it was compiled").frame_to_fp_offset as usize;
        Ok(executable)
    }

    pub fn clif(&self) -> String {
        self.context.func.display().to_string()
    }

    pub fn assembly(mut self) -> Result<String> {
        self.context.set_disasm(true);
        let compiled = self.context.compile(&*self.isa, &mut Default::default());
        Ok(compiled.map_err(|error| internal(error.inner))?.vcode.clone().unwrap_or_default())
    }
}

/// The signature of [`Entry`](super::vector_loop::Entry).
pub(super) fn entry_signature(isa: &dyn TargetIsa) -> Signature {
    let mut signature = Signature::new(isa.default_call_conv());
    signature.params.extend([AbiParam::new(types::I64); 6]);
    signature.returns.push(AbiParam::new(types::I8).uext());
    signature
}

/// The host, with the x86_64 extensions of `level` and no others.
pub(super) fn target_isa(level: Option<Isa>) -> Result<OwnedTargetIsa> {
    static TARGETS: [OnceBox<OwnedTargetIsa>; 3] = [const { OnceBox::new() }; 3];
    let build = || -> Result<_, Box<dyn std::error::Error>> {
        let mut flags = settings::builder();
        flags.set("opt_level", "none")?;
        flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" })?;
        flags.set("unwind_info", "false")?;
        flags.set("probestack_strategy", "inline")?;
        flags.enable("enable_probestack")?;
        let mut target = isa::lookup(target_lexicon::HOST)?;
        let extensions: [(Isa, &[&str]); 3] = [
            (Isa::Sse42, &["has_sse3", "has_ssse3", "has_sse41", "has_sse42"]),
            (Isa::Avx2, &["has_avx", "has_avx2", "has_fma", "has_bmi1", "has_bmi2"]),
            (Isa::Avx512, &["has_avx512f", "has_avx512dq", "has_avx512vl"]),
        ];
        for (_, names) in extensions.into_iter().filter(|&(from, _)| Some(from) <= level) {
            names.iter().try_for_each(|name| target.enable(name))?;
        }
        Ok(Box::new(target.finish(settings::Flags::new(flags))?))
    };
    TARGETS[level.map_or(0, |it| it as usize)].get_or_try_init(build).cloned().map_err(internal)
}
