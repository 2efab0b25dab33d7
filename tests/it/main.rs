//! The integration tests, in one binary.

#[cfg(feature = "cli")]
mod cli;
mod corpus;
mod cranelift;
mod exact;
mod indexing;
mod layouts;
mod limits;
mod math;
#[cfg(feature = "ndarray")]
mod ndarray;
mod random;
mod reductions;
mod runtime;
mod support;
mod syntax;
mod typing;
mod wide;
