//! Stopping a run that is under way.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Is told the share of a long run that is done, on the calling thread, and may stop it.
pub type Monitor<'a> = &'a mut dyn FnMut(f64) -> std::ops::ControlFlow<()>;

/// A switch that stops runs, from any thread. Its clones are the same switch.
///
/// Give it to [`Options::cancel`](crate::Options::cancel) or to
/// [`Expression::with_cancel`](crate::Expression::with_cancel). While it is on, a run that is under
/// way soon fails with [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted), and a new one
/// fails at once. The outputs of a stopped run may be partly written.
///
/// ```
/// use numfuse::{Cancel, ErrorKind, Expression};
///
/// let (cancel, x) = (Cancel::new(), vec![1.0; 100_000]);
/// let endless = Expression::new("sum(sin(x[:, None, None] * x[:, None] + x))")?;
/// let endless = endless.with_cancel(&cancel);
/// std::thread::spawn(move || cancel.cancel());
/// assert_eq!(endless.eval(&[(&x).into()]).unwrap_err().kind(), ErrorKind::Interrupted);
/// # Ok::<(), numfuse::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// A switch that is off.
    pub fn new() -> Cancel {
        Cancel::default()
    }

    /// Turns it on. This only stores a flag, so a signal handler may call it.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Turns it off, so that later runs go ahead.
    pub fn reset(&self) {
        self.0.store(false, Relaxed);
    }

    /// Whether it is on.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}

impl PartialEq for Cancel {
    fn eq(&self, other: &Cancel) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Cancel {}
