//! A lock that a `fork` cannot leave stuck.
//!
//! The child of a `fork` has only the thread that made it. A lock that another thread held would
//! never open, and what it guards may be half changed.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use once_cell::race::OnceBox;

/// A number that differs in the child of a `fork` from what its parent was given.
#[inline]
pub(crate) fn generation() -> usize {
    static GENERATION: AtomicUsize = AtomicUsize::new(0);
    static IS_WATCHED: AtomicBool = AtomicBool::new(false);
    extern "C" fn advance() {
        GENERATION.fetch_add(1, Relaxed);
    }
    // A `Once` could itself be left stuck. A race only registers the handler twice.
    if !IS_WATCHED.load(Acquire) {
        // SAFETY: the handler only adds to an atomic.
        unsafe { libc::pthread_atfork(None, None, Some(advance)) };
        IS_WATCHED.store(true, Release);
    }
    GENERATION.load(Relaxed)
}

/// A mutex for a cache. A child keeps the contents, unless it finds them locked: then it starts
/// an empty cache.
pub(crate) struct CacheLock<T: Default> {
    value: Mutex<T>,
    /// The last generation that found `value` open. Its threads may wait for each other.
    sound_in: AtomicUsize,
    successor: OnceBox<CacheLock<T>>,
}

impl<T: Default> CacheLock<T> {
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        if self.sound_in.load(Relaxed) == generation() {
            return self.value.lock().unwrap_or_else(PoisonError::into_inner);
        }
        self.lock_after_fork()
    }

    #[cold]
    fn lock_after_fork(&self) -> MutexGuard<'_, T> {
        let guard = match self.value.try_lock() {
            Ok(guard) => guard,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            // If a live thread has just got here first, the cost is one miss.
            Err(TryLockError::WouldBlock) => {
                return self.successor.get_or_init(Box::default).lock();
            }
        };
        self.sound_in.store(generation(), Relaxed);
        guard
    }
}

impl<T: Default> Default for CacheLock<T> {
    fn default() -> CacheLock<T> {
        let sound_in = AtomicUsize::new(generation());
        CacheLock { value: Mutex::default(), sound_in, successor: OnceBox::new() }
    }
}

impl<T: Default> Drop for CacheLock<T> {
    fn drop(&mut self) {
        // Contents that are half changed cannot even be dropped.
        if matches!(self.value.try_lock(), Err(TryLockError::WouldBlock)) {
            std::mem::forget(std::mem::take(&mut self.value));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::CacheLock;

    #[test]
    fn a_child_keeps_an_open_cache_and_replaces_a_locked_one() {
        let [open, locked] = [(); 2].map(|()| CacheLock::<u32>::default());
        *open.lock() = 1;
        let mut held = locked.lock();
        *held = 2;
        // SAFETY: the child only takes these locks, and ends without unwinding.
        let status = unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(60);
                *locked.lock() += 5;
                libc::_exit((*open.lock() * 10 + *locked.lock()) as i32);
            }
            let mut status = 0;
            assert_eq!(libc::waitpid(child, &mut status, 0), child);
            status
        };
        assert!(libc::WIFEXITED(status));
        assert_eq!(libc::WEXITSTATUS(status), 15);
    }
}
