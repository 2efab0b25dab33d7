//! The loops of one lane program, each compiled when it is first needed.

use once_cell::race::OnceBox;

use super::clock::timed;
use super::code::Code;
use super::unroll::unroll;
use super::{cranelift, estimate};
use crate::choice::{Isa, Stage};
use crate::error::Result;
use crate::lanes::{Path, Program};

/// The code generators that a kernel may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Machine {
    /// `None` on aarch64.
    pub isa: Option<Isa>,
    pub allows_wide: bool,
}

impl Machine {
    /// The size of the widest registers in use.
    pub fn register_bytes(self) -> usize {
        match self.isa {
            Some(Isa::Avx512) if self.allows_wide => 64,
            Some(Isa::Avx2) if self.allows_wide => 32,
            _ => cranelift::REGISTER_BYTES,
        }
    }

    pub fn is_wide(self) -> bool {
        self.register_bytes() > cranelift::REGISTER_BYTES
    }

    fn registers(self) -> usize {
        if self.isa.is_none() || self.register_bytes() == 64 { 32 } else { 16 }
    }
}

/// What a loop is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Flavor {
    pub path: Path,
    pub traffic: Traffic,
}

/// How a wide loop treats the caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Traffic {
    Plain,
    /// It asks for its inputs ahead of time.
    Prefetching,
    /// Its stores also bypass the caches, and must be aligned.
    Streaming,
}

/// How far ahead a loop asks for its inputs: a page, where the CPU's own prefetcher stops.
#[cfg(target_arch = "x86_64")]
const PREFETCH_BYTES: usize = 4096;

/// Powers of two up to eight registers of 64 bytes.
const LANE_COUNTS: usize = 10;

/// A lane program and its machine code. Threads that race to fill a slot each compile the same
/// thing and one result is kept, so nobody waits, and a `fork` cannot leave a slot stuck.
pub(crate) struct CompiledKernel {
    /// The lanes that its fastest loop takes in one round.
    pub lanes: usize,
    /// The lanes that fill one register of its widest type.
    pub register_lanes: usize,
    /// The time that one element takes.
    pub nanoseconds: f64,
    /// Whether it has a [`Path::Careful`] of its own.
    pub falls_back: bool,
    machine: Machine,
    pub program: Program,
    /// The common path, as the fastest code generator takes it.
    fastest: Program,
    /// By path, by traffic and by lanes.
    loops: [[[OnceBox<Code>; LANE_COUNTS]; 3]; 3],
}

impl CompiledKernel {
    pub fn new(program: Program, machine: Machine) -> CompiledKernel {
        let bytes = machine.register_bytes();
        let target = match machine.isa {
            #[cfg(target_arch = "x86_64")]
            Some(isa) if machine.is_wide() => super::wide::target(isa),
            _ => cranelift::supports,
        };
        let fastest = program.specialize(target, Path::Common);
        CompiledKernel {
            lanes: estimate::lanes(&fastest, bytes, machine.registers()),
            register_lanes: bytes / estimate::widest(&fastest),
            nanoseconds: estimate::nanoseconds(&fastest, bytes),
            falls_back: program.falls_back(),
            machine,
            program,
            fastest,
            loops: Default::default(),
        }
    }

    /// The loop that takes `lanes` elements at a time, a power of two.
    #[inline]
    pub fn code(&self, lanes: usize, flavor: Flavor) -> Result<&Code> {
        let slot = &self.loops[flavor.path as usize][flavor.traffic as usize]
            [lanes.trailing_zeros() as usize];
        slot.get_or_try_init(|| timed(|| self.compile(lanes, flavor)).map(Box::new))
    }

