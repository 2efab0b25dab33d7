//! Stopping runs, and limiting them.

use std::ops::ControlFlow;
use std::sync::mpsc;
use std::thread;

use numfuse::{ArrayView, Cancel, DType, ErrorKind, Expression, Layout, Value};

use crate::support::{all_backends, interpreter, label, on_threads, run};

/// Zeros that take no memory.
fn zeros(length: usize) -> Value<'static> {
    let layout = Layout::strided(DType::Float64, &[length], &[0]);
    ArrayView::from_bytes(&[0; 8], 0, layout).unwrap().into()
}

#[test]
fn another_thread_stops_a_run_that_would_never_end() {
    for (options, threads) in all_backends().into_iter().zip([1, 2].into_iter().cycle()) {
        let (mut options, cancel) = (on_threads(options, threads), Cancel::new());
        options.cancel = Some(cancel.clone());
        let (started, is_started) = mpsc::channel();
        let canceller = thread::spawn(move || is_started.recv().map(|()| cancel.cancel()));
        let mut monitor = |_| {
            started.send(()).ok();
            ControlFlow::Continue(())
        };
        let expression = Expression::with_options("sum(x)", options.clone()).unwrap();
        let inputs = [zeros(1 << 50)];
        let error = expression.prepare(&inputs, &[]).unwrap().run(Some(&mut monitor)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Interrupted, "{}", label(&options));
        canceller.join().unwrap().unwrap();
    }
}

#[test]
fn a_switch_stops_only_its_own_clone_until_it_is_reset() {
    for options in all_backends() {
        let (shared, cancel) = (Expression::with_options("x + 1", options).unwrap(), Cancel::new());
        let (own, inputs, mut out) = (shared.with_cancel(&cancel), [zeros(1)], vec![0.0]);
        let mut bound = own.bind(&inputs, &[(&mut out).into()]).unwrap();
        cancel.cancel();
        assert_eq!(own.eval(&inputs).unwrap_err().kind(), ErrorKind::Interrupted);
        assert!(bound.run(&inputs, &mut [(&mut out).into()]).is_err() && out == [0.0]);
        assert!(shared.eval(&inputs).is_ok());
        cancel.reset();
        assert!(bound.run(&inputs, &mut [(&mut out).into()]).is_ok() && out == [1.0]);
    }
}

#[test]
fn the_interpreter_reports_progress_and_obeys_a_monitor() {
    let expression = Expression::with_options("max(exp(x) + 1)", interpreter()).unwrap();
    let (inputs, mut shares) = ([zeros(100_000)], Vec::new());
    let mut monitor = |done| {
        shares.push(done);
        if shares.len() == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let error = expression.prepare(&inputs, &[]).unwrap().run(Some(&mut monitor)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
    assert!(matches!(shares[..], [a, b, c] if 0.0 < a && a < b && b < c && c < 1.0), "{shares:?}");
}

#[test]
fn the_interpreter_counts_its_temporaries_against_the_limit() {
    let mut options = interpreter();
    options.limits.allocated_bytes = 20_000;
    // Each temporary is freed in its turn.
    assert!(run("sum(x + 1 + 2 + 3 + 4)", &[zeros(1000)], &options).is_ok());
    let error = run("sum(x + 1)", &[zeros(1 << 30)], &options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}
