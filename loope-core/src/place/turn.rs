//! An implementer's turn in a place: what was there before it, and what it left.

use super::checkout::{BeforeTurn, Checkout, StashChange};
use super::visit::{Place, Visit};
use super::workspace::Workspace;
use crate::host::{Edits, Files, Host, SetupHandle, WorkspaceHandle};
use crate::only_copy::{Shelved, TurnNote, shelve};

/// A turn that has begun.
pub(crate) struct OpenTurn<'p, H: Host>(Inside<'p, H>);

enum Inside<'p, H: Host> {
    Checkout { checkout: &'p mut Checkout<H>, before: BeforeTurn },
    Workspace { workspace: &'p mut Workspace<H>, note: TurnNote, began_ms: u64, fingerprint: u64 },
}

/// What a turn left, in its place and outside it.
#[derive(Default)]
pub(crate) struct TurnEnd {
    pub edits: Edits,
    /// What it left only in a workspace's `.git`, and has now been saved.
    pub shelved: Vec<Shelved>,
    /// The entries of the shelf that it has taken back or dropped.
    pub taken_back: Vec<Shelved>,
    pub users_stash: StashChange,
    /// Files in the checkout that changed while an agent in a workspace used the checkout's path.
    pub in_checkout: Vec<String>,
    /// Files that changed meanwhile behind links such as `../common`.
    pub beside: Vec<String>,
}

impl<'p, H: Host> Visit<'p, H> {
    /// Should this process die during the turn, the next one finds its edits under `pin`.
    pub(crate) fn begin_turn(
        self,
        host: &mut H,
        pin: &str,
        mut note: TurnNote,
    ) -> Result<OpenTurn<'p, H>, H::Error> {
        let inside = match self.place {
            Place::Checkout(checkout) => {
                let before = checkout.begin_turn()?;
                Inside::Checkout { checkout, before }
            }
            Place::Workspace(workspace) => {
                let began_ms = host.now().ms;
                workspace.handle.begin_turn(pin, &mut note)?;
                let fingerprint = workspace.setup.begin_turn(&mut workspace.handle)?;
                Inside::Workspace { workspace, note, began_ms, fingerprint }
            }
        };
        Ok(OpenTurn(inside))
    }
}

impl<H: Host> OpenTurn<'_, H> {
    /// What no tree can hold is saved among `files`. Looking through the checkout takes time, so a
    /// workspace does that only if the agent `named_the_checkout`.
    pub(crate) fn end(
        self,
        host: &mut H,
        files: &Files,
        has_answered: bool,
        named_the_checkout: bool,
    ) -> Result<TurnEnd, H::Error> {
        let mut end = TurnEnd::default();
        match self.0 {
            Inside::Checkout { checkout, before } => {
                end.users_stash = checkout.stash_change(&before)?;
                end.edits = checkout.end_turn(host, &before)?;
            }
            Inside::Workspace { workspace, note, began_ms, fingerprint } => {
                end.edits = workspace.handle.end_turn(files, has_answered)?;
                let change = shelve(&mut workspace.handle, &note, &end.edits.tree, has_answered)?;
                workspace.taken_back = change.taken_back.iter().map(Shelved::pin).collect();
                end.shelved = change.saved;
                end.taken_back = change.taken_back;
                let since_then = began_ms..u64::MAX;
                end.beside = host.edited_below(&workspace.handle.linked(), &[since_then]);
                if named_the_checkout {
                    end.in_checkout = workspace.handle.edited_in_checkout(began_ms)?;
                }
                workspace.setup.end_turn(&mut workspace.handle, fingerprint)?;
            }
        }
        Ok(end)
    }
}
