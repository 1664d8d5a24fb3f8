//! Trees, diffs and refs, through the `git` program.

use std::path::PathBuf;

use loope_core::git::patch_budget::{LARGEST_PATCH, SmallFilesFirst};
use loope_core::git::{Branch, Change, CommitId, TreeId};
use loope_core::host::{Diffs, Extent, RefWriter, Trees};
use loope_core::only_copy::Pins;
use loope_core::record::DiffStat;
use loope_core::text::decode_lossy;

use super::real::{Comparison, Listing, RealHost};
use crate::error::Result;

const LARGEST_FILE: usize = 1 << 20;
const MOST_LISTINGS: usize = 4;

impl RealHost<'_> {
    /// An index file in which git can put a tree together.
    fn scratch_index(&mut self) -> Result<PathBuf> {
        Ok(self.scratch.dir(self.session.repo)?.path().join("index"))
    }
}

impl Trees for RealHost<'_> {
    fn changes(&mut self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        if from == to {
            return Ok(Vec::new());
        }
        if self.last_comparison.from != *from || self.last_comparison.to != *to {
            let changes = self.git.differences(from, to)?.into_iter().map(Into::into).collect();
            self.last_comparison = Comparison { from: from.clone(), to: to.clone(), changes };
        }
        Ok(self.last_comparison.changes.clone())
    }

    fn read(&mut self, tree: &TreeId, path: &str) -> Result<Option<String>> {
        let bytes = self.git.read(tree, path, LARGEST_FILE)?;
        Ok(bytes.map(|bytes| decode_lossy(&bytes).into_owned()))
    }

    fn files_under(&mut self, tree: &TreeId, paths: &[String]) -> Result<Vec<String>> {
        if let Some(known) = self.listings.iter().find(|it| it.tree == *tree && it.paths == paths) {
            return Ok(known.files.clone());
        }
        let files = self.git.files_under(tree, paths)?;
        self.listings.truncate(MOST_LISTINGS - 1);
        let listing = Listing { tree: tree.clone(), paths: paths.to_vec(), files: files.clone() };
        self.listings.insert(0, listing);
        Ok(files)
    }

    fn patch(&mut self, from: &TreeId, to: &TreeId) -> Result<String> {
        let (mut bytes, is_whole) = self.git.readable_diff(from, to, 0).head(LARGEST_PATCH)?;
        if !is_whole {
            drop(bytes);
            let mut patch = SmallFilesFirst::default();
            self.git.readable_diff(from, to, 0).stream(&mut |piece| {
                patch.push(piece);
                Ok(true)
            })?;
            bytes = patch.finish();
        }
        Ok(self.session.repo.mask(&String::from_utf8_lossy(&bytes)))
    }

    fn overlay(&mut self, onto: &TreeId, from: &TreeId, paths: &[String]) -> Result<TreeId> {
        if paths.is_empty() || onto == from {
            return Ok(onto.clone());
        }
        let index = self.scratch_index()?;
        let mut make = || self.git.overlay(onto, from, paths, &index);
        self.git.pin_trial(&self.owner.key, &self.owner.head, &mut make)
    }

    fn replace(&mut self, tree: &TreeId, texts: &[(&str, &str)]) -> Result<TreeId> {
        let mut make = || self.git.replace(tree, texts);
        self.git.pin_trial(&self.owner.key, &self.owner.head, &mut make)
    }
}

impl Diffs for RealHost<'_> {
    fn diff(&mut self, from: &TreeId, to: &TreeId, limit: usize) -> Result<(String, bool)> {
        let (bytes, is_whole) = self.git.readable_diff(from, to, 3).head(limit)?;
        Ok((String::from_utf8_lossy(&bytes).into(), is_whole))
    }

    fn extents(&mut self, from: &TreeId, to: &TreeId) -> Result<Vec<Extent>> {
        self.git.extents(from, to)
    }

    fn stat(&mut self, from: &TreeId, to: &TreeId) -> Result<DiffStat> {
        self.git.stat(from, to)
    }

    fn grep(&mut self, tree: &TreeId, pattern: &str) -> Result<Vec<(String, String)>> {
        self.git.grep(tree, pattern)
    }
}

impl RefWriter for RealHost<'_> {
    fn pin(&mut self, name: &str, object: &str) -> Result<()> {
        self.git.pin(&self.owner.key, name, object)
    }

    fn pins(&mut self) -> Result<Pins> {
        self.git.pins(&self.owner.key)
    }

    fn unpin(&mut self, names: &[String]) -> Result<()> {
        self.git.unpin(&self.owner.key, names)
    }

    fn commit(&mut self, tree: &TreeId, parent: &CommitId, message: &str) -> Result<CommitId> {
        let mut make = || self.git.commit(tree, Some(parent), message);
        self.git.pin_new_commit(&self.owner.key, "newest-commit", Some(tree), &mut make)
    }

    fn publish(&mut self, wanted: &Branch, commit: &CommitId) -> Result<Option<Branch>> {
        if !self.session.repo.is_git {
            self.pin("result", commit)?;
            return Ok(None);
        }
        self.git.publish(&self.owner.key, wanted, commit).map(Some)
    }
}
