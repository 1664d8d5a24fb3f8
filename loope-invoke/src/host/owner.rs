//! The run or loop that a host works for.

use loope_core::git::CommitId;
use loope_core::host::Files;
use loope_store::dir::Dir;
use loope_store::steps::StepFiles;

use crate::error::Result;
use crate::workspace::Pool;

#[derive(Clone)]
pub(crate) struct Owner {
    /// Its own folder in `.loope/`.
    pub(crate) home: Dir,
    /// Names the refs that keep its trees alive.
    pub(crate) key: String,
    /// The commit that a workspace's HEAD is at.
    pub(crate) head: CommitId,
    /// Where steps work, relative to the project's top.
    pub(crate) folder: String,
    pub(crate) pool: Pool,
}

impl Owner {
    /// Creates the folder for a step's `files`.
    pub(super) fn step_files(&self, files: &Files) -> Result<StepFiles> {
        Ok(StepFiles::make(&self.home, files)?)
    }
}
