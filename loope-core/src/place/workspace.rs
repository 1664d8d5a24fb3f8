//! An open workspace. Whatever a step writes here by mistake can be undone.

use super::links::note_on_links_beside;
use super::setup::{Installed, Setup};
use super::supplies::Supplies;
use crate::git::TreeId;
use crate::host::{Dependencies, Files, Host, PlaceHandle, WorkspaceHandle};

/// The most files beside the project that the evidence names for one turn.
const MOST_NAMED: usize = 20;

/// It has all that is known of its own folder, so any number of these can be open at once.
pub(crate) struct Workspace<H: Host> {
    pub(super) handle: H::Workspace,
    pub(super) setup: Setup,
    /// Files beside the project that changed during a turn.
    edited_beside: Vec<String>,
}

/// What there is to say of a workspace that has just been opened.
pub(super) struct FirstUse {
    pub is_warm: bool,
    pub notes: Vec<String>,
}

impl<H: Host> Workspace<H> {
    /// Takes a workspace that holds `tree`, fills it and runs `setup`.
    pub(super) fn open(
        host: &mut H,
        tree: &TreeId,
        supplies: Supplies,
    ) -> Result<(Self, FirstUse), H::Error> {
        let opened = host.open_workspace(tree)?;
        let mut handle = opened.handle;
        let mut setup = Setup::new(supplies, opened.base);
        let installed = setup.fill(host, &mut handle)?;

        if let Some(detail) = setup.failure_on_base(&installed) {
            return Err(H::setup_failed(host.mask(&detail)));
        }

        let mut notes = opened.notes;
        notes.extend(note_on_links_beside(&opened.linked));
        notes.extend(installed.notes);
        let first_use = FirstUse { is_warm: opened.is_warm, notes };
        Ok((Self { handle, setup, edited_beside: Vec::new() }, first_use))
    }

    /// Makes it hold `tree`. One check may use what another built, but only from the same tree, so
    /// ignored files go with the tree that they were made from.
    pub(super) fn show(&mut self, tree: &TreeId) -> Result<(), H::Error> {
        if self.handle.tree() != tree {
            self.handle.clear_ignored()?;
            self.handle.show(tree)?;
        }
        Ok(())
    }

    pub(super) fn install(&mut self, host: &mut H, files: &Files) -> Result<Installed, H::Error> {
        self.setup.renew(host, &mut self.handle, files)
    }

    /// Names the files beside the project that changed since `since_ms`, and remembers them.
    pub(super) fn note_edits_beside(&mut self, since_ms: u64) -> Vec<String> {
        let edited = self.handle.edited_beside(since_ms);
        self.edited_beside.extend(edited.iter().take(MOST_NAMED).cloned());
        edited
    }

    /// Takes out of its dependencies whatever an agent has put there.
    pub(crate) fn reset_dependencies(&mut self) -> Result<(), H::Error> {
        self.setup.reset_dependencies(&mut self.handle)
    }

    /// Where its dependencies came from.
    pub(crate) fn dependencies(&self) -> Dependencies {
        let edited_beside = self.edited_beside.clone();
        Dependencies { edited_beside, ..self.setup.dependencies(&self.handle) }
    }
}
