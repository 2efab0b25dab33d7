//! Staying up under untrusted input.
