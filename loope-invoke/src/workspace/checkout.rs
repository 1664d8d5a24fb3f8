//! The user's checkout: its tree as it is.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use loope_core::git::{Base, CommitId, TreeId, UNCOMMITTED};
use loope_core::text::paths::listed;
use loope_core::workspace::build_folders;
use loope_store::lock::Lock;
use loope_store::store::{FOLDER, Scratch};
use walkdir::WalkDir;

use super::untracked;
use crate::error::{Result, WorkspaceError};
use crate::git::{Kind, Repository, WorkTree, os_path};

/// What an unfinished operation keeps in the git folder.
const UNFINISHED: &[(&str, &str)] = &[
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

/// A snapshot of the checkout, through a copy of the user's index.
pub(crate) struct Checkout {
    pub(crate) files: WorkTree,
    pub(crate) scratch: Scratch,
    /// Files that have left the user's index and stay in the work, in the order in which they left.
    pub(crate) still_tracked: Vec<String>,
    /// For a run that works in the checkout.
    own_index: Option<OwnIndex>,
    _alone: Option<Lock>,
}

/// The user's index, which is the agent's too.
struct OwnIndex {
    path: PathBuf,
    /// A copy of it as it was last seen.
    seen: PathBuf,
    head: CommitId,
}

impl OwnIndex {
    fn has_changed(&self) -> bool {
        let time = |path: &PathBuf| path.metadata().and_then(|file| file.modified()).ok();
        time(&self.path) != time(&self.seen)
    }
}

impl Checkout {
    pub(crate) fn to_read(repo: &Repository) -> Result<Self> {
        repo.ensure_exists()?;
        Self::snapshot(repo, None)
    }

    /// Keeps other runs from working in the checkout for as long as this lives.
    pub(crate) fn to_write(repo: &Repository) -> Result<Self> {
        repo.ensure_exists()?;
        let alone = Lock::try_take(&repo.store.make("")?, "checkout.lock")?;
        let alone = alone.ok_or(WorkspaceError::CheckoutBusy)?;
        Self::snapshot(repo, Some(alone))
    }

    fn snapshot(repo: &Repository, alone: Option<Lock>) -> Result<Self> {
        let scratch = repo.store.scratch()?;
        let index = scratch.dir.path().join("index");
        WorkTree::copy_index(&repo.git_dir.join("index"), &index)?;
        let mut files = WorkTree::new(repo.git().with_scratch_index(&index), Kind::Checkout);
        let mut own_index = None;
        if alone.is_some() {
            if let Some(head) = files.git.resolve("HEAD")?.map(CommitId::new) {
                let path = repo.git_dir.join("index");
                let seen = scratch.dir.path().join("seen-index");
                WorkTree::copy_index(&path, &seen)?;
                own_index = Some(OwnIndex { path, seen, head });
            }
            files.reveal_hidden_edits()?;
            files.snapshot_with_times()?;
        } else {
            files.snapshot()?;
        }
        Ok(Self { files, scratch, still_tracked: Vec::new(), own_index, _alone: alone })
    }

    /// Records the files as they are now, less those that have been taken out of git.
    pub(crate) fn look_again(&mut self) -> Result<TreeId> {
        if let Some(index) = self.own_index.as_ref().filter(|index| index.has_changed()) {
            let OwnIndex { path, seen, head } = index;
            let unclear = untracked::follow_in_the_checkout(&mut self.files, seen, path, head)?;
            self.still_tracked.extend(unclear);
            WorkTree::copy_index(path, seen)?;
        }
        self.files.snapshot_with_times()
    }

    /// Whether [`look_again`](Self::look_again) is sure to find nothing new.
    pub(crate) fn is_as_last_seen(&self) -> bool {
        !self.own_index.as_ref().is_some_and(OwnIndex::has_changed) && self.files.is_as_last_seen()
    }

    /// How a run's base differs from what its user may take it to be.
    pub(crate) fn surprises(&self, repo: &Repository) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(what) = unfinished_operation(repo) {
            notes.push(format!(
                "the checkout is in the middle of a {what}; the run starts from its files as they \
                 are, with any conflict markers"
            ));
        }
        let clones: Vec<_> =
            self.files.left_out.iter().filter(|path| *path != FOLDER).cloned().collect();
        if !clones.is_empty() {
            notes
                .push(format!("repositories inside the project are left out: {}", listed(&clones)));
        }
        notes.extend(build_folders::warning(&self.files.build_folders));
        if !self.files.edited_submodules.is_empty() {
            let submodules = listed(&self.files.edited_submodules);
            notes.push(format!("uncommitted work in submodules is left out: {submodules}"));
        }
        if !self.files.refused.is_empty() {
            let files: Vec<_> = self.files.refused.iter().map(ToString::to_string).collect();
            notes.push(format!("what git cannot store is left out: {}", listed(&files)));
        }
        notes
    }

    /// HEAD, or a commit on top of it that holds the uncommitted work.
    pub(crate) fn base(&self) -> Result<Base> {
        let (git, tree) = (&self.files.git, self.files.tree().clone());
        match git.base("HEAD")? {
            Some(head) if head.tree == tree => Ok(head),
            head => {
                let parent = head.as_ref().map(|it| &it.commit);
                let commit =
                    git.again_after_a_gc(&mut || git.commit(&tree, parent, UNCOMMITTED))?;
                Ok(Base { commit, tree, uncommitted: true })
            }
        }
    }

    /// No tree has an ignored file's earlier state, but its time of change cannot be set back.
    pub(crate) fn ignored_changed(&self, since_ms: u64, among: &dyn Fn(&str) -> bool) -> bool {
        let paths = self.files.ignored.iter().filter(|path| among(path.trim_end_matches('/')));
        let found = paths.flat_map(|path| WalkDir::new(self.files.git.dir().join(os_path(path))));
        found
            .filter_map(|entry| entry.ok()?.metadata().ok())
            .any(|file| has_changed(&file, since_ms))
    }
}

/// What git is in the middle of, such as `rebase`.
pub(crate) fn unfinished_operation(repo: &Repository) -> Option<&'static str> {
    UNFINISHED.iter().find(|(at, _)| repo.git_dir.join(at).exists()).map(|(_, what)| *what)
}

/// Whether `commit` would take someone's uncommitted work to a remote.
pub(crate) fn rests_on_uncommitted_work(repo: &Repository, commit: &str) -> Result<bool> {
    let label = format!("--grep=^{}$", UNCOMMITTED.lines().next().unwrap_or_default());
    Ok(repo.git().find_commit(&[&label, commit, "--not", "--remotes"])?.is_some())
}

/// The files in the checkout that git sees as edited or new, and that changed since `since_ms`.
pub(crate) fn edited_since(repo: &Repository, since_ms: u64) -> Result<Vec<String>> {
    let mut paths = repo.git().files(["--modified", "--others", "--exclude-standard"])?;
    paths.retain(|path| {
        // A file that is gone has left its mark on its folder.
        let path = repo.root.join(os_path(path));
        let file = path.ancestors().find_map(|at| at.symlink_metadata().ok());
        file.is_some_and(|file| has_changed(&file, since_ms))
    });
    paths.retain(|path| !path.starts_with(FOLDER));
    paths.dedup();
    Ok(paths)
}

fn has_changed(file: &Metadata, since_ms: u64) -> bool {
    changed_at_ms(file) >= since_ms
}

pub(super) fn changed_at_ms(file: &Metadata) -> u64 {
    let changed_ms = file.ctime().saturating_mul(1000) + file.ctime_nsec() / 1_000_000;
    u64::try_from(changed_ms).unwrap_or_default()
}
