//! Moving a branch forward, with the checkout that has it.
//!
//! The files go first, then the index, then the branch, as in git. A file that is already as it
//! should be is in nobody's way, so after a kill the same move finishes the job.

use std::collections::BTreeSet;
use std::fs;

use loope_core::git::{Base, CommitId, TreeId};
use loope_core::text::paths::listed;

use super::swap::write_files;
use crate::config::SETTINGS_FILE;
use crate::error::{Error, Result};
use crate::git::{Repository, fields, path_list};
use crate::workspace::{Checkout, unfinished_operation};

pub(super) struct CheckedOut {
    repo: Repository,
    checkout: Checkout,
}

fn in_the_way(paths: &[String]) -> Error {
    Error::refused(
        format!("nothing landed, because your edits to {} are in the way", listed(paths)),
        "commit or stash them, and land again",
    )
}

/// Its worktree is detached meanwhile, and only the rebase's own notes name the branch.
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
            let problem = format!("{branch} is in the middle of a rebase");
            return Err(Error::refused(problem, "finish or abort that, and land again"));
        }
        let Some(top) = repo.git().checkout_of(branch)? else { return Ok(None) };
        let repo = match repo.git().current_branch()?.as_deref() == Some(branch) {
            true => repo.clone(),
            false => Repository::find(repo.env.clone(), &top, SETTINGS_FILE, repo.secrets.clone())?,
        };
        if let Some(what) = unfinished_operation(&repo) {
            let problem = format!("{} is in the middle of a {what}", repo.root.display());
            return Err(Error::refused(problem, "finish or abort that, and land again"));
        }
        Ok(Some(Self { checkout: Checkout::to_write(&repo)?, repo }))
    }

    /// The paths that differ between `tip` and `tree`, unless one has edits of the user's.
    pub(super) fn clear_way(&self, tip: &Base, tree: &TreeId) -> Result<BTreeSet<String>> {
        let git = self.repo.git();
        let unlike = |other: &TreeId| -> Result<[BTreeSet<String>; 2]> {
            let staged =
                git.run(&["diff-index", "--cached", "--name-only", "-z", other, "--"]).bytes()?;
            let saved = git.changed_paths(self.checkout.files.tree(), other)?;
            Ok([fields(&staged).collect(), saved.into_iter().collect()])
        };
        let (old, new) = (unlike(&tip.tree)?, unlike(tree)?);
        let paths = BTreeSet::from_iter(git.changed_paths(&tip.tree, tree)?);
        let is_edited = |path: &&String| {
            old.iter().zip(&new).any(|(old, new)| old.contains(*path) && new.contains(*path))
        };
        let edited: Vec<_> = paths.iter().filter(is_edited).cloned().collect();
        if edited.is_empty() { Ok(paths) } else { Err(in_the_way(&edited)) }
    }

    /// Takes a `show` back, for a branch that someone has moved to `tip` meanwhile.
    pub(super) fn go_back(
        &mut self,
        run: &str,
        tip: &Base,
        paths: &BTreeSet<String>,
    ) -> Result<()> {
        self.checkout.files.snapshot()?;
        self.show(run, (&tip.commit, &tip.tree), paths)
    }

    /// Makes `paths` as `commit` has them, in the files and in the index.
    pub(super) fn show(
        &mut self,
        run: &str,
        (commit, tree): (&CommitId, &TreeId),
        paths: &BTreeSet<String>,
    ) -> Result<()> {
        let (git, before) = (self.repo.git(), self.checkout.files.tree().clone());
        let mut changes = git.differences(&before, tree)?;
        changes.retain(|change| paths.contains(&change.path) && !change.is_submodule);
        let reset = [
            "--literal-pathspecs",
            "reset",
            "--quiet",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
            commit,
        ];
        let stage = || git.run(&reset).input(path_list(paths)).done();
        write_files(&self.repo, &mut self.checkout, run, tree, &changes, stage).map_err(|error| {
            match error {
                Error::Conflicts(paths) => in_the_way(&paths),
                other => other,
            }
        })
    }
}
