//! What cleaning reports.

use serde::Serialize;

/// What `Project::clean` removed, or would remove.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Cleaned {
    /// Runs, logs, merged branches and workspaces.
    pub removed: Vec<Removed>,
    /// A sentence for each thing that is old enough and stays all the same.
    pub kept: Vec<String>,
    /// The bytes freed.
    pub bytes: u64,
}

/// One thing that was removed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Removed {
    /// Such as `run 0001-add-login`.
    pub what: String,
    /// Its size.
    pub bytes: u64,
}

impl Cleaned {
    pub(super) fn add(&mut self, what: String, bytes: u64) {
        self.bytes += bytes;
        self.removed.push(Removed { what, bytes });
    }
}
