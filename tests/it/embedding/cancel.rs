//! Stopping runs, and limiting them.

use numfuse::{ArrayView, Cancel, DType, ErrorKind, Expression, Layout, Value};

use crate::support::all_backends;

/// Zeros that take no memory.
fn zeros(length: usize) -> Value<'static> {
    let layout = Layout::strided(DType::Float64, &[length], &[0]);
    ArrayView::from_bytes(&[0; 8], 0, layout).unwrap().into()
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
