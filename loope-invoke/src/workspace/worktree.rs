//! Isolated git worktrees, kept warm from one run to the next.

use std::fs;
use std::path::{Path, PathBuf};

use loope_core::git::{CommitId, TreeId};
use loope_core::text::paths::PathSet;
use loope_store::dir::Dir;

use super::pool::{Holder, Pool, Slot};
use super::submodules;
use crate::error::{Error, Result};
use crate::git::{Git, WorkTree, os_path};

/// What an interrupted merge, rebase or git command leaves in a worktree's git folder.
const LEFTOVERS: &[&str] = &[
    "index.lock",
    "HEAD.lock",
    "MERGE_HEAD",
    "MERGE_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "BISECT_LOG",
    "BISECT_START",
    "rebase-apply",
    "rebase-merge",
    "sequencer",
];

/// Holds the [`Pool::shape`] that a slot was built with.
const SHAPE: &str = "shape";

/// A worktree that this process holds. Dropping it gives it back.
pub(crate) struct Workspace {
    pub(crate) files: WorkTree,
    /// Whether build caches were there when it was taken.
    pub(crate) warm: bool,
    checkout: PathBuf,
    caches: Vec<String>,
    git_dir: PathBuf,
    slot: Slot,
    salvage_as: Option<(String, String)>,
}

impl Pool {
    /// A workspace that holds `tree` and nothing else but build caches, with HEAD at `commit`.
    pub(crate) fn take(
        &self,
        commit: &CommitId,
        tree: &TreeId,
        caches: &[String],
        fresh: bool,
    ) -> Result<Workspace> {
        // Spare slots that cannot be removed are no reason not to work.
        let _ = self.trim();
        let slot = self.free_slot(fresh)?;
        slot.sign(&Holder::default())?;
        let fits = |git_dir: &PathBuf| {
            slot.keep && slot.dir.read(SHAPE, 16 << 20).ok().flatten() == Some(self.shape(git_dir))
        };
        let reused = slot.git_dir().filter(fits).and_then(|git_dir| {
            let files = self.reset(&slot, &git_dir, (commit, tree), Some(caches)).ok()?;
            Some((files, git_dir))
        });
        let (files, git_dir) = match reused {
            Some(reused) => reused,
            None => {
                let git_dir = self.rebuild(&slot, commit)?;
                slot.dir.write(SHAPE, self.shape(&git_dir))?;
                (self.reset(&slot, &git_dir, (commit, tree), None)?, git_dir)
            }
        };
        submodules::populate(&files.git, self.git.dir(), caches)?;
        let cached = PathSet::new(caches).unwrap_or_default();
        let warm = files.ignored.iter().any(|path| cached.contains(path));
        let (checkout, caches) = (self.git.dir().into(), caches.to_vec());
        Ok(Workspace { files, warm, checkout, caches, git_dir, slot, salvage_as: None })
    }

    /// What git copies from the checkout to a new worktree, such as sparse patterns, as each of
    /// the two has it now.
    fn shape(&self, git_dir: &Path) -> Vec<u8> {
        let dirs = self.git.git_dir().into_iter().chain([git_dir]);
        let files = dirs
            .flat_map(|dir| ["config.worktree", "info/sparse-checkout"].map(|name| dir.join(name)));
        files.map(|file| fs::read(file).unwrap_or_default()).collect::<Vec<_>>().join(&0)
    }

    fn rebuild(&self, slot: &Slot, commit: &CommitId) -> Result<PathBuf> {
        // Git trips over a worktree that is half added or half removed.
        let _alone = self.lock()?;
        slot.empty()?;
        slot.sign(&Holder::default())?;
        // With the parent in place, git knows its old record of this path and replaces it.
        slot.dir.make("tree")?;
        let add = ["worktree", "add", "--quiet", "--force", "--force", "--detach", "--no-checkout"];
        self.git.run(&add).arg(slot.root()).arg(&**commit).done()?;
        slot.remember_link()?;
        slot.git_dir().ok_or_else(|| {
            let message = format!("{} is not a worktree", slot.root().display());
            Error::Git { command: "worktree".into(), message }
        })
    }

