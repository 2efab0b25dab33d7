//! The API that a host program uses.

mod check;
