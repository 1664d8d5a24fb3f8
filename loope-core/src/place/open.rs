//! The places that one run or tick has open, and which of them serves for a tree.

use serde::{Deserialize, Serialize};

use super::checkout::Checkout;
use super::setup::{Installed, Need};
use super::supplies::Supplies;
use super::visit::{Place, PlaceKind};
use super::workspace::Workspace;
use crate::Progress;
use crate::git::TreeId;
use crate::host::{
    CheckoutHandle, Dependencies, Files, Host, PlaceHandle, SetupHandle, WorkspaceHandle,
};
use crate::record::CommandRecord;
use crate::settings::Settings;
use crate::text::paths::listed;

/// How a process found the place for its work. Journals store this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prepared {
    /// Whether build caches were there already. `None` in place.
    pub warm: Option<bool>,
    /// In place: the checkout's tree, if someone changed it while the run was not working.
    pub drifted_to: Option<TreeId>,
    /// Why the place is not fit for use.
    pub failure: Option<String>,
    pub strays: Vec<String>,
    pub notes: Vec<String>,
}

/// The implementer works in the checkout if there is one, and otherwise in the workspace. Dropping
/// this gives both back.
pub struct Places<H: Host> {
    supplies: Supplies,
    checkout: Option<Checkout<H>>,
    /// Opened when it is first needed. In place, that is for a tree that the checkout does not hold.
    workspace: Option<Workspace<H>>,
    /// What has run here that is no step, and that the journal does not have yet.
    pub(crate) commands: Vec<CommandRecord>,
}

impl<H: Host> Places<H> {
    /// For work in a workspace, in `folder` below the project's top. `setup` logs among `logs`.
    pub(crate) fn in_workspace(settings: &Settings, folder: &str, logs: Files) -> Self {
        let supplies = Supplies::new(settings, folder, logs);
        Self { supplies, checkout: None, workspace: None, commands: Vec::new() }
    }

    /// Has the work done in the checkout instead, which was last known as `tree` and `strays`.
    pub(crate) fn with_checkout(
        self,
        host: &mut H,
        settings: &Settings,
        handle: H::Checkout,
        tree: &TreeId,
        strays: &[String],
    ) -> Result<Self, H::Error> {
        Ok(Self {
            supplies: self.supplies.without_the_checkouts_rules(settings),
            checkout: Some(Checkout::new(host, handle, tree, strays)?),
            workspace: None,
            commands: self.commands,
        })
    }

    /// Where the implementer works, and the checks run on its work.
    pub(crate) fn kind(&self) -> PlaceKind {
        if self.checkout.is_some() { PlaceKind::Checkout } else { PlaceKind::Workspace }
    }

    /// The `LOOPE_SLOT` of that place.
    pub(crate) fn slot(&self) -> usize {
        match (&self.checkout, &self.workspace) {
            (Some(checkout), _) => checkout.handle.slot(),
            (None, Some(workspace)) => workspace.handle.slot(),
            (None, None) => 0,
        }
    }

    /// Gets ready for work on `tree`.
    pub(crate) fn prepare(&mut self, host: &mut H, tree: &TreeId) -> Result<Prepared, H::Error> {
        if let Some(checkout) = &mut self.checkout {
            checkout.handle.clone_references()?;
            return Ok(Prepared::default());
        }
        self.close_workspace();
        let (workspace, first_use) =
            Workspace::open(host, tree, self.supplies.clone(), &mut self.commands)?;
        self.workspace = Some(workspace);
        let warm = Some(first_use.is_warm);
        Ok(Prepared { warm, notes: first_use.notes, ..Prepared::default() })
    }

    /// The user may edit the checkout while a run waits for them. If its work is no longer `tree`,
    /// this enters the new tree in `prepared`.
    pub(crate) fn note_drift(
        &self,
        host: &mut H,
        tree: &TreeId,
        prepared: &mut Prepared,
    ) -> Result<(), H::Error> {
        let Some(checkout) = &self.checkout else { return Ok(()) };
        if checkout.work == *tree {
            return Ok(());
        }
        host.pin(&format!("checkout-{}", checkout.work), &checkout.work)?;
        let edited = listed(&host.changed_paths(tree, &checkout.work)?);
        let note = format!("the checkout changed meanwhile ({edited}), so it is judged afresh");
        prepared.notes.push(note);
        prepared.drifted_to = Some(checkout.work.clone());
        Ok(())
    }

