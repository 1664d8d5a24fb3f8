//! Recording what a turn has left in a workspace: at its end, or after its process has died.
//!
//! A kill may fall at any instant, so both go by one rule: no file in the workspace is removed or
//! rewritten before the turn is pinned. Whoever finds no pin therefore finds the files as the agent
//! left them, and starts again from the index as it was before the turn.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use loope_core::git::{CommitId, TreeId};
use loope_core::host::untracked_pin;

use super::agents_commits::AgentsCommits;
use super::excursion::MovedBack;
use super::pool::Slot;
use super::submodules;
use super::untracked::{self, Departures};
use crate::error::Result;
use crate::git::{WorkTree, os_path};

const INDEX_BEFORE: &str = "index-before-the-turn";

impl Slot {
    /// Keeps Loope's index as it is now. Once a snapshot has added the turn's new files to the index,
    /// the agent's would seem to have dropped them.
    pub(super) fn keep_the_index(&self) -> Result<()> {
        self.forget_the_kept_index()?;
        let kept = self.dir.path().join(INDEX_BEFORE);
        // Git never writes to an index, but replaces it, so a second name is as good as a copy.
        fs::hard_link(self.index(), &kept).or_else(|_| WorkTree::copy_index(&self.index(), &kept))
    }

    pub(super) fn forget_the_kept_index(&self) -> Result<()> {
        Ok(self.dir.remove_file(INDEX_BEFORE)?)
    }

    /// Earlier releases kept none, so a turn of theirs has only the index as it is.
    pub(super) fn index_before_the_turn(&self) -> PathBuf {
        if self.dir.has(INDEX_BEFORE) { self.dir.path().join(INDEX_BEFORE) } else { self.index() }
    }
}

/// A turn's files, less those that it took out of git, and with the commits of its submodules.
pub(crate) struct TurnSnapshot {
    pub(crate) tree: TreeId,
    pub(crate) departures: Departures,
}

impl TurnSnapshot {
    /// The index of `files` must be as it was before the turn. `head` is where the agent found `HEAD`.
    pub(super) fn take(
        files: &mut WorkTree,
        slot: &Slot,
        head: Option<&CommitId>,
        checkout: &Path,
    ) -> Result<Self> {
        let before = slot.index_before_the_turn();
        let departures = match head {
            Some(head) => untracked::follow_in_a_workspace(files, &slot.dir, &before, head)?,
            None => Departures::default(),
        };
        let tree = submodules::snapshot_with_commits(files, checkout)?;
        untracked::count_as_ignored(files, &departures.said);
        Ok(Self { tree, departures })
    }

    /// The files that have left the work unedited. The tree before the turn has them, so they need
    /// no copy.
    pub(crate) fn untouched(&self) -> BTreeSet<PathBuf> {
        self.departures.untouched.iter().map(|path| os_path(path)).collect()
    }

    /// Pins the turn's work as `name`. Call this once all that no tree can hold has been copied.
    /// `safe` is an earlier tree that is pinned. If the edits were made on another commit, it is their
    /// tree on the base that is pinned, and returned.
    pub(super) fn pin(
        &self,
        files: &WorkTree,
        commits: &AgentsCommits,
        name: &str,
        safe: Option<&TreeId>,
        has_answered: bool,
    ) -> Result<Option<MovedBack>> {
        self.pin_the_untracked(files, commits, name)?;
        let mut moved = None;
        files.git.pin_new_tree(commits.key, name, safe, &mut || {
            moved = commits.move_back(&self.tree, has_answered)?;
            Ok(moved.as_ref().map_or(&self.tree, |moved| &moved.tree).clone())
        })?;
        Ok(moved)
    }

    /// In the turn's tree, a file that was taken out of git looks like one that was deleted.
    fn pin_the_untracked(
        &self,
        files: &WorkTree,
        commits: &AgentsCommits,
        name: &str,
    ) -> Result<()> {
        let entries = &self.departures.entries;
        if entries.is_empty() {
            return Ok(());
        }
        let mut make = || {
            let scratch = commits.repo.store.scratch()?;
            let git = files.git.clone().with_scratch_index(&scratch.dir.path().join("index"));
            git.enter(entries.clone())?;
            git.write_tree()
        };
        files.git.pin_new_tree(commits.key, &untracked_pin(name), None, &mut make).map(drop)
    }
}
