//! Landing a run's result in the checkout: all of it or none.

use std::collections::BTreeSet;

use loope_core::git::{ChangeKind, CommitId, TreeId};
use loope_core::run::result_to_apply;
use loope_core::text::paths::listed;
use serde::Serialize;

use super::open::Project;
use super::runs::Claimed;
use super::swap::{Swap, saved_meanwhile};
use crate::error::{Error, Result};
use crate::git::{Difference, path_list};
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
        let mut checkout = Checkout::to_write(&self.repo)?;
        let (git, current) = (self.repo.git(), &checkout.files.tree().clone());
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

        let paths: BTreeSet<_> = changes.iter().map(|change| &change.path).collect();
        let mut swap = Swap::prepare(&self.repo, &folder.id, &changes)?;
        // Whatever is saved from here on, the swap notices. This covers the time before.
        let now = checkout.files.snapshot()?;
        let refused = checkout.files.refused.iter().map(|refused| refused.path.clone());
        let unreadable: Vec<_> = refused.filter(|path| paths.contains(path)).collect();
        if !unreadable.is_empty() {
            let problem =
                format!("nothing was applied, because git cannot read {}", listed(&unreadable));
            return Err(Error::refused(problem, "mend that, or move it aside"));
        }
        if let Some(path) = git.changed_paths(current, &now)?.iter().find(|it| paths.contains(it)) {
            return Err(saved_meanwhile(path));
        }
        // Git writes the files, with the user's filters and line ends, but only beside the checkout.
        let staged = git.with_index(&checkout.scratch.dir.path().join("merged"));
        staged.run(&["read-tree", &merged]).done()?;
        let written = changes.iter().filter(|change| change.kind != ChangeKind::Deleted);
        (staged
            .run(&["checkout-index", "-z", "--stdin", "--prefix"])
            .arg(swap.new.path().join("")))
        .input(path_list(written.map(|change| &change.path)))
        .done()?;
        swap.all_or_none()?;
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