    /// `caches` is `None` for a new workspace, which has nothing to clean.
    fn reset(
        &self,
        slot: &Slot,
        git_dir: &Path,
        (commit, tree): (&CommitId, &TreeId),
        caches: Option<&[String]>,
    ) -> Result<WorkTree> {
        let mut files = slot.work_tree(&self.git, git_dir);
        if let Some(caches) = caches {
            let admin = Dir::open(git_dir)?;
            LEFTOVERS.iter().try_for_each(|name| admin.remove_all(name))?;
            if admin.read("HEAD", 1024)?.unwrap_or_default().trim_ascii() != commit.as_bytes() {
                files.git.run(&["update-ref", "--no-deref", "HEAD", commit]).done()?;
            }
            files.restore(tree)?;
            files.git.clean(caches)?;
            remove_inner_repositories(&files.git, tree)?;
            // A cache that this tree does not ignore would become part of the result.
            if files.snapshot()? != *tree {
                files.restore(tree)?;
            }
        } else {
            files.restore(tree)?;
        }
        WorkTree::copy_index(&slot.index(), &git_dir.join("index"))?;
        Ok(files)
    }
}

/// `git clean` does not see a `.git` in a folder that has tracked files.
fn remove_inner_repositories(git: &Git, tree: &TreeId) -> Result<()> {
    let root = Dir::open(git.dir())?;
    let inner = git.folders(tree)?.into_iter().map(|folder| os_path(&folder).join(".git"));
    let mut found = inner.filter(|path| git.dir().join(path).exists());
    Ok(found.try_for_each(|path| root.remove_all(path))?)
}

impl Workspace {
    pub(crate) fn root(&self) -> &Path {
        self.files.git.dir()
    }

    /// A folder beside the worktree, on the same file system.
    pub(crate) fn aside(&self) -> Result<Dir> {
        Ok(self.slot.dir.make("aside")?)
    }

    pub(crate) fn mend_link(&self) -> Result<()> {
        self.slot.mend_link()
    }

    /// Makes the workspace hold `tree`, given that it has not changed since the last snapshot.
    pub(crate) fn show(&mut self, tree: &TreeId) -> Result<()> {
        if self.files.tree() != tree {
            self.files.restore(tree)?;
            submodules::populate(&self.files.git, &self.checkout, &self.caches)?;
        }
        Ok(())
    }

    /// Undoes whatever was written since the workspace held `tree`, and names it.
    pub(crate) fn undo(&mut self, tree: &TreeId) -> Result<Vec<String>> {
        self.mend_link()?;
        let mut written = Vec::new();
        // Undoing an edit to `.gitignore` can bring more files to light.
        for _ in 0..3 {
            let now = self.files.snapshot()?;
            written.extend(self.reset_submodules(None)?);
            if now == *tree {
                break;
            }
            let paths = self.files.git.changed_paths(tree, &now)?;
            self.show(tree)?;
            let settled = !paths.iter().any(|path| path.ends_with(".gitignore"));
            written.extend(paths);
            if settled {
                break;
            }
        }
        Ok(written)
    }

    /// Undoes edits inside submodules, which no snapshot can hold, keeping them as patches in
    /// `keep`. Returns the submodules.
    pub(crate) fn reset_submodules(&mut self, keep: Option<(&Dir, &str)>) -> Result<Vec<String>> {
        let edited = std::mem::take(&mut self.files.edited_submodules);
        if !edited.is_empty() {
            if let Some((dir, name)) = keep {
                submodules::save_edits(&self.files.git, &edited, dir, name)?;
            }
            submodules::populate(&self.files.git, &self.checkout, &self.caches)?;
        }
        Ok(edited)
    }

    /// Says under which key and name to pin the files, should this process die before it has.
    pub(crate) fn insure(&mut self, salvage_as: Option<(&str, &str)>) -> Result<()> {
        self.salvage_as = salvage_as.map(|(key, name)| (key.into(), name.into()));
        let (salvage_as, left_out) = (self.salvage_as.clone(), self.files.left_out.clone());
        self.slot.sign(&Holder { salvage_as, left_out })
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // Work that is not pinned yet stays for the next holder to salvage.
        if self.salvage_as.is_some() {
            return;
        }
        // An agent may have checked a branch out here, which would keep the user from doing so.
        if fs::read(self.git_dir.join("HEAD")).is_ok_and(|head| head.starts_with(b"ref:")) {
            let _ = self.files.git.run(&["update-ref", "--no-deref", "HEAD", "HEAD"]).done();
        }
        let _ = self.slot.vacate();
    }
}
