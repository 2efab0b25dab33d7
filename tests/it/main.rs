//! The integration tests, in one binary.

mod corpus;
mod cranelift;
mod exact;
mod indexing;
mod layouts;
mod random;
mod reductions;
mod runtime;
mod support;
mod wide;
