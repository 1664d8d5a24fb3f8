//! The user's checkout, with `--in-place`. What a step writes here stays.

use crate::git::{CommitId, TreeId};
use crate::host::{CheckoutHandle, Edits, Host, Ignored, PlaceHandle, Unstored, Untracked};

pub(crate) struct Checkout<H: Host> {
    pub(super) handle: H::Checkout,
    /// The tree of the work. The files may differ from it by strays: what checks have written, such
    /// as `coverage.xml`, which stays in the checkout but is no part of the work.
    pub(super) work: TreeId,
}

/// What the checkout had when a turn began.
pub(super) struct BeforeTurn {
    unstored: Unstored,
    stashes: Vec<CommitId>,
}

/// What has happened to the user's stash during a turn.
#[derive(Default)]
pub(crate) struct StashChange {
    pub gone: Vec<CommitId>,
    pub new: Vec<CommitId>,
}

impl<H: Host> Checkout<H> {
    /// The run last knew the checkout as `tree`, apart from `strays`.
    pub(super) fn new(
        host: &mut H,
        handle: H::Checkout,
        tree: &TreeId,
        strays: &[String],
    ) -> Result<Self, H::Error> {
        let work = host.overlay(handle.tree(), tree, strays)?;
        Ok(Self { handle, work })
    }

    /// The paths that changed since Loope last looked.
    pub(super) fn written(&mut self, host: &mut H) -> Result<Vec<String>, H::Error> {
        if self.handle.is_as_last_seen() {
            return Ok(Vec::new());
        }
        let before = self.handle.tree().clone();
        let after = self.handle.snapshot()?;
        host.changed_paths(&before, &after)
    }

    pub(super) fn begin_turn(&mut self) -> Result<BeforeTurn, H::Error> {
        Ok(BeforeTurn { unstored: self.handle.unstored(), stashes: self.handle.stashes()? })
    }

    pub(super) fn stash_change(&mut self, before: &BeforeTurn) -> Result<StashChange, H::Error> {
        let now = self.handle.stashes()?;
        let only_in = |these: &[CommitId], those: &[CommitId]| {
            these.iter().filter(|stash| !those.contains(stash)).cloned().collect()
        };
        Ok(StashChange {
            gone: only_in(&before.stashes, &now),
            new: only_in(&now, &before.stashes),
        })
    }

    pub(super) fn end_turn(
        &mut self,
        host: &mut H,
        before: &BeforeTurn,
    ) -> Result<Edits, H::Error> {
        let has_strays = *self.handle.tree() != self.work;
        let tree = if has_strays {
            let written = self.written(host)?;
            host.overlay(&self.work, self.handle.tree(), &written)?
        } else {
            self.handle.snapshot()?
        };
        let Unstored { ignored, build_folders, mut refused, edited_submodules, still_tracked } =
            self.handle.unstored();
        let made = ignored.difference(&before.unstored.ignored).cloned().collect();
        let unclear = still_tracked.into_iter().skip(before.unstored.still_tracked.len()).collect();
        refused.retain(|file| !before.unstored.refused.contains(file));
        Ok(Edits {
            tree,
            ignored: Ignored { made, restored: Vec::new() },
            build_folders: &build_folders - &before.unstored.ignored,
            untracked: Untracked { unclear, ..Untracked::default() },
            submodules: edited_submodules,
            refused,
            ..Edits::default()
        })
    }

    /// Makes `tree` the work, and rewrites the files `put_back` as it has them.
    pub(super) fn keep(
        &mut self,
        host: &mut H,
        tree: &TreeId,
        put_back: &[String],
    ) -> Result<(), H::Error> {
        let restored = host.overlay(self.handle.tree(), tree, put_back)?;
        if restored != *self.handle.tree() {
            self.handle.restore(&restored)?;
        }
        self.work = tree.clone();
        Ok(())
    }
}
