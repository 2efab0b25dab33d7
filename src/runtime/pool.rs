//! The private worker threads.
//!
//! A job of a few microseconds is only worth sharing with a thread that is already awake, so
//! a worker spins for a moment before it sleeps. The caller never waits for one to arrive: it
//! works through the job itself, and then waits only for those that did join.

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::fork;

const SPIN: Duration = Duration::from_micros(200);
/// A shorter job is over before a sleeping worker can wake.
const WORTH_WAKING: Duration = Duration::from_micros(100);

/// [`Pool::state`] holds the job's number, this bit while it can be joined, and below that
/// the count of workers inside it.
const OPEN: u64 = 1 << 31;
const INSIDE: u64 = OPEN - 1;
const NEXT_JOB: u64 = OPEN << 1;

/// Is given the number of the thread that runs it, which is zero for the caller.
type Job<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Default)]
struct Pool {
    /// The child of a `fork` has none of the workers, and needs a pool of its own.
    generation: usize,
    state: AtomicU64,
    job: AtomicPtr<Job<'static>>,
    /// How many threads the job wants, the caller included.
    threads: AtomicUsize,
    sleepers: AtomicUsize,
    /// Held for the length of a job. Another caller does not wait for it, and works alone.
    roster: Mutex<Roster>,
}

#[derive(Default)]
struct Roster {
    workers: Vec<Thread>,
    /// When a job last went without the sleeping workers.
    passed_over: Option<Instant>,
}

static POOL: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());

fn pool() -> &'static Pool {
    let generation = fork::generation();
    loop {
        let old = POOL.load(Acquire);
        // SAFETY: a pool is never freed.
        if let Some(pool) = unsafe { old.as_ref() }.filter(|it| it.generation == generation) {
            return pool;
        }
        let new = Box::into_raw(Box::new(Pool { generation, ..Pool::default() }));
        // The loser of a race leaks one empty pool.
        POOL.compare_exchange(old, new, Release, Relaxed).ok();
    }
}

/// Runs `own` on this thread, and meanwhile `job` on any of `threads - 1` workers that arrive
/// in time. `cost` is how long it would all take on one thread.
pub(super) fn share(threads: usize, cost: Duration, job: Job<'_>, own: impl FnOnce()) {
    let pool = pool();
    let Ok(mut roster) = pool.roster.try_lock() else { return own() };
    let asleep = roster.workers.len() + 1 < threads || pool.sleepers.load(Relaxed) > 0;
    // Short jobs wake the workers only if they come in quick succession.
    let wakes = cost >= WORTH_WAKING
        || asleep
            && roster.passed_over.replace(Instant::now()).is_some_and(|it| it.elapsed() < SPIN);

    pool.job.store(ptr::from_ref(&job).cast_mut().cast(), Relaxed);
    pool.threads.store(threads, Relaxed);
    pool.state.fetch_add(NEXT_JOB | OPEN, SeqCst);
    let _closes = CloseOnDrop(pool);
    if wakes {
        if pool.sleepers.load(SeqCst) > 0 {
            roster.workers.iter().take(threads - 1).for_each(Thread::unpark);
        }
        for number in roster.workers.len() + 1..threads {
            let builder = thread::Builder::new().name(format!("numfuse-{number}"));
            // Where the system refuses a thread, those that we have do the work.
            let Ok(worker) = builder.spawn(move || pool.work(number)) else { break };
            roster.workers.push(worker.thread().clone());
        }
    }
    own();
}

/// Keeps the job's borrows alive until the last worker has left, also while unwinding.
struct CloseOnDrop(&'static Pool);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.state.fetch_and(!OPEN, SeqCst);
        while !spin_until(|| self.0.state.load(Acquire) & INSIDE == 0) {
            thread::sleep(SPIN / 4);
        }
    }
}

impl Pool {
    fn work(&self, number: usize) {
        let mut last_job = 0;
        loop {
            let offered = move |state: u64| {
                state & OPEN != 0
                    && state / NEXT_JOB != last_job
                    && number < self.threads.load(Relaxed)
            };
            if !spin_until(|| offered(self.state.load(Acquire))) {
                self.sleepers.fetch_add(1, SeqCst);
                if !offered(self.state.load(SeqCst)) {
                    thread::park();
                }
                self.sleepers.fetch_sub(1, SeqCst);
            }
            let join = |state| offered(state).then_some(state + 1);
            if let Ok(state) = self.state.try_update(Acquire, Acquire, join) {
                last_job = state / NEXT_JOB;
                // SAFETY: we joined an open job, so its caller waits until we leave.
                unsafe { (*self.job.load(Relaxed))(number) };
                self.state.fetch_sub(1, Release);
            }
        }
    }
}

/// Whether `ready` came true within [`SPIN`].
fn spin_until(ready: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..256 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > SPIN {
            return false;
        }
        // The thread that we wait for may want this core.
        thread::yield_now();
    }
}
