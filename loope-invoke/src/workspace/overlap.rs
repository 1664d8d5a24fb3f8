//! Measuring how much of an agent's commit the files of its turn have.

use std::collections::{BTreeMap, BTreeSet};

use loope_core::git::{CommitId, TreeId};
use loope_core::only_copy::Overlap;

use crate::error::Result;
use crate::git::Git;

/// The files that a turn has left.
pub(super) struct TurnsFiles<'a> {
    /// It has the agent's objects.
    pub(super) git: &'a Git,
    pub(super) tree: &'a TreeId,
    /// Where the agent found `HEAD`.
    pub(super) base: Option<&'a CommitId>,
}

impl TurnsFiles<'_> {
    /// For the change that leads from `fork` to `tip`. Without a `fork`, all of `tip` is new.
    pub(super) fn overlap_with(&self, fork: Option<&str>, tip: &str) -> Result<Overlap> {
        let fork = match fork {
            Some(fork) => TreeId::new(fork),
            None => TreeId::new(self.git.run(&["hash-object", "-t", "tree", "--stdin"]).text()?),
        };
        let tip = TreeId::new(tip);
        let changed = self.paths(&fork, &tip)?;
        let differing = &changed & &self.paths(&tip, self.tree)?;
        let mut overlap =
            Overlap { changed: changed.len(), differing: differing.len(), ..Overlap::default() };
        if differing.is_empty() {
            return Ok(overlap);
        }
        let base = self.base.map_or(fork.clone(), |base| TreeId::new(&**base));
        let edited = &self.paths(&fork, self.tree)? & &self.paths(&base, self.tree)?;
        overlap.undone = differing.difference(&edited).count();
        let own = self.lines(&fork, &tip)?;
        let of_the_files = self.lines(&base, self.tree)?;
        for path in &differing {
            let lines = own.get(path).copied().unwrap_or(0);
            overlap.lines += lines;
            // More work on one file does not make up for less on another.
            overlap.lines_in_the_files += lines.min(of_the_files.get(path).copied().unwrap_or(0));
        }
        Ok(overlap)
    }

    pub(super) fn overlap_with_a_stash(&self, stash: &CommitId) -> Result<Overlap> {
        let mut overlap = self.overlap_with(Some(&format!("{stash}^1")), stash)?;
        // `git stash -u` keeps the untracked files in a third parent.
        if let Some(third) = self.git.resolve(&format!("{stash}^3"))? {
            let untracked = self.overlap_with(None, &third)?;
            overlap.changed += untracked.changed;
            overlap.differing += untracked.differing;
            overlap.undone += untracked.undone;
            overlap.lines += untracked.lines;
            overlap.lines_in_the_files += untracked.lines_in_the_files;
        }
        Ok(overlap)
    }

    fn paths(&self, from: &TreeId, to: &TreeId) -> Result<BTreeSet<String>> {
        self.git.changed_paths(from, to).map(BTreeSet::from_iter)
    }

    /// How many lines change in each path. A binary file counts as one.
    fn lines(&self, from: &TreeId, to: &TreeId) -> Result<BTreeMap<String, u64>> {
        let extents = self.git.extents(from, to)?.into_iter();
        Ok(extents
            .map(|it| (it.path, it.lines.map_or(1, |(added, removed)| added + removed)))
            .collect())
    }
}
