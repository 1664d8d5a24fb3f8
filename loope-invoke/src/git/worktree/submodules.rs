//! The submodules that a folder's index names.

use std::path::Path;

use loope_store::dir::Dir;

use super::state::WorkTree;
use crate::error::Result;
use crate::git::command::Git;
use crate::git::disarm::disarm;

impl WorkTree {
    /// The submodules in the index, with their commits.
    pub(crate) fn submodules(git: &Git) -> Result<Vec<(String, String)>> {
        if !git.dir().join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        git.gitlinks()
    }

    /// The same in or below `workspace`, once git can safely be run in them.
    pub(crate) fn disarmed_submodules(
        git: &Git,
        workspace: &Path,
    ) -> Result<Vec<(String, String)>> {
        let submodules = Self::submodules(git)?;
        if !submodules.is_empty() {
            disarm(git, &Dir::open(workspace)?, submodules.clone())?;
        }
        Ok(submodules)
    }
}
