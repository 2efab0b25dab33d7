//! Constants and functions that a host registers.
