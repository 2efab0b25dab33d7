//! What the machine and the environment offer.

use std::fmt::Display;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};

use once_cell::race::OnceBox;

use crate::choice::{Backend, Isa};
use crate::codegen::{Machine, permission};
use crate::error::{Error, ErrorKind, Result};

/// What this machine offers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Features {
    /// `x86_64` or `aarch64`.
    pub architecture: &'static str,
    /// The x86_64 level in use, after `NUMFUSE_ISA`.
    pub isa: Option<Isa>,
    /// The width of the widest loop, or zero if there is none.
    pub vector_bits: usize,
    /// Whether the CPU has a fused multiply-add. Without one, math gives the same bits slowly.
    pub fma: bool,
    /// Which loop runs dense data, and why if it is not a wide one.
    pub fastest_loop: String,
    /// Why no compiled code can run, if none can: the CPU is too old, or the process is denied
    /// executable memory. [`Backend::Auto`] then runs the interpreter.
    pub interpreter_only: Option<&'static str>,
}

/// Nobody waits for these two, so a `fork` cannot leave them stuck.
static FEATURES: OnceBox<Result<Features>> = OnceBox::new();
static THREADS: OnceBox<AtomicUsize> = OnceBox::new();

fn detected() -> Result<&'static Features> {
    FEATURES.get_or_init(|| Box::new(survey())).as_ref().map_err(Error::clone)
}

fn survey() -> Result<Features> {
    chosen_threads()?;
    let (detected, cap) = (detect(), variable("NUMFUSE_ISA", str::parse::<Isa>)?);
    let is_too_old = cfg!(target_arch = "x86_64") && detected.is_none();
    permission::probe();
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
        fma: isa != Some(Isa::Sse42) && !is_too_old,
        interpreter_only: is_too_old.then_some("the CPU lacks SSE4.2"),
        fastest_loop,
    })
}

#[inline]
fn threads() -> &'static AtomicUsize {
    THREADS.get_or_init(|| {
        // A malformed value is reported by `features`, and so by every evaluation.
        let chosen = chosen_threads().ok().flatten();
        let threads = chosen.or_else(|| std::thread::available_parallelism().ok());
        Box::new(AtomicUsize::new(threads.map_or(1, NonZero::get)))
    })
}

impl Features {
    /// Why no compiled code can run now. A sandbox may have closed since detection.
    fn obstacle(&self) -> Option<&'static str> {
        self.interpreter_only.or(permission::is_denied().then_some(permission::DENIED))
    }
}

/// Detects the [`Features`], once. An error if `NUMFUSE_ISA` or `NUMFUSE_THREADS` is malformed.
///
/// ```
/// let features = numfuse::features()?;
/// println!("{} bits: {}", features.vector_bits, features.fastest_loop);
/// # Ok::<(), numfuse::Error>(())
/// ```
pub fn features() -> Result<Features> {
    let mut features = detected()?.clone();
    if let Some(reason) = features.obstacle() {
        features.fastest_loop = format!("the interpreter, because {reason}");
        (features.interpreter_only, features.vector_bits) = (Some(reason), 0);
    }
    Ok(features)
}

/// The most threads that an evaluation uses: `NUMFUSE_THREADS`, or else the number of cores
/// that the process may run on.
pub fn num_threads() -> usize {
    threads().load(Ordering::Relaxed)
}

/// Sets [`num_threads`] for the whole process. Zero counts as one.
pub fn set_num_threads(threads: usize) {
    self::threads().store(threads.max(1), Ordering::Relaxed);
}

/// How much of the machine a caller allows.
#[derive(Clone, Copy)]
pub(crate) struct Resources {
    pub backend: Backend,
    pub isa: Option<Isa>,
    pub threads: Option<usize>,
}

impl Resources {
    /// The code generators that this leaves, or an error if none can run.
    pub fn machine(self) -> Result<Machine> {
        let features @ &Features { isa, .. } = detected()?;
        if let Some(reason) = features.obstacle() {
            return Err(Error::cannot_compile(reason));
        }
        Ok(Machine { isa: capped(isa, self.isa), allows_wide: self.backend == Backend::Auto })
    }
}

fn capped(isa: Option<Isa>, cap: Option<Isa>) -> Option<Isa> {
    isa.map(|isa| isa.min(cap.unwrap_or(isa)))
}

fn chosen_threads() -> Result<Option<NonZero<usize>>> {
    variable("NUMFUSE_THREADS", |text| text.parse().or(Err("expected a whole number, at least 1")))
}

fn variable<T, E: Display>(name: &str, parse: fn(&str) -> Result<T, E>) -> Result<Option<T>> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty());
    let invalid =
        |text: &str, cause| Error::new(ErrorKind::Value, format!("{name}={text}: {cause}"));
    text.map(|text| parse(&text).map_err(|cause| invalid(&text, cause))).transpose()
}

#[cfg(target_arch = "x86_64")]
fn detect() -> Option<Isa> {
    macro_rules! has {
        ($($feature:tt),*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
    }
    let levels = [
        has!("sse4.2"),
        has!("avx2", "fma", "f16c", "bmi1", "bmi2"),
        has!("avx512f", "avx512bw", "avx512dq", "avx512vl"),
    ];
    Isa::ALL.iter().zip(levels).take_while(|&(_, present)| present).last().map(|(&isa, _)| isa)
}

#[cfg(not(target_arch = "x86_64"))]
fn detect() -> Option<Isa> {
    None
}
