//! A `TMPDIR` of its own for what runs in one workspace or clone.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use loope_core::naming::stable_hash;
use loope_store::StoreError;
use loope_store::dir::Dir;

use super::added_worktrees::added_worktrees;
use super::environment::Environment;
use crate::error::Result;

/// Dropping it removes the folder, unless a step has added a git worktree there. That may have work
/// which is yet to be saved.
pub(crate) struct TempFolder {
    outer: Dir,
    name: String,
    workspace: PathBuf,
}

impl TempFolder {
    /// An empty one for a step in `workspace`. `seat` tells it from those that work there at the same
    /// time.
    pub(crate) fn for_steps_in(env: &Environment, workspace: &Path, seat: usize) -> Result<Self> {
        let name = format!("{}{seat}", start_of_the_name(workspace));
        let outer = env.temp_dir();
        let outer =
            Dir::open(&outer.canonicalize().map_err(|error| StoreError::io(&outer, error))?)?;
        outer.remove_all(&name)?;
        let path = outer.path().join(&name);
        DirBuilder::new()
            .mode(0o700)
            .create(&path)
            .map_err(|error| StoreError::io(&path, error))?;
        Ok(Self { outer, name, workspace: workspace.into() })
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.outer.path().join(&self.name)
    }
}

/// Short, for sockets; and the same each time, so that a kill leaves no more than one.
fn start_of_the_name(workspace: &Path) -> String {
    let hash = stable_hash(workspace.as_os_str().as_encoded_bytes()) >> 16;
    format!("loope-{hash:012x}-")
}

/// For a `worktree` whose work is saved. It does nothing unless that lies in the temporary folder of a
/// step in `workspace`.
pub(crate) fn remove_the_temp_folder_around(worktree: &Path, workspace: &Path) {
    let start = start_of_the_name(workspace);
    for folder in worktree.ancestors() {
        if let Some((outer, name)) = folder.parent().zip(folder.file_name())
            && name.to_string_lossy().starts_with(&start)
        {
            let _ = Dir::open(outer).and_then(|outer| outer.remove_all(name));
        }
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        let worktrees = added_worktrees(&self.workspace);
        if worktrees.iter().any(|(_, folder)| folder.starts_with(self.path())) {
            return;
        }
        // The next step in that workspace removes whatever resists now.
        let _ = self.outer.remove_all(&self.name);
    }
}
