//! The integration tests, in one binary.

mod corpus;
mod exact;
mod indexing;
mod layouts;
mod random;
mod reductions;
mod support;
mod cranelift;
mod runtime;
