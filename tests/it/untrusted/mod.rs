//! Staying up under untrusted input.

mod code;
mod float_mode;
mod limits;
mod process;
mod programs;
