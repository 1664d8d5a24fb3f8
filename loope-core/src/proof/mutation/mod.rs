//! Trying mutants against the checks. [`crate::mutants`] chooses them, and the gate `mutants` puts
//! the outcome into words.
//!
//! - `sources` reads the changed files that can get one.
//! - `rounds` says which tests are tried first.
//! - `reaction` says what one run of one check shows.
//! - `budget` says how long all that may take.
//! - `trying` goes through the rounds.

mod budget;
mod fault;
mod reaction;
mod rounds;
mod sources;
mod trying;

pub(super) use budget::{Budget, LEAST_BUDGET_MS};
pub(super) use fault::{Fate, Fault, Tally};
pub(super) use sources::Sources;
pub(super) use trying::try_all;
