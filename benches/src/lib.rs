//! What Loope's benchmarks share: choosing cases, timing them, and a throwaway project.
//!
//! `docs/performance.md` says how to run them.

mod lab;
mod suite;

pub use lab::Lab;
pub use suite::{Size, Suite, median, sample, seconds};

/// A benchmark that goes wrong has no figure to give.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Fails with `problem` unless the measured work had the outcome that it should.
pub fn ensure(holds: bool, problem: impl Into<String>) -> Result {
    if holds { Ok(()) } else { Err(problem.into().into()) }
}
