//! A folder seen through a private index, so that snapshots never touch the user's or the agent's.

mod index;
mod look;
mod restore;
mod snapshot;
mod state;
mod status;
mod submodules;

pub(crate) use snapshot::Written;
pub(crate) use state::{Kind, WorkTree};
