//! An open workspace. Whatever a step writes here by mistake can be undone.

use super::links::note_on_links_beside;
use super::setup::{Installed, Need, Setup};
use super::supplies::Supplies;
use crate::git::TreeId;
use crate::host::{Dependencies, Files, Host, PlaceHandle, WorkspaceHandle};
use crate::record::CommandRecord;

/// It has all that is known of its own folder, so any number of these can be open at once.
pub(crate) struct Workspace<H: Host> {
    pub(super) handle: H::Workspace,
    pub(super) setup: Setup,
    /// The pins on the shelf that the latest turn has taken back. They go once that turn is pinned.
    pub(super) taken_back: Vec<String>,
}

/// What there is to say of a workspace that has just been opened.
pub(super) struct FirstUse {
    pub is_warm: bool,
    pub notes: Vec<String>,
}

impl<H: Host> Workspace<H> {
    /// Takes a workspace that holds `tree`, fills it and runs `setup`, which it adds to `commands`.
    pub(super) fn open(
        host: &mut H,
        tree: &TreeId,
        supplies: Supplies,
        commands: &mut Vec<CommandRecord>,
    ) -> Result<(Self, FirstUse), H::Error> {
        let opened = host.open_workspace(tree)?;
        let mut handle = opened.handle;
        let mut setup = Setup::new(supplies, opened.base);
        let mut installed = setup.fill(host, &mut handle)?;
        commands.append(&mut installed.commands);

        if let Some(detail) = setup.failure_on_base(&installed) {
            return Err(H::setup_failed(host.mask(&detail)));
        }

        let mut notes = opened.notes;
        notes.extend(note_on_links_beside(&opened.linked));
        notes.extend(installed.notes);
        let first_use = FirstUse { is_warm: opened.is_warm, notes };
        Ok((Self { handle, setup, taken_back: Vec::new() }, first_use))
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

    pub(super) fn install(
        &mut self,
        host: &mut H,
        need: Need,
        files: &Files,
    ) -> Result<Installed, H::Error> {
        self.setup.renew(host, &mut self.handle, need, files)
    }

    /// Where its dependencies came from.
    pub(super) fn dependencies(&self) -> Dependencies {
        self.setup.dependencies(&self.handle)
    }
}
