//! What Loope knows of git without running it.

mod branches;
mod objects;
pub mod patch_budget;

pub(crate) use branches::is_loopes;
pub use branches::{Branch, Refs};
pub use objects::{Base, Change, ChangeKind, CommitId, TreeId, UNCOMMITTED, moved_aside};
