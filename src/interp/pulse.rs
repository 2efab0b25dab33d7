//! Lets a monitor follow and stop the interpreter.

use std::cell::{Cell, RefCell};

use crate::cancel::Monitor;
use crate::error::{Error, Result};

/// Counts the interpreter's steps, and now and then asks a monitor whether to go on.
#[derive(Default)]
pub(crate) struct Pulse<'m> {
    monitor: RefCell<Option<Monitor<'m>>>,
    expected: f64,
    steps: Cell<u64>,
    is_stopped: Cell<bool>,
}

impl<'m> Pulse<'m> {
    /// Less than a millisecond's worth.
    const INTERVAL: u64 = 1 << 13;

    pub fn new(monitor: Option<Monitor<'m>>, expected_steps: f64) -> Pulse<'m> {
        Pulse { monitor: RefCell::new(monitor), expected: expected_steps, ..Pulse::default() }
    }

    /// Counts one step. Once this is an error, it stays one.
    pub fn beat(&self) -> Result<()> {
        self.steps.update(|steps| steps + 1);
        if self.steps.get().is_multiple_of(Pulse::INTERVAL)
            && !self.is_stopped.get()
            && let Some(monitor) = &mut *self.monitor.borrow_mut()
        {
            let done = (self.steps.get() as f64 / self.expected).min(1.0);
            self.is_stopped.set(monitor(done).is_break());
        }
        if self.is_stopped.get() { Err(Error::interrupted()) } else { Ok(()) }
    }
}
