//! The user's checkout: its tree as it is, and working in it.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;

use loope_core::gates::instructs_agents;
use loope_core::paths::listed;
use loope_core::run::{Base, Prepared};
use loope_store::lock::Lock;
use loope_store::store::{FOLDER, Scratch};
use walkdir::WalkDir;

use super::Bench;
use crate::error::{Error, Result};
use crate::git::{Kind, WorkTree, os_path};
use crate::project::Project;
use crate::workspace::Furnishings;

pub(crate) const UNCOMMITTED: &str = "Uncommitted work that a Loope run started from\n\n\
    This is the checkout as it was. It is not part of the run's change.\n";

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
    _alone: Option<Lock>,
}

impl Checkout {
    /// `to_write` keeps other runs from working in the checkout for as long as this lives.
    pub(crate) fn snapshot(project: &Project, to_write: bool) -> Result<Self> {
        project.ensure_repository()?;
        let lock = || {
            Lock::try_take(&project.store.make("")?, "checkout.lock")?.ok_or_else(|| {
                Error::refused(
                    "another run is working in this checkout",
                    "wait for it, or `loope stop` it",
                )
            })
        };
        let alone = to_write.then(lock).transpose()?;
        let scratch = project.store.scratch()?;
        let index = scratch.dir.path().join("index");
        WorkTree::copy_index(&project.git_dir.join("index"), &index)?;
        let mut files = WorkTree::new(project.git().with_scratch_index(&index), Kind::Checkout);
        if to_write {
            files.reveal_hidden_edits()?;
        }
        files.snapshot()?;
        Ok(Self { files, scratch, _alone: alone })
    }

    /// How a run's base differs from what its user may take it to be.
    pub(crate) fn surprises(&self, project: &Project) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some((_, what)) = UNFINISHED.iter().find(|(at, _)| project.git_dir.join(at).exists())
        {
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
        if !self.files.edited_submodules.is_empty() {
            let submodules = listed(&self.files.edited_submodules);
            notes.push(format!("uncommitted work in submodules is left out: {submodules}"));
        }
        notes
    }

    /// HEAD, or a commit on top of it that holds the uncommitted work.
    pub(crate) fn base(&self) -> Result<Base> {
        let (git, tree) = (&self.files.git, self.files.tree().to_owned());
        Ok(match git.commit_and_tree("HEAD")? {
            Some((commit, committed)) if committed == tree => {
                Base { commit, tree, uncommitted: false }
            }
            head => {
                let commit =
                    git.commit(&tree, head.as_ref().map(|(commit, _)| &**commit), UNCOMMITTED)?;
                Base { commit, tree, uncommitted: true }
            }
        })
    }
}

pub(super) struct InPlace {
    furnishings: Furnishings,
    pub(super) checkout: Checkout,
    /// The checkout's tree, less what checks have left in it.
    pub(super) holds: String,
}

impl Bench<'_> {
    /// Works in `checkout` from now on. It is expected to hold `tree`, apart from `strays`.
    pub(crate) fn adopt(
        &mut self,
        checkout: Checkout,
        tree: &str,
        strays: &BTreeSet<String>,
    ) -> Result<()> {
        let strays: Vec<_> = strays.iter().cloned().collect();
        let holds = self.overlay(checkout.files.tree(), tree, &strays)?;
        let furnishings = Furnishings::new(self.session.project.root())?;
        self.in_place = Some(InPlace { furnishings, checkout, holds });
        Ok(())
    }

    /// The tree that the checkout holds, if the work is done there.
    pub(crate) fn checkout_holds(&self) -> Option<&str> {
        self.in_place.as_ref().map(|in_place| in_place.holds.as_str())
    }

    /// Whether the checkout has ignored instructions for agents that were written after `since_ms`.
    /// No tree has their earlier state, but a file's time of change cannot be set back.
    pub(crate) fn has_new_ignored_instructions(&self, since_ms: u64) -> bool {
        let Some(InPlace { checkout: Checkout { files, .. }, .. }) = &self.in_place else {
            return false;
        };
        let instructs =
            |path: &&String| instructs_agents(path.trim_end_matches('/'), &self.session.settings);
        let paths = files.ignored.iter().filter(instructs);
        let found = paths.flat_map(|path| WalkDir::new(files.git.dir().join(os_path(path))));
        found.filter_map(|entry| entry.ok()?.metadata().ok()).any(|file| {
            let changed_ms = file.ctime().saturating_mul(1000) + file.ctime_nsec() / 1_000_000;
            u64::try_from(changed_ms).is_ok_and(|changed_ms| changed_ms >= since_ms)
        })
    }

    /// Gets ready to work on `tree`.
    pub(crate) fn prepare(&mut self, tree: &str) -> Result<Prepared> {
        let Some(InPlace { furnishings, checkout, holds }) = &mut self.in_place else {
            let (warm, notes) = self.open_room(tree)?;
            return Ok(Prepared { warm: Some(warm), notes, ..Prepared::default() });
        };
        for reference in &self.session.settings.clone {
            furnishings.clone_reference(self.session, reference, &checkout.scratch.dir)?;
        }
        checkout.files.left_out.extend(furnishings.placed().iter().cloned());
        if holds == tree {
            return Ok(Prepared::default());
        }
        self.git.pin(&self.key, &format!("checkout-{holds}"), holds)?;
        let edited = listed(&self.git.changed_paths(tree, holds)?);
        let note = format!("the checkout changed meanwhile ({edited}), so it is judged afresh");
        Ok(Prepared { drifted_to: Some(holds.clone()), notes: vec![note], ..Prepared::default() })
    }
}
