//! The C library. It checks and converts arguments, and delegates to the Rust crate.
//!
//! Doc comments on exported items become `numfuse.h`, so they speak of the C names.
//!
//! # Safety
//!
//! Every function has one contract: a pointer is null, or valid for what the header says it holds.

#![allow(clippy::missing_safety_doc)]

mod definitions;
mod dlpack;
mod evaluate;
mod expression;
mod features;
mod options;
mod pointer;
mod query;
mod status;
mod tensor;
mod value;
