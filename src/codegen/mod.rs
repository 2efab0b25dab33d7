//! From lane programs to machine code, and the ownership of that code.

mod vector_loop;
