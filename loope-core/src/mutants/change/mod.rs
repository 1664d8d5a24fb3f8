//! What the work did to each line and each statement of a file.

mod diff;
mod edit;
mod statements;

pub(super) use edit::Edit;
pub(super) use statements::{Age, Change, Moves};
