//! The real host: it does what runs and ticks ask for, and reports what happened.

mod places;
mod real;

pub(crate) use places::Work;
pub(crate) use real::RealHost;
