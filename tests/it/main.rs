//! The integration tests, in one binary.

#[cfg(feature = "cli")]
mod cli;
mod corpus;
mod cranelift;
mod exact;
mod indexing;
mod layouts;
#[cfg(feature = "ndarray")]
mod ndarray;
mod math;
mod random;
mod reductions;
mod runtime;
mod support;
mod wide;
