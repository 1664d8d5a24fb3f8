//! An open workspace. Whatever a step writes here by mistake can be undone.

use super::furnishing::Furnishing;
use super::links::note_on_links_beside;
use super::setup::{Installed, Setup};
use crate::git::TreeId;
use crate::host::{Dependencies, Files, Host, Output, PlaceHandle, WorkspaceHandle};

/// The most files beside the project that the evidence names for one turn.
const MOST_NAMED: usize = 20;

pub(crate) struct Workspace<H: Host> {
    pub(super) handle: H::Workspace,
    pub(super) setup: Setup,
    /// Files beside the project that changed during a turn.
    edited_beside: Vec<String>,
}

/// What there is to say of a workspace that has just been opened.
#[derive(Default)]
pub(super) struct Opening {
    pub is_warm: bool,
    pub notes: Vec<String>,
    /// Set if `setup` failed on the base. On any other tree the work may be at fault, and the
    /// checks will say so.
    pub failure_on_base: Option<Output>,
}

impl<H: Host> Workspace<H> {
    /// Takes a workspace that holds `tree`, fills it and runs `setup`.
    pub(super) fn open(
        host: &mut H,
        tree: &TreeId,
        furnishing: Furnishing,
    ) -> Result<(Self, Opening), H::Error> {
        let opened = host.open_workspace(tree)?;
        let mut handle = opened.handle;
        let mut setup = Setup::new(furnishing, opened.base);
        let installed = setup.furnish(host, &mut handle)?;

        let mut opening = Opening { is_warm: opened.is_warm, ..Opening::default() };
        opening.notes = opened.notes;
        opening.notes.extend(note_on_links_beside(&opened.linked));
        opening.notes.extend(installed.notes);
        if tree == setup.base() {
            opening.failure_on_base = installed.failure;
        }
        Ok((Self { handle, setup, edited_beside: Vec::new() }, opening))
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

    pub(super) fn dependencies(&self) -> Dependencies {
        let edited_beside = self.edited_beside.clone();
        Dependencies { edited_beside, ..self.setup.dependencies(&self.handle) }
    }
}
