//! From lane programs to machine code, and the ownership of that code.
//!
//! [`unroll`] lays a program out on registers of one size. `cranelift` turns that into a
//! 128-bit loop for any kernel on either architecture, and `wide` into an AVX2 or AVX-512 loop.

mod clock;
mod code;
mod cranelift;
mod estimate;
mod kernel;
pub(crate) mod permission;
mod scalar;
mod unroll;
mod vector_loop;
#[cfg(target_arch = "x86_64")]
mod wide;

pub(crate) use clock::generation_time;
pub(crate) use kernel::{CompiledKernel, Flavor, Machine, Traffic};
pub(crate) use scalar::{DECLINED, Interface, Port, ScalarCode};
pub(crate) use vector_loop::{Cursor, Stop};
