//! The API for hosts.
