//! A `TMPDIR` of its own for what runs in one workspace or clone.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use loope_core::naming::stable_hash;
use loope_store::StoreError;
use loope_store::dir::Dir;

use super::environment::Environment;
use crate::error::Result;

/// Dropping it removes the folder.
pub(crate) struct TempFolder {
    outer: Dir,
    name: String,
}

impl TempFolder {
    /// An empty one for a step in `workspace`. `seat` tells it from those that work there at the same
    /// time.
    pub(crate) fn for_steps_in(env: &Environment, workspace: &Path, seat: usize) -> Result<Self> {
        // Short, for sockets; and the same each time, so that a kill leaves no more than one.
        let hash = stable_hash(workspace.as_os_str().as_encoded_bytes()) >> 16;
        let name = format!("loope-{hash:012x}-{seat}");
        let outer = PathBuf::from(env.var("TMPDIR").unwrap_or("/tmp".into()));
        let outer =
            Dir::open(&outer.canonicalize().map_err(|error| StoreError::io(&outer, error))?)?;
        outer.remove_all(&name)?;
        let path = outer.path().join(&name);
        DirBuilder::new()
            .mode(0o700)
            .create(&path)
            .map_err(|error| StoreError::io(&path, error))?;
        Ok(Self { outer, name })
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.outer.path().join(&self.name)
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        // The next step in that workspace removes whatever resists now.
        let _ = self.outer.remove_all(&self.name);
    }
}
