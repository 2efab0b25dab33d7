//! The API that a host program uses.

mod allocation;
mod bound;
mod cancel;
mod check;
mod process;
mod scalar;

use numfuse::{Bound, Call, Cancel, Checked, Error, Expression, Options, ScalarFunction};

#[test]
fn everything_can_be_shared_between_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(Expression, Options, Cancel, Error, Checked<'_>, Call<'_>, Bound)>();
    shared::<ScalarFunction<fn(f64, f64) -> f64>>();
}
