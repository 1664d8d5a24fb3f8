//! Moving a branch forward, with the checkout that has it.
//!
//! The files go first, then the index, then the branch, as in git. A file that is already as it
//! should be is in nobody's way, so after a kill the same move finishes the job.

use std::collections::BTreeSet;
use std::fs;

use loope_core::git::{Base, ChangeKind, TreeId};
use loope_core::landing::HandoverError;
use loope_store::dir::Dir;

use super::swap::write_files;
use super::untracked::spare_the_untracked;
use crate::config::SETTINGS_FILE;
use crate::error::{Error, Result};
use crate::git::{Repository, fields, os_path, path_list};
use crate::workspace::{Checkout, unfinished_operation};

pub(super) struct CheckedOut {
    repo: Repository,
    checkout: Checkout,
    /// Files that the change takes out of git with `git rm --cached`.
    pub(super) untracked: BTreeSet<String>,
}

/// During a rebase the worktree is detached, and only the rebase's own notes name the branch.
fn is_being_rebased(repo: &Repository, branch: &str) -> bool {
    let linked = fs::read_dir(repo.common_dir.join("worktrees")).into_iter().flatten().flatten();
    let folders = linked.map(|entry| entry.path()).chain([repo.common_dir.clone()]);
    let notes = folders.flat_map(|it| ["rebase-merge", "rebase-apply"].map(|kind| it.join(kind)));
    let mut names = notes.flat_map(|notes| fs::read_to_string(notes.join("head-name")));
    names.any(|name| name.trim().strip_prefix("refs/heads/") == Some(branch))
}

impl CheckedOut {
    /// The checkout that has `branch`, in any of the repository's worktrees.
    pub(super) fn find(repo: &Repository, branch: &str) -> Result<Option<Self>> {
        if is_being_rebased(repo, branch) {
            return Err(HandoverError::BranchBeingRebased { branch: branch.into() }.into());
        }
        let Some(top) = repo.git().checkout_of(branch)? else { return Ok(None) };
        let repo = if repo.git().current_branch()?.as_deref() == Some(branch) {
            repo.clone()
        } else {
            Repository::find(repo.env.clone(), &top, SETTINGS_FILE, repo.secrets.clone())?
        };
        if let Some(operation) = unfinished_operation(&repo) {
            let checkout = repo.root;
            return Err(HandoverError::UnfinishedOperation { checkout, operation }.into());
        }
        Ok(Some(Self { checkout: Checkout::to_write(&repo)?, repo, untracked: BTreeSet::new() }))
    }

    /// The paths that differ between `tip` and `tree`. Fails if the user has edited one of them: in
    /// the index or on disk, it is neither as `tip` has it nor as `tree` has it.
    pub(super) fn paths_to_change(&self, tip: &Base, tree: &TreeId) -> Result<BTreeSet<String>> {
        let staged_edits = &self.index_unlike(&tip.tree)? & &self.index_unlike(tree)?;
        let saved_edits = &self.files_unlike(&tip.tree)? & &self.files_unlike(tree)?;
        let paths = BTreeSet::from_iter(self.repo.git().changed_paths(&tip.tree, tree)?);
        let edited = &paths & &(&staged_edits | &saved_edits);
        if !edited.is_empty() {
            return Err(HandoverError::EditsInTheWay { paths: Vec::from_iter(edited) }.into());
        }
        Ok(paths)
    }

    fn index_unlike(&self, tree: &TreeId) -> Result<BTreeSet<String>> {
        let diff = ["diff-index", "--cached", "--name-only", "-z", tree, "--"];
        let names = self.repo.git().run(&diff).bytes()?;
        Ok(fields(&names).collect())
    }

    fn files_unlike(&self, tree: &TreeId) -> Result<BTreeSet<String>> {
        Ok(self.repo.git().changed_paths(self.checkout.files.tree(), tree)?.into_iter().collect())
    }

    /// Takes a [`show`](Self::show) back, when the branch could not be moved and is at `tip`.
    pub(super) fn go_back(
        &mut self,
        tip: &Base,
        paths: &BTreeSet<String>,
        run: &str,
    ) -> Result<()> {
        self.checkout.files.snapshot()?;
        self.show(tip, paths, run)
    }

    /// Makes `paths` as `goal` has them, in the files and in the index.
    pub(super) fn show(&mut self, goal: &Base, paths: &BTreeSet<String>, run: &str) -> Result<()> {
        let git = self.repo.git();
        let mut changes = git.differences(self.checkout.files.tree(), &goal.tree)?;
        changes.retain(|change| paths.contains(&change.path));
        let (submodules, mut changes): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|change| change.is_submodule);
        spare_the_untracked(&self.repo, &self.checkout, &goal.tree, &self.untracked, &mut changes)?;
        let reset = [
            "--literal-pathspecs",
            "reset",
            "--quiet",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
            &goal.commit,
        ];
        let stage = || git.run(&reset).input(path_list(paths)).done();
        match write_files(&self.repo, &mut self.checkout, run, &goal.tree, &changes, stage) {
            Err(Error::Handover(HandoverError::Conflicts { paths })) => {
                Err(HandoverError::EditsInTheWay { paths }.into())
            }
            Err(error) => Err(error),
            Ok(()) => {
                // As git does. With no folder, a new submodule would count as deleted.
                for new in submodules.iter().filter(|change| change.kind == ChangeKind::Added) {
                    Dir::open(&self.repo.root)?.make(os_path(&new.path))?;
                }
                Ok(())
            }
        }
    }
}
