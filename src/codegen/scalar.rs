//! A lane program as a function of registers, with no loop and no memory.

use super::code::{Executable, MAX_FRAME_BYTES};
use super::unroll::unroll;
use super::{Machine, cranelift};
use crate::choice::Isa;
use crate::error::{Error, Result};
use crate::lanes::{Path, Program, Type};

/// What the code returns in its first register when it has no answer: for a rare lane, a fault
/// or a floating-point mode that is not the default. It is a NaN as either float. A true result
/// with these bits is only computed again.
pub(crate) const DECLINED: u64 = 0x7ffd_3ac1_7fd5_9e37;

/// What takes the place of a stream. An element lies in the low bits of its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Port {
    Argument(usize),
    Result(usize),
    /// The outcome of one of the searches for a fault, which is `i64::MAX` if there is none.
    Fault(usize),
}

/// The registers of a function, and the port for each stream of its program.
pub(crate) struct Interface {
    pub parameters: Vec<Type>,
    pub results: Vec<Type>,
    pub ports: Vec<Port>,
}

pub(crate) struct ScalarCode {
    /// Its true signature is the interface's, in the C calling convention.
    pub entry: unsafe extern "C" fn(),
    /// Whether the caller has to see to the floating-point mode.
    pub needs_default_mode: bool,
    _memory: Executable,
}

impl ScalarCode {
    pub fn new(program: &Program, interface: &Interface, machine: Machine) -> Result<ScalarCode> {
        let program = program.specialize(cranelift::supports, Path::Careful);
        let uses_floats = program.instructions.iter().any(|it| matches!(it.ty, Type::Float(_)));
        let probes = uses_floats && probing_pays(machine);
        let body = unroll(&program, 1, cranelift::REGISTER_BYTES);
        let memory =
            cranelift::Function::scalar(&body, interface, probes, machine.isa)?.compile()?;
        if memory.frame_bytes > MAX_FRAME_BYTES {
            return Err(Error::cannot_compile("it needs too much of the caller's stack"));
        }
        // SAFETY: this is the address of a function, which nobody calls by this signature.
        let entry =
            unsafe { std::mem::transmute::<*const u8, unsafe extern "C" fn()>(memory.address()) };
        Ok(ScalarCode { entry, needs_default_mode: uses_floats && !probes, _memory: memory })
    }
}

/// On AMD's Zen, reading MXCSR costs several calls, and an addition that reveals the mode is almost
/// free. Elsewhere the register is read, since that addition's subnormals could be slow.
fn probing_pays(machine: Machine) -> bool {
    #[cfg(target_arch = "x86_64")]
    let is_amd = {
        // The instruction is slow in a virtual machine.
        static IS_AMD: once_cell::race::OnceBool = once_cell::race::OnceBool::new();
        IS_AMD.get_or_init(|| std::arch::x86_64::__cpuid(0).ecx.to_le_bytes() == *b"cAMD")
    };
    #[cfg(not(target_arch = "x86_64"))]
    let is_amd = false;
    is_amd && machine.isa >= Some(Isa::Avx2)
}
