//! What Loope knows of git without running it.

mod branches;
mod objects;
pub mod patch_budget;

pub use branches::{Branch, Refs};
pub use objects::{Base, Change, ChangeKind, CommitId, TreeId, moved_aside};
