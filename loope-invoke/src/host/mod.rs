//! The real host: it does what runs and ticks ask for, and reports what happened.
//!
//! Each file has one port of `loope_core::host`, or one kind of place.

mod agents;
mod checkout;
mod clone;
mod commands;
mod memory;
mod owner;
mod probes;
mod real;
mod records;
mod reports;
mod results;
mod scratch;
mod secrets;
mod setup;
mod trees;
mod workspace;

pub(crate) use owner::Owner;
pub(crate) use real::RealHost;
