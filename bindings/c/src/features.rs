//! What the library and the machine offer.

use std::ffi::c_char;
use std::sync::LazyLock;

use crate::pointer::{c_string, place};
use crate::status::{Status, guard};

/// What this machine offers. Later versions may add fields at the end.
#[repr(C)]
pub struct Machine {
    /// "x86_64" or "aarch64".
    architecture: *const c_char,
    /// The x86_64 level in use, such as "avx2", or "" if there is none.
    isa: *const c_char,
    /// Which loop runs dense data, and why if it is not a wide one.
    fastest_loop: *const c_char,
    /// Why no compiled code can run, so that "auto" runs the interpreter. Null if it can.
    interpreter_only: *const c_char,
    /// The width of the widest loop, or zero if there is none.
    vector_bits: i64,
    /// The most threads that a call uses by default.
    threads: i64,
    /// Whether the CPU has a fused multiply-add.
    fma: bool,
}

// SAFETY: the strings are never written or freed.
unsafe impl Send for Machine {}
// SAFETY: as above.
unsafe impl Sync for Machine {}

static MACHINE: LazyLock<numfuse::Result<Machine>> = LazyLock::new(|| {
    let features = numfuse::features()?;
    let lasting = |text| c_string(text).into_raw().cast_const();
    Ok(Machine {
        architecture: lasting(features.architecture),
        isa: lasting(features.isa.map_or("", |isa| isa.name())),
        fastest_loop: lasting(&features.fastest_loop),
        interpreter_only: features.interpreter_only.map_or(std::ptr::null(), lasting),
        vector_bits: features.vector_bits as i64,
        threads: numfuse::num_threads() as i64,
        fma: features.fma,
    })
});

/// Points `features` at what was detected on the first call. It lasts as long as the library.
/// An error if NUMFUSE_ISA or NUMFUSE_THREADS is malformed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn numfuse_get_features(features: *mut *const Machine) -> Status {
    guard(|| {
        // SAFETY: the pointer is null or valid.
        let features = unsafe { place(features, "features") }?;
        *features = MACHINE.as_ref().map_err(Clone::clone)?;
        Ok(())
    })
}

/// The version of the library, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn numfuse_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
