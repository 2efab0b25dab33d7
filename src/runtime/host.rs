//! What the machine and the environment offer.

use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::codegen::Machine;
use crate::error::{Error, ErrorKind, Result};
use crate::options::{Backend, Isa, Options};

/// What this machine offers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Features {
    /// `x86_64` or `aarch64`.
    pub architecture: &'static str,
    /// The x86_64 level in use, after `NUMFUSE_ISA`.
    pub isa: Option<Isa>,
    /// The width of the widest loop.
    pub vector_bits: usize,
    /// Whether the CPU has a fused multiply-add. Without one, math gives the same bits slowly.
    pub fma: bool,
    /// Which loop runs dense data, and why if it is not a wide one.
    pub fastest_loop: String,
}

static FEATURES: LazyLock<Result<Features>> = LazyLock::new(|| {
    variable::<NonZero<usize>>("NUMFUSE_THREADS")?;
    let (detected, cap) = (detect()?, variable::<Isa>("NUMFUSE_ISA")?);
    let isa = capped(detected, cap);
    let fastest_loop = match isa {
        None => "Cranelift, whose 128 bits are the full width of NEON".to_owned(),
        Some(Isa::Sse42) if isa < detected => {
            "Cranelift, because NUMFUSE_ISA rules out AVX2".into()
        }
        Some(Isa::Sse42) => "Cranelift, because the CPU lacks AVX2".to_owned(),
        Some(isa) => format!("wide ({isa})"),
    };
    Ok(Features {
        architecture: std::env::consts::ARCH,
        isa,
        vector_bits: 8 * Machine { isa, allows_wide: true }.register_bytes(),
        fma: isa != Some(Isa::Sse42),
        fastest_loop,
    })
});

static THREADS: LazyLock<AtomicUsize> = LazyLock::new(|| {
    // A malformed value is reported by `features`, and so by every evaluation.
    let chosen = variable("NUMFUSE_THREADS").ok().flatten();
    let threads = chosen.or_else(|| std::thread::available_parallelism().ok());
    AtomicUsize::new(threads.map_or(1, NonZero::get))
});

/// Detects the [`Features`], once. An error if `NUMFUSE_ISA` or `NUMFUSE_THREADS` is malformed.
pub fn features() -> Result<Features> {
    FEATURES.clone()
}

/// The most threads that an evaluation uses: `NUMFUSE_THREADS`, or else the number of cores
/// that the process may run on.
pub fn num_threads() -> usize {
    THREADS.load(Ordering::Relaxed)
}

/// Sets [`num_threads`] for the whole process. Zero counts as one.
pub fn set_num_threads(threads: usize) {
    THREADS.store(threads.max(1), Ordering::Relaxed);
}

pub(super) fn machine(options: &Options) -> Result<Machine> {
    let isa = FEATURES.as_ref().map_err(Error::clone)?.isa;
    Ok(Machine { isa: capped(isa, options.isa), allows_wide: options.backend == Backend::Auto })
}

fn capped(isa: Option<Isa>, cap: Option<Isa>) -> Option<Isa> {
    isa.map(|isa| isa.min(cap.unwrap_or(isa)))
}

fn variable<T: std::str::FromStr<Err: std::fmt::Display>>(name: &str) -> Result<Option<T>> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty());
    let invalid =
        |text: &str, cause| Error::new(ErrorKind::Value, format!("{name}={text}: {cause}"));
    text.map(|text| text.parse().map_err(|cause| invalid(&text, cause))).transpose()
}

#[cfg(target_arch = "x86_64")]
fn detect() -> Result<Option<Isa>> {
    macro_rules! has {
        ($($feature:tt),*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
    }
    let levels = [
        has!("sse4.2"),
        has!("avx2", "fma", "f16c", "bmi1", "bmi2"),
        has!("avx512f", "avx512bw", "avx512dq", "avx512vl"),
    ];
    match Isa::ALL.iter().zip(levels).take_while(|&(_, present)| present).last() {
        Some((&isa, _)) => Ok(Some(isa)),
        None => Err(Error::new(ErrorKind::Internal, "compiled code needs a CPU with SSE4.2")
            .with_help("choose the interpreter backend")),
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn detect() -> Result<Option<Isa>> {
    Ok(None)
}
