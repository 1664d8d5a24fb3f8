//! Git: reading and combining trees, showing how they differ, and keeping them.
//!
//! Paths are relative to the project's top.

use super::port::Port;
use crate::git::{Branch, Change, CommitId, TreeId};
use crate::only_copy::Pins;
use crate::record::DiffStat;

/// Starts the name of the pin of each tree that [`Trees`] puts together.
pub const TRIAL: &str = "trial-";

/// Reading and combining trees.
pub trait Trees: Port {
    fn changes(&mut self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>, Self::Error>;

    /// A file's text in `tree`. `None` if it is missing, not a file, or over 1 MiB.
    fn read(&mut self, tree: &TreeId, path: &str) -> Result<Option<String>, Self::Error>;

    /// The diff without context lines or binary files, cut off after a few MiB.
    fn patch(&mut self, from: &TreeId, to: &TreeId) -> Result<String, Self::Error>;

    /// A copy of `onto` in which each of `paths` is as in `from`. A path that `from` lacks is
    /// deleted.
    fn overlay(
        &mut self,
        onto: &TreeId,
        from: &TreeId,
        paths: &[String],
    ) -> Result<TreeId, Self::Error>;

    /// A copy of `tree` with new content in some of its files, given as path and text.
    fn replace(&mut self, tree: &TreeId, texts: &[(&str, &str)]) -> Result<TreeId, Self::Error>;

    /// The files of `tree` that are among `paths`, or in a folder that is. A link counts as a file.
    /// The empty path is the project's top.
    fn files_under(&mut self, tree: &TreeId, paths: &[String]) -> Result<Vec<String>, Self::Error>;

    fn changed_paths(&mut self, from: &TreeId, to: &TreeId) -> Result<Vec<String>, Self::Error> {
        let changes = self.changes(from, to)?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }
}

/// How much of a file a change touches.
#[derive(Clone, Debug, PartialEq)]
pub struct Extent {
    pub path: String,
    /// Where it was, if it was renamed.
    pub from: Option<String>,
    /// Lines added and removed; `None` if it is binary.
    pub lines: Option<(u64, u64)>,
}

/// Trees and their differences, as people and agents are shown them.
pub trait Diffs: Port {
    /// The first `limit` bytes of the diff for a prompt, and whether that is all of it.
    fn diff(
        &mut self,
        from: &TreeId,
        to: &TreeId,
        limit: usize,
    ) -> Result<(String, bool), Self::Error>;

    fn extents(&mut self, from: &TreeId, to: &TreeId) -> Result<Vec<Extent>, Self::Error>;

    fn stat(&mut self, from: &TreeId, to: &TreeId) -> Result<DiffStat, Self::Error>;

    /// The lines in `tree` that match an extended regular expression, each as path and text.
    fn grep(&mut self, tree: &TreeId, pattern: &str) -> Result<Vec<(String, String)>, Self::Error>;
}

/// Keeping trees: as pins, commits and branches.
pub trait RefWriter: Port {
    /// Keeps the tree or commit `object` safe from `git gc`, under `name`.
    fn pin(&mut self, name: &str, object: &str) -> Result<(), Self::Error>;

    /// All that is pinned for this run or loop.
    fn pins(&mut self) -> Result<Pins, Self::Error>;

    fn unpin(&mut self, names: &[String]) -> Result<(), Self::Error>;

    fn commit(
        &mut self,
        tree: &TreeId,
        parent: &CommitId,
        message: &str,
    ) -> Result<CommitId, Self::Error>;

    /// Points the branch `wanted` at `commit`, and returns it. If someone else has moved that
    /// branch, a similar name is used. A folder without git gets no branch.
    fn publish(
        &mut self,
        wanted: &Branch,
        commit: &CommitId,
    ) -> Result<Option<Branch>, Self::Error>;
}
