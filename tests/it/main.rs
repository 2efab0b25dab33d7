//! The integration tests, in one binary.

#[cfg(feature = "cli")]
mod cli;
mod complex;
mod corpus;
mod cranelift;
mod definitions;
mod embedding;
mod exact;
mod gradient;
mod indexing;
mod layouts;
mod limits;
mod math;
#[cfg(feature = "ndarray")]
mod ndarray;
mod random;
mod reductions;
mod runtime;
mod strides;
mod support;
mod syntax;
mod typing;
mod untrusted;
mod wide;
