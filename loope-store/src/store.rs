//! The `.loope/` folder.

use std::path::{Path, PathBuf};

use crate::dir::Dir;
use crate::error::Result;
use crate::lock::Lock;

pub const FOLDER: &str = ".loope";
/// For files that may be the only copy of someone's work. Loope never clears it.
pub const UNSAVED: &str = "unsaved";

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// The store of the project at `root`. Nothing is made until something is written.
    pub fn new(root: &Path) -> Self {
        Self { root: root.into() }
    }

    pub fn path(&self) -> PathBuf {
        self.root.join(FOLDER)
    }

    /// A folder in the store, if it exists.
    pub fn find(&self, path: &str) -> Result<Option<Dir>> {
        Dir::open(&self.root)?.private().sub(Path::new(FOLDER).join(path))
    }

    pub fn make(&self, path: &str) -> Result<Dir> {
        let top = Dir::open(&self.root)?.private().make(FOLDER)?;
        if top.stat(".gitignore")?.is_none_or(|stat| stat.st_size == 0) {
            top.write(".gitignore", "*\n")?;
        }
        top.make(path)
    }

    /// What is in [`UNSAVED`].
    pub fn unsaved(&self) -> Result<Vec<PathBuf>> {
        let Some(dir) = self.find(UNSAVED)? else { return Ok(Vec::new()) };
        Ok(dir.names()?.iter().map(|name| dir.path().join(name)).collect())
    }

    /// A temporary folder on the project's file system. Those of dead processes go first.
    pub fn scratch(&self) -> Result<Scratch> {
        let parent = self.make("tmp")?;
        let _sweeping = Lock::wait(&parent, ".lock")?;
        for name in parent.names()?.iter().filter(|name| *name != ".lock") {
            if !matches!(parent.sub(name), Ok(Some(dir)) if Lock::is_held(&dir, "lock")) {
                let _ = parent.remove_all(name);
            }
        }
        let made = tempfile::Builder::new().prefix("t").tempdir_in(parent.path());
        let folder = made.map_err(|error| parent.failed("", error))?;
        let dir = Dir::open(folder.path())?;
        Ok(Scratch { _folder: folder, _lock: Lock::wait(&dir, "lock")?, dir })
    }
}

/// A folder that is removed when this is dropped.
#[derive(Debug)]
pub struct Scratch {
    pub dir: Dir,
    _folder: tempfile::TempDir,
    _lock: Lock,
}
