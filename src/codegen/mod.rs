//! From lane programs to machine code, and the ownership of that code.

mod vector_loop;
#[cfg(target_arch = "x86_64")]
mod wide;
