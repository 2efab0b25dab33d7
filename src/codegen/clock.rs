//! The time spent on generating machine code, which happens in the middle of a first run.

use std::cell::Cell;
use std::time::{Duration, Instant};

thread_local! {
    static SPENT: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// How long this thread has spent on it so far.
pub(crate) fn generation_time() -> Duration {
    SPENT.get()
}

#[cold]
pub(super) fn timed<T>(generate: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let code = generate();
    SPENT.set(SPENT.get() + start.elapsed());
    code
}
