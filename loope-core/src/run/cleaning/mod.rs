//! Giving disk space back: which runs, branches and workspaces go, and in which order.

mod cleaned;
mod judge;
mod landed;
mod machine;
mod orphans;
mod ports;
mod rules;

pub use cleaned::{Cleaned, Removed};
pub use machine::{CleanOptions, clean, discard};
pub use orphans::{OrphanRefs, Unclaimed, rescue};
pub use ports::{Branches, IdleWorkspaces, LockedRun, RefStore, Storage, UnbegunRun};
