//! Runs Loope.

pub mod process;
