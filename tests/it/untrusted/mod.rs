//! Staying up under untrusted input.

mod code;
mod findings;
mod float_mode;
mod limits;
mod process;
mod programs;
