//! Runs: starting them, reading them and taking them up again.

mod begin;
mod contract;
mod drive;
mod orphans;
mod stored;

pub use contract::Contract;
pub(super) use drive::Claimed;
pub(super) use orphans::{orphans, rescue};
