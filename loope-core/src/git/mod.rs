//! What Loope knows of git without running it.

mod branches;
mod dropped_lines;
mod objects;
pub mod patch_budget;

pub(crate) use branches::is_loopes;
pub use branches::{Branch, Refs};
pub use dropped_lines::{DroppedLine, dropped_in_a_merge, dropped_lines};
pub use objects::{Base, Change, ChangeKind, CommitId, NOBODY, TreeId, UNCOMMITTED, moved_aside};
