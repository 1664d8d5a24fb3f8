//! Landing a run's result in the checkout: all of it or none.

use std::fs::Permissions;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use loope_core::git::{ChangeKind, CommitId, TreeId};
use loope_core::run::result_to_apply;
use loope_store::StoreError;
use loope_store::dir::Dir;
use serde::Serialize;

use super::open::Project;
use super::runs::Claimed;
use crate::error::{Error, Result};
use crate::git::{Difference, os_path, path_list};
use crate::workspace::Checkout;

/// Marks a run whose result has landed, for `clean`.
pub(super) const APPLIED: &str = ".applied";

/// What [`Project::apply`] did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Applied {
    /// The files that it wrote or removed. None if the checkout had the change already.
    pub files: Vec<String>,
    /// What else the user should know.
    pub notes: Vec<String>,
}

impl Project {
    /// Merges a run's change into the checkout, with whatever has been edited there since. Only
    /// files change: nothing is staged or committed. With a conflict, nothing changes at all.
    pub fn apply(&self, id: &str) -> Result<Applied> {
        let Claimed { folder, state, .. } = &self.claim(id)?;
        let (record, result) = (state.record(), result_to_apply(state).map_err(Error::not_now)?);
        let mut applied = Applied::default();
        if !record.converged {
            applied.notes.push(format!("this run did not converge: {}", record.detail));
        }

        self.repo.adopt_private_run(&state.start.key)?;
        let checkout = Checkout::to_write(&self.repo)?;
        let (git, current) = (self.repo.git(), checkout.files.tree());
        let ours = git.commit(
            current,
            Some(&state.start.base.commit),
            "The checkout before `loope apply`\n",
        )?;
        git.pin(&state.start.key, "before-apply", &ours)?;
        let merged = self.merge(&ours, result)?;
        let (submodules, changes): (Vec<_>, Vec<_>) =
            git.differences(current, &merged)?.into_iter().partition(|change| change.is_submodule);
        let by_hand = |change: Difference| {
            format!("the submodule {} changed; update it by hand", change.path)
        };
        applied.notes.extend(submodules.into_iter().map(by_hand));

        // Git writes the files, with the user's filters and line ends, but only beside the checkout.
        let (new, old) = (checkout.scratch.dir.make("new")?, checkout.scratch.dir.make("old")?);
        let staged = git.with_index(&checkout.scratch.dir.path().join("merged"));
        staged.run(&["read-tree", &merged]).done()?;
        let written = changes.iter().filter(|change| change.kind != ChangeKind::Deleted);
        (staged.run(&["checkout-index", "-z", "--stdin", "--prefix"]).arg(new.path().join("")))
            .input(path_list(written.map(|change| &change.path)))
            .done()?;
        let mut swap =
            Swap { root: Dir::open(self.root())?, new, old, taken: Vec::new(), placed: Vec::new() };
        swap.all(&changes).inspect_err(|_| swap.undo())?;
        folder.dir.write(APPLIED, "")?;
        applied.files = changes.into_iter().map(|change| change.path).collect();
        Ok(applied)
    }

    fn merge(&self, ours: &CommitId, theirs: &CommitId) -> Result<TreeId> {
        let git = self.repo.git();
        let merge =
            ["-c", "merge.directoryRenames=false", "merge-tree", "--write-tree", "--name-only"];
        let output = git.run(&merge).args(["--no-messages", "-z", ours, theirs]).capture()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let mut fields = text.split('\0').filter(|field| !field.is_empty());
        match (output.finished.code(), fields.next()) {
            (Some(0), Some(tree)) => Ok(TreeId::new(tree)),
            // Git renames a file that is in a folder's way to `name~commit`.
            (Some(1), Some(_)) => Err(Error::Conflicts(
                fields
                    .map(|path| {
                        path.replace(&format!("~{ours}"), "").replace(&format!("~{theirs}"), "")
                    })
                    .collect(),
            )),
            (Some(129), _) => Err(Error::usage(
                "`apply` needs git 2.38 or later",
                "merge the run's branch instead",
            )),
            _ => {
                let message = String::from_utf8_lossy(&output.stderr).trim().into();
                Err(Error::Git { command: "merge-tree".into(), message })
            }
        }
    }
}

/// Moves files through directory handles, so that no link can send one outside the checkout.
struct Swap {
    root: Dir,
    new: Dir,
    old: Dir,
    taken: Vec<PathBuf>,
    placed: Vec<PathBuf>,
}

impl Swap {
    fn all(&mut self, changes: &[Difference]) -> Result<()> {
        for change in changes.iter().filter(|change| change.kind != ChangeKind::Added) {
            let path = os_path(&change.path);
            if change.kind == ChangeKind::Modified {
                self.keep_permissions(&path);
            }
            if self.root.stat(&path)?.is_some() {
                self.root.rename(&path, &self.old, &path)?;
                self.taken.push(path.clone());
            }
            if change.kind == ChangeKind::Deleted {
                self.prune(&path);
            }
        }
        let mut in_the_way = Vec::new();
        for change in changes.iter().filter(|change| change.kind != ChangeKind::Deleted) {
            let path = os_path(&change.path);
            // What is still there is something that git ignores, and so has no copy of.
            let free = match self.root.stat(&path) {
                Ok(there) => there.is_none() || self.root.remove_empty(&path).is_ok(),
                Err(StoreError::Link(_)) => false,
                Err(error) if error.io_kind() == Some(ErrorKind::NotADirectory) => false,
                Err(error) => return Err(error.into()),
            };
            if free {
                self.new.rename(&path, &self.root, &path)?;
                self.placed.push(path);
            } else {
                in_the_way.push(change.path.clone());
            }
        }
        if in_the_way.is_empty() { Ok(()) } else { Err(Error::Conflicts(in_the_way)) }
    }

    /// A file that was private stays so; only whether it runs comes from the result.
    fn keep_permissions(&self, path: &Path) {
        if let (Ok(Some(old)), Ok(Some(new))) =
            (self.root.open_file(path), self.new.open_file(path))
            && let (Ok(was), Ok(is)) = (old.metadata(), new.metadata())
        {
            let plain = was.permissions().mode() & 0o666;
            let runs = if is.permissions().mode() & 0o100 == 0 { 0 } else { (plain & 0o444) >> 2 };
            let _ = new.set_permissions(Permissions::from_mode(plain | runs));
        }
    }

    fn prune(&self, path: &Path) {
        let _ = path.ancestors().skip(1).try_for_each(|folder| self.root.remove_empty(folder));
    }

    fn undo(&mut self) {
        for path in &self.placed {
            let _ = self.root.remove_file(path);
            self.prune(path);
        }
        for path in &self.taken {
            let _ = self.old.rename(path, &self.root, path);
        }
    }
}