    #[cold]
    fn compile(&self, lanes: usize, flavor: Flavor) -> Result<Code> {
        #[cfg(target_arch = "x86_64")]
        if let Ok(assembly) = self.wide(lanes, flavor) {
            use cranelift_module::Module;
            return Code::new(
                cranelift::target_isa(self.machine.isa)?,
                true,
                |module, function| {
                    module
                        .define_function_bytes(function, 64, &assembly.bytes, &[])
                        .map_err(super::code::internal)
                },
            );
        }
        Ok(Code::of(self.narrow(lanes, flavor)?.compile()?, false))
    }

    fn narrow(&self, lanes: usize, flavor: Flavor) -> Result<cranelift::Function> {
        let program = self.program.specialize(cranelift::supports, flavor.path);
        let body = unroll(&program, lanes, cranelift::REGISTER_BYTES);
        cranelift::Function::new(&body, self.machine.isa)
    }

    /// The wide loop, or why Cranelift's runs instead.
    #[cfg(target_arch = "x86_64")]
    fn wide(&self, lanes: usize, flavor: Flavor) -> Result<super::wide::Assembly, String> {
        let bytes = self.machine.register_bytes();
        let isa = match self.machine.isa {
            _ if !self.machine.allows_wide => return Err("the backend is cranelift".into()),
            Some(isa) if isa >= Isa::Avx2 => isa,
            _ => return Err("the instruction set has no AVX2".into()),
        };
        if flavor.path == Path::Rare
            || lanes * bytes / self.register_lanes <= cranelift::REGISTER_BYTES
        {
            return Err("128 bits hold all of its lanes".into());
        }
        let streaming = flavor.traffic == Traffic::Streaming;
        let prefetch = (flavor.traffic >= Traffic::Prefetching).then_some(PREFETCH_BYTES);
        let tuning = super::wide::Tuning { streaming, prefetch };
        let body = match flavor.path {
            Path::Common => unroll(&self.fastest, lanes, bytes),
            path => unroll(&self.program.specialize(super::wide::target(isa), path), lanes, bytes),
        };
        super::wide::assemble(&body, isa, tuning).map_err(|reason| reason.to_string())
    }

    /// The name and the text of the wide loop, or why Cranelift's runs instead.
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    fn wide_listing(&self, lanes: usize, flavor: Flavor) -> Result<(Isa, String), String> {
        match self.machine.isa {
            #[cfg(target_arch = "x86_64")]
            Some(isa) => Ok((isa, self.wide(lanes, flavor)?.disassemble())),
            _ => Err("vectors have 128 bits on this architecture".into()),
        }
    }

    /// The loop for `lanes` lanes, at one `stage` of its compilation.
    pub fn explain(&self, lanes: usize, flavor: Flavor, stage: Stage) -> Result<String> {
        let wide = self.wide_listing(lanes, flavor);
        let mut text = match &wide {
            Ok((isa, _)) => format!("  runs the wide {isa} loop, {lanes} lanes at a time"),
            Err(why) => format!("  runs the Cranelift loop, {lanes} lanes at a time ({why})"),
        };
        text += match flavor.traffic {
            Traffic::Plain => "\n",
            Traffic::Prefetching => ", with prefetching\n",
            Traffic::Streaming => ", with streaming stores\n",
        };
        // Beside a wide loop, show the one that Cranelift runs when it is on its own.
        let ratio = self.machine.register_bytes() / cranelift::REGISTER_BYTES;
        let narrow_lanes = if wide.is_ok() { lanes.div_ceil(ratio) } else { lanes };
        let narrow = || self.narrow(narrow_lanes, flavor);
        match stage {
            Stage::Types | Stage::Plan => {}
            Stage::Lanes => text += &self.fastest.to_string(),
            Stage::Clif => text += &narrow()?.clif(),
            Stage::Asm => {
                if let Ok((isa, listing)) = wide {
                    text += &format!("; wide loop ({isa})\n{listing}");
                }
                text +=
                    &format!("; Cranelift loop ({narrow_lanes} lanes)\n{}", narrow()?.assembly()?);
            }
        }
        Ok(text)
    }
}