    /// A place that holds `tree`: the checkout if it does, and otherwise the workspace.
    pub(crate) fn holding(
        &mut self,
        host: &mut H,
        tree: &TreeId,
    ) -> Result<Place<'_, H>, H::Error> {
        match &mut self.checkout {
            Some(checkout) if checkout.work == *tree => Ok(Place::Checkout(checkout)),
            _ => show(&mut self.workspace, host, tree, &self.supplies, &mut self.commands)
                .map(Place::Workspace),
        }
    }

    /// The same, once `setup` has run again if what it left is stale. That logs among `files`. In
    /// the checkout it is up to the user.
    pub(crate) fn set_up_for(
        &mut self,
        host: &mut H,
        tree: &TreeId,
        need: Need,
        files: &Files,
    ) -> Result<(Place<'_, H>, Installed), H::Error> {
        let checkout = self.checkout.as_mut().filter(|_| need != Need::Experiment);
        if let Some(checkout) = checkout.filter(|checkout| checkout.work == *tree) {
            return Ok((Place::Checkout(checkout), Installed::default()));
        }
        let workspace = show(&mut self.workspace, host, tree, &self.supplies, &mut self.commands)?;
        let mut installed = workspace.install(host, need, files)?;
        self.commands.append(&mut installed.commands);
        Ok((Place::Workspace(workspace), installed))
    }

    /// The workspace, made to hold `tree`.
    pub(crate) fn workspace_holding(
        &mut self,
        host: &mut H,
        tree: &TreeId,
    ) -> Result<Place<'_, H>, H::Error> {
        show(&mut self.workspace, host, tree, &self.supplies, &mut self.commands)
            .map(Place::Workspace)
    }

    /// For a workspace in which the checks pass, although they fail in a fresh clone. It loses its
    /// caches and dependencies, so that the implementer's own test runs show the failure.
    pub(crate) fn start_afresh(&mut self) -> Result<(), H::Error> {
        match self.workspace.take() {
            Some(mut workspace) => workspace.handle.wipe(),
            None => Ok(()),
        }
    }

    /// Gives the workspace back, so that another run finds it warm.
    pub(crate) fn close_workspace(&mut self) {
        self.workspace = None;
    }

    /// Makes `tree` the result of a turn, under the name `pin`. In the checkout, the files
    /// `put_back` are rewritten as `tree` has them; a workspace is rewritten for each step anyway.
    pub(crate) fn keep(
        &mut self,
        host: &mut H,
        pin: &str,
        tree: &TreeId,
        put_back: &[String],
    ) -> Result<(), H::Error> {
        let is_pinned = match &mut self.checkout {
            Some(checkout) if checkout.work == *tree => false,
            Some(checkout) => {
                checkout.handle.pin(pin)?;
                checkout.handle.tree() == tree
            }
            // A workspace has pinned the turn as the agent left it.
            None => put_back.is_empty(),
        };
        if !is_pinned {
            host.pin(pin, tree)?;
        }
        match (&mut self.checkout, &mut self.workspace) {
            (Some(checkout), _) => checkout.keep(host, tree, put_back),
            (None, Some(workspace)) => {
                host.unpin(&std::mem::take(&mut workspace.taken_back))?;
                workspace.handle.settle()
            }
            (None, None) => Ok(()),
        }
    }

    /// The tree that a turn had left when its process died, if that can be found.
    pub(crate) fn salvage(
        &self,
        host: &mut H,
        pin: &str,
        has_answered: bool,
    ) -> Result<Option<TreeId>, H::Error> {
        if let Some(checkout) = &self.checkout {
            return Ok(Some(checkout.work.clone()));
        }
        host.salvage(pin, has_answered)?;
        Ok(host.pins()?.get(pin).map(TreeId::new))
    }

    /// Whether a file that the checkout ignores, at a path that is `among` those of interest,
    /// changed since `since_ms`.
    pub(crate) fn ignored_changed(&self, since_ms: u64, among: &dyn Fn(&str) -> bool) -> bool {
        let Some(checkout) = &self.checkout else { return false };
        checkout.handle.ignored_changed(since_ms, among)
    }

    /// The ignored files and folders where the implementer works.
    pub(crate) fn untracked(&self) -> Vec<String> {
        match (&self.checkout, &self.workspace) {
            (Some(checkout), _) => Vec::from_iter(checkout.handle.unstored().ignored),
            (None, Some(workspace)) => workspace.handle.untracked(),
            (None, None) => Vec::new(),
        }
    }

    /// Where the workspace's dependencies came from. `None` while no workspace is open.
    pub(crate) fn dependencies(&self) -> Option<Dependencies> {
        self.workspace.as_ref().map(Workspace::dependencies)
    }
}

/// Makes the workspace in `slot` hold `tree`, and opens one first if need be.
fn show<'p, H: Host>(
    slot: &'p mut Option<Workspace<H>>,
    host: &mut H,
    tree: &TreeId,
    supplies: &Supplies,
    commands: &mut Vec<CommandRecord>,
) -> Result<&'p mut Workspace<H>, H::Error> {
    let workspace = match slot {
        Some(workspace) => workspace,
        None => {
            let (workspace, first_use) = Workspace::open(host, tree, supplies.clone(), commands)?;
            for note in first_use.notes {
                host.tell(Progress::Warning(note));
            }
            slot.insert(workspace)
        }
    };
    workspace.show(tree)?;
    Ok(workspace)
}
