//! Runs: starting them, reading them and taking them up again.

mod begin;
mod candidates;
mod contract;
mod drive;
mod live;
mod orphans;
mod review;
mod sets;
mod sources;
mod steer;
mod stored;
mod take_up;

pub use contract::Contract;
pub(super) use drive::Claimed;
pub use live::Diff;
pub(super) use live::RECENT;
pub(super) use orphans::{orphans, rescue};
pub use review::Review;
pub use steer::Steering;
pub(super) use stored::await_stop;
