//! Shares numbered tasks among threads, and keeps the caller informed.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use smallvec::SmallVec;

use super::{Report, pool, streaming};
use crate::cancel::Monitor;
use crate::error::{Error, Result};

/// The least work for each thread, in nanoseconds, that pays for handing it over.
const LEAST_SHARE: f64 = 1500.0;

/// The threads of one call, and what they have done.
pub(super) struct Crew<'m> {
    pub threads: usize,
    pub monitor: Option<Monitor<'m>>,
    /// The estimated nanoseconds of the whole call, and of the work that is finished.
    pub total: f64,
    pub finished: f64,
    pub report: Report,
}

/// A run of tasks. Each thread starts on its own, and so meets the same data on every call.
#[repr(align(128))]
struct Queue {
    next: AtomicUsize,
    end: usize,
}

/// The tasks that one thread gets.
pub(super) struct Tasks<'a> {
    queues: &'a [Queue],
    current: usize,
    exhausted: usize,
    /// Is set once an error has been recorded.
    stopped: &'a AtomicBool,
    /// Is called before each task, on the caller's thread only.
    poll: Option<&'a mut dyn FnMut()>,
}

impl Tasks<'_> {
    /// Lets the monitor run, and is an error if the call has stopped. A long task should ask.
    pub fn go_on(&mut self) -> Result<()> {
        if let Some(poll) = &mut self.poll {
            poll();
        }
        if self.stopped.load(Relaxed) { Err(Error::interrupted()) } else { Ok(()) }
    }
}

impl Iterator for Tasks<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        self.go_on().ok()?;
        while self.exhausted < self.queues.len() {
            let queue = &self.queues[self.current];
            let task = queue.next.fetch_add(1, Relaxed);
            if task < queue.end {
                return Some(task);
            }
            self.current = (self.current + 1) % self.queues.len();
            self.exhausted += 1;
        }
        None
    }
}

impl Crew<'_> {
    /// How many threads are worth using on this many `nanoseconds` of work.
    pub fn threads_for(&self, nanoseconds: f64) -> usize {
        self.threads.min((nanoseconds / LEAST_SHARE) as usize).max(1)
    }

    /// Has each thread `work` through its tasks, of `count` that take `nanoseconds` in all.
    pub fn run(
        &mut self,
        count: usize,
        nanoseconds: f64,
        work: impl Fn(Tasks<'_>, &mut Report) -> Result<()> + Sync,
    ) -> Result<()> {
        let threads = self.threads_for(nanoseconds).min(count);
        let start = |thread: usize| (count as u128 * thread as u128 / threads as u128) as usize;
        let queue =
            |thread| Queue { next: AtomicUsize::new(start(thread)), end: start(thread + 1) };
        // Filled in place, since it is too large to move cheaply.
        let mut queues = SmallVec::<[Queue; 64]>::new();
        queues.extend((0..threads).map(queue));

        let (outcome, stopped) = (Mutex::new(Ok(self.report)), AtomicBool::new(false));
        let record = |result: Result<Report>| match (
            &mut *outcome.lock().expect("recording does not panic"),
            result,
        ) {
            (Ok(total), Ok(report)) => *total += report,
            (outcome @ Ok(_), error) => {
                *outcome = error;
                stopped.store(true, Relaxed);
            }
            (Err(_), _) => {}
        };
        let take_part = |current: usize, poll: Option<&mut dyn FnMut()>| {
            let mut report = Report::default();
            let poll = poll.map(|poll| poll as &mut dyn FnMut());
            let tasks = Tasks { queues: &queues, current, exhausted: 0, stopped: &stopped, poll };
            let result = work(tasks, &mut report);
            streaming::fence();
            record(result.map(|()| report));
        };

        let mut poll = || {
            let Some(monitor) = &mut self.monitor else { return };
            let left: usize =
                queues.iter().map(|it| it.end.saturating_sub(it.next.load(Relaxed))).sum();
            let done = self.finished + nanoseconds * (1.0 - left as f64 / count as f64);
            if monitor((done / self.total).min(1.0)).is_break() {
                self.monitor = None;
                record(Err(Error::interrupted()));
            }
        };
        if threads == 1 {
            take_part(0, Some(&mut poll));
        } else {
            let cost = Duration::from_nanos(nanoseconds as u64);
            let worker = |number| take_part(number, None);
            pool::share(threads, cost, &worker, || take_part(0, Some(&mut poll)));
        }
        self.finished += nanoseconds;
        self.report = outcome.into_inner().expect("recording does not panic")?;
        Ok(())
    }
}
