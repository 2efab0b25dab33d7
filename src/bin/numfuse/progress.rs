//! A progress bar on standard error, for long runs on a terminal.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use numfuse::Monitor;

/// Quicker work shows no bar, which would only flicker.
const DELAY: Duration = Duration::from_millis(300);

/// The bar, which clears itself when it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(activity: &'static str, steps: u64) -> Progress {
        let style = ProgressStyle::with_template("{msg} [{wide_bar}] {percent:>3}%, {eta:>3} left")
            .expect("the template is valid")
            .progress_chars("=> ");
        let bar = ProgressBar::with_draw_target(Some(steps), ProgressDrawTarget::hidden());
        Progress(bar.with_style(style).with_message(activity).with_finish(ProgressFinish::AndClear))
    }

    /// For work of unknown length. It seldom wakes, so as not to disturb a timing.
    pub fn spinner(activity: &'static str) -> Progress {
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        if !spinner.is_hidden() {
            spinner.enable_steady_tick(DELAY);
        }
        Progress(spinner.with_message(activity))
    }

    pub fn advance(&self, steps: u64) {
        if self.0.is_hidden() && self.0.elapsed() > DELAY {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.0.inc(steps);
    }

    /// Calls `run` with a monitor that moves a bar, if anyone could see one.
    pub fn watch<T>(activity: &'static str, run: impl FnOnce(Option<Monitor<'_>>) -> T) -> T {
        const STEPS: u64 = 10_000;
        if !io::stderr().is_terminal() {
            return run(None);
        }
        let progress = Progress::new(activity, STEPS);
        run(Some(&mut |share| {
            progress.advance(((share * STEPS as f64) as u64).saturating_sub(progress.0.position()));
            ControlFlow::Continue(())
        }))
    }
}
