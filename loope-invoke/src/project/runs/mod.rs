//! Runs: starting them, reading them and taking them up again.

mod begin;
mod contract;
mod drive;
mod stored;

pub use contract::Contract;
pub(super) use drive::Claimed;
