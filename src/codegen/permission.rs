//! Whether the process may make memory executable. A sandbox can take that away at any time.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use memmap2::MmapMut;

/// Why no compiled code can run, after a refusal.
pub(crate) const DENIED: &str = "the system denies this process executable memory";

static IS_DENIED: AtomicBool = AtomicBool::new(false);

/// Whether a [`probe`] has been refused.
pub(crate) fn is_denied() -> bool {
    IS_DENIED.load(Relaxed)
}

/// Tries it on one page, and then says whether it [`is_denied`].
pub(crate) fn probe() -> bool {
    // Running out of memory or of mappings may pass, and is no verdict.
    let is_refusal = |error: io::Error| error.kind() != io::ErrorKind::OutOfMemory;
    if !is_denied() && MmapMut::map_anon(1).is_ok_and(|it| it.make_exec().is_err_and(is_refusal)) {
        IS_DENIED.store(true, Relaxed);
    }
    is_denied()
}
