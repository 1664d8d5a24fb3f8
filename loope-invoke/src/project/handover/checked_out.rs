//! Moving a branch forward, with the checkout that has it.
//!
//! The files go first, then the index, then the branch, as in git. A file that is already as it
//! should be is in nobody's way, so after a kill the same move finishes the job.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use loope_core::git::{Base, ChangeKind, TreeId};
use loope_core::landing::HandoverError;
use loope_store::dir::Dir;

use super::swap::write_files;
use crate::config::SETTINGS_FILE;
use crate::error::{Error, Result};
use crate::git::{Difference, Repository, fields, os_path, path_list};
use crate::workspace::{Checkout, unfinished_operation};

pub(super) struct CheckedOut {
    repo: Repository,
    checkout: Checkout,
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
        Ok(Some(Self { checkout: Checkout::to_write(&repo)?, repo }))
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
        let untracked = self.only_untracked(&changes, &goal.tree)?;
        changes.retain(|change| !untracked.contains(&change.path));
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

    /// The files that `changes` delete and have git ignore. They stay on disk, as after
    /// `git rm --cached .env`.
    fn only_untracked(&self, changes: &[Difference], goal: &TreeId) -> Result<BTreeSet<String>> {
        let (deleted, written): (Vec<_>, Vec<_>) =
            changes.iter().partition(|change| change.kind == ChangeKind::Deleted);
        let is_a_rule = |change: &&&Difference| os_path(&change.path).ends_with(".gitignore");
        let rules: Vec<_> = written.iter().filter(is_a_rule).map(|change| &change.path).collect();
        if deleted.is_empty() || rules.is_empty() {
            return Ok(BTreeSet::new());
        }
        let scratch = &self.checkout.scratch.dir;
        let folder = scratch.make("ignore-rules")?;
        let git = self.repo.git().with_work_tree(folder.path());
        let git = git.with_the_whole_tree().with_index(&scratch.path().join("ignore-rules-index"));
        git.run(&["read-tree", goal]).done()?;
        git.run(&["checkout-index", "-f", "-z", "--stdin"]).input(path_list(rules)).done()?;

        let is_replaced = |path: &str| {
            let overlaps = |new: &Path| new.starts_with(path) || Path::new(path).starts_with(new);
            written.iter().any(|change| overlaps(Path::new(&change.path)))
        };
        let asked = path_list(deleted.iter().map(|change| format!("./{}", change.path)));
        let ask = git.run(&["check-ignore", "--no-index", "-z", "--stdin"]);
        let ignored = ask.input(asked).capture()?.stdout;
        let ignored = fields(&ignored).filter_map(|path| Some(path.strip_prefix("./")?.to_owned()));
        Ok(ignored.filter(|path| !is_replaced(path)).collect())
    }
}
