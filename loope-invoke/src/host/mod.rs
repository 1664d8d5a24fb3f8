//! The real host: it does what runs and ticks ask for, and reports what happened.

mod furnished;
mod places;
mod probes;
mod real;
mod reports;
mod setup;

pub(crate) use furnished::Work;
pub(crate) use real::RealHost;
