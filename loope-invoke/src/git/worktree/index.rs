//! Changes to the private index that no look at the folder would make.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use loope_store::StoreError;

use super::state::WorkTree;
use crate::error::Result;
use crate::git::path::{fields, os_path};

impl WorkTree {
    /// Takes new files out of the index and all later snapshots, and leaves them on disk.
    pub(crate) fn leave_out(&mut self, paths: &[String]) -> Result<()> {
        self.left_out.extend(paths.iter().cloned());
        self.git.update_index(&["--force-remove"], paths).map(drop)
    }

    /// Takes tracked files out of the index. The next snapshot sees those on disk as new.
    pub(crate) fn untrack(&mut self, paths: &[String]) -> Result<()> {
        self.is_ahead |= !paths.is_empty();
        self.git.update_index(&["--force-remove"], paths).map(drop)
    }

    /// Puts `entries` into the index, given as `git ls-files --stage` lists them.
    pub(crate) fn track(&mut self, entries: Vec<String>) -> Result<()> {
        self.is_ahead |= !entries.is_empty();
        self.git.enter(entries)
    }

    /// Makes snapshots see files that are marked assume-unchanged or skip-worktree.
    pub(crate) fn reveal_hidden_edits(&self) -> Result<()> {
        let output = self.git.run(&["ls-files", "-v", "-z"]).bytes()?;
        let hidden: Vec<_> = fields(&output)
            .filter_map(|line| Some(line.strip_prefix(['h', 's', 'S'])?.get(1..)?.to_owned()))
            .filter(|path| self.git.dir().join(os_path(path)).symlink_metadata().is_ok())
            .collect();
        if !hidden.is_empty() {
            for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                self.git.update_index(&[flag], &hidden)?;
            }
        }
        Ok(())
    }

    /// Copies an index with its time, by which git knows which entries it cannot trust.
    pub(crate) fn copy_index(from: &Path, to: &Path) -> Result<()> {
        let copy = || {
            let mut source = File::open(from)?;
            let draft = to.with_extension("new");
            let mut target = File::create(&draft)?;
            io::copy(&mut source, &mut target)?;
            target.set_modified(source.metadata()?.modified()?)?;
            fs::rename(draft, to)
        };
        match copy() {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(StoreError::io(to, error).into())
            }
            _ => Ok(()),
        }
    }
}
