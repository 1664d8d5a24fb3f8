//! A place that holds a tree, and one step's stay in it.

use super::checkout::Checkout;
use super::links;
use super::workspace::Workspace;
use crate::host::{
    Files, Host, Ignored, Listen, Output, PlaceHandle, SetupHandle, Undone, Visitor,
    WorkspaceHandle,
};
use crate::suite::Results;
use crate::text::paths::listed;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum PlaceKind {
    Checkout,
    #[default]
    Workspace,
}

/// An open place that holds the tree that it was asked for.
pub(crate) enum Place<'p, H: Host> {
    Checkout(&'p mut Checkout<H>),
    Workspace(&'p mut Workspace<H>),
}

impl<'p, H: Host> Place<'p, H> {
    pub(crate) fn kind(&self) -> PlaceKind {
        match self {
            Self::Checkout(_) => PlaceKind::Checkout,
            Self::Workspace(_) => PlaceKind::Workspace,
        }
    }

    /// Removes the ignored files that earlier steps left. Those in the checkout are the user's.
    pub(crate) fn clear_ignored(&mut self) -> Result<Ignored, H::Error> {
        match self {
            Self::Checkout(_) => Ok(Ignored::default()),
            Self::Workspace(workspace) => workspace.handle.clear_ignored(),
        }
    }

    /// Readies the place for one step.
    pub(crate) fn receive(mut self, visitor: Visitor) -> Result<Visit<'p, H>, H::Error> {
        if let Self::Workspace(workspace) = &mut self {
            workspace.handle.receive(visitor)?;
        }
        Ok(Visit { place: self })
    }
}

/// A place that is ready for one step.
pub(crate) struct Visit<'p, H: Host> {
    pub(super) place: Place<'p, H>,
}

impl<H: Host> Visit<'_, H> {
    pub(crate) fn kind(&self) -> PlaceKind {
        self.place.kind()
    }

    /// Where an agent's process starts.
    pub(crate) fn site(&mut self) -> Result<H::Site, H::Error> {
        match &mut self.place {
            Place::Checkout(checkout) => checkout.handle.site(),
            Place::Workspace(workspace) => workspace.handle.site(),
        }
    }

    pub(crate) fn run(
        &mut self,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Result<(Output, Results), H::Error> {
        match &mut self.place {
            Place::Checkout(checkout) => checkout.handle.run(command, files, listen),
            Place::Workspace(workspace) => workspace.handle.run(command, files, listen),
        }
    }

    /// Names what the step wrote. A workspace undoes that, after saving in a tree the rewritten
    /// files that the caller wants to `keep`.
    pub(crate) fn undo(
        &mut self,
        host: &mut H,
        keep: &dyn Fn(&str) -> bool,
    ) -> Result<Undone, H::Error> {
        match &mut self.place {
            Place::Checkout(checkout) => {
                Ok(Undone { paths: checkout.written(host)?, ..Undone::default() })
            }
            Place::Workspace(workspace) => workspace.handle.undo(keep),
        }
    }

    /// Removes the ignored files that the step wrote, and names them.
    pub(crate) fn clear_ignored(&mut self) -> Result<Ignored, H::Error> {
        self.place.clear_ignored()
    }

    /// The paths beside the project that it has links to. The checkout needs none.
    pub(crate) fn linked(&self) -> Vec<String> {
        match &self.place {
            Place::Checkout(_) => Vec::new(),
            Place::Workspace(workspace) => workspace.handle.linked(),
        }
    }

    /// Links the paths beside the project that a failed command's `output` misses. Returns what to
    /// say of the new links, if there are any. The checkout has those paths beside it already.
    pub(crate) fn link_missed(&mut self, output: &str) -> Result<Option<String>, H::Error> {
        match &mut self.place {
            Place::Checkout(_) => Ok(None),
            Place::Workspace(workspace) => links::link_missed(&mut workspace.handle, output),
        }
    }
}

/// What steps wrote although they should only have read.
#[derive(Default)]
pub(crate) struct StrayWrites {
    pub notes: Vec<String>,
    /// The files that are still there, since they are in the user's checkout.
    pub strays: Vec<String>,
}

impl StrayWrites {
    /// What to say of `paths`, which `who` wrote in a place of this `kind`.
    pub(crate) fn by(who: &str, kind: PlaceKind, paths: Vec<String>) -> Self {
        if paths.is_empty() {
            return Self::default();
        }
        let wrote = format!("{who} wrote {}", listed(&paths));
        match kind {
            PlaceKind::Workspace => {
                Self { notes: vec![format!("{wrote}; that was undone")], strays: Vec::new() }
            }
            PlaceKind::Checkout => {
                let note = format!("{wrote}, which stays in the checkout but is not in the result");
                Self { notes: vec![note], strays: paths }
            }
        }
    }

    pub(crate) fn add(&mut self, more: Self) {
        self.notes.extend(more.notes);
        self.strays.extend(more.strays);
    }
}
