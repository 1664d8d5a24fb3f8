//! Workspaces: folders of Loope's own, which can be made to hold any tree.

use std::collections::BTreeSet;
use std::ops::Range;

use super::checkout::CheckoutHandle;
use super::clone::{CloneHandle, CloneSupplies};
use super::place::{PlaceHandle, Undone};
use super::port::{Port, Sited};
use super::records::Files;
use super::setup::SetupHandle;
use crate::git::{CommitId, TreeId};
use crate::only_copy::{AgentsGit, TurnNote};

/// Who is about to work in a workspace. It decides what `git status` says there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Visitor {
    /// Finds the work so far staged, on top of the base.
    Agent,
    /// Finds it committed, as in a clone of the result.
    Command,
}

/// Ignored files that a step wrote.
#[derive(Clone, Debug, Default)]
pub struct Ignored {
    /// New ones. They have been taken out of a workspace, and stay in the checkout.
    pub made: Vec<String>,
    /// Files that `copy` brought in, whose edits were undone.
    pub restored: Vec<String>,
}

/// Files that a turn took out of git's index and left on disk, as `git rm --cached` does. Those that
/// git ignores are in none of these.
#[derive(Clone, Debug, Default)]
pub struct Untracked {
    /// They have left the work.
    pub removed: Vec<String>,
    /// Those among them that the turn had edited.
    pub edited: Vec<String>,
    /// They stay in the work, since they may only have been unstaged, or removed and written anew.
    pub unclear: Vec<String>,
}

/// The name of the pin that goes with a turn's `pin`, if the turn took files out of git. It is a tree
/// of [`Untracked::removed`], so that they are still known after a kill.
pub fn untracked_pin(pin: &str) -> String {
    format!("{pin}-untracked")
}

/// What an implementer's turn left in its folder.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    pub tree: TreeId,
    pub ignored: Ignored,
    /// How the copies of the small ignored files are named, if there are any.
    pub ignored_kept_as: Option<String>,
    /// Folders such as `target/` that the turn made, and that were left out although git does not
    /// ignore them.
    pub build_folders: BTreeSet<String>,
    pub untracked: Untracked,
    /// Submodules with edits, which no tree can hold.
    pub submodules: Vec<String>,
    /// The file to which a workspace moved those edits.
    pub submodules_kept_in: String,
    /// Files that git cannot store, each with the reason.
    pub refused: Vec<String>,
    /// How the copies are named to which a workspace moved those files.
    pub refused_kept_as: String,
    /// The other commit that the agent had checked out, if its edits were moved back from there.
    pub moved_back_from: Option<CommitId>,
}

impl Edits {
    /// The new files that git ignores.
    pub(crate) fn made_and_ignored(&self) -> Vec<String> {
        let made = self.ignored.made.iter().filter(|path| !self.build_folders.contains(*path));
        made.filter(|path| !self.untracked.edited.contains(path)).cloned().collect()
    }
}

pub trait WorkspaceHandle: PlaceHandle + AgentsGit<<Self as Port>::Error> {
    /// Rewrites the tracked files so that they hold `tree`.
    fn show(&mut self, tree: &TreeId) -> Result<(), Self::Error>;

    /// Gives the next step a `.git` that fits the files, whatever the last step did to it.
    fn receive(&mut self, visitor: Visitor) -> Result<(), Self::Error>;

    /// Undoes what was written since the workspace last held a known tree, and names it. The
    /// rewritten files that the caller wants to `keep` are saved in a tree first.
    fn undo(&mut self, keep: &dyn Fn(&str) -> bool) -> Result<Undone, Self::Error>;

    /// Removes the ignored files, except caches and what `copy`, `clone` and `setup` put there.
    fn clear_ignored(&mut self) -> Result<Ignored, Self::Error>;

    /// Puts the entries of `note` back into `.git`, and takes out of `note` any that git has no room
    /// for. Then it leaves the note beside the workspace: should this process die before [`settle`],
    /// the next one saves the turn, and pins its files as `pin`.
    ///
    /// [`settle`]: Self::settle
    fn begin_turn(&mut self, pin: &str, note: &mut TurnNote) -> Result<(), Self::Error>;

    /// Records what the turn wrote, and pins its tree. What no tree can hold is moved among `files`.
    fn end_turn(&mut self, files: &Files, has_answered: bool) -> Result<Edits, Self::Error>;

    /// Call this once the turn's tree is pinned. It withdraws the note of [`begin_turn`].
    ///
    /// [`begin_turn`]: Self::begin_turn
    fn settle(&mut self) -> Result<(), Self::Error>;

    /// Removes all that is not in its tree, caches and dependencies too. Nothing else may be asked of
    /// the handle after that.
    fn wipe(&mut self) -> Result<(), Self::Error>;

    /// The files in the user's checkout that changed since `since_ms`.
    fn edited_in_checkout(&self, since_ms: u64) -> Result<Vec<String>, Self::Error>;
}

/// A workspace that holds a tree and its build caches. `setup` has not run yet.
pub struct OpenedWorkspace<W> {
    pub handle: W,
    /// The tree of the commit that the work builds on.
    pub base: TreeId,
    /// Whether build caches were there already.
    pub is_warm: bool,
    /// Paths beside the project, such as `../common`, that were linked because a manifest or a
    /// command names them.
    pub linked: Vec<String>,
    /// Names other workspaces that could not be used.
    pub notes: Vec<String>,
}

/// The absolute paths of the folders in which work is done.
#[derive(Clone, Debug)]
pub struct OwnPaths {
    /// The folder that has all of the project's workspaces and clones.
    pub workspaces: String,
    pub checkout: String,
}

/// Opening places. Any number can be open at once.
pub trait Workspaces: Sited {
    type Workspace: WorkspaceHandle<Error = Self::Error, Site = Self::Site> + SetupHandle;
    /// The checkout is opened before the work starts, since its files are the base.
    type Checkout: CheckoutHandle<Error = Self::Error, Site = Self::Site>;
    type Clone: CloneHandle<Error = Self::Error>;

    fn open_workspace(
        &mut self,
        tree: &TreeId,
    ) -> Result<OpenedWorkspace<Self::Workspace>, Self::Error>;

    /// A folder that holds `tree` as a commit, and nothing else.
    fn open_clone(
        &mut self,
        tree: &TreeId,
        supplies: &CloneSupplies,
    ) -> Result<Self::Clone, Self::Error>;

    /// A clone has the whole tree, unless the user's checkout is sparse and lacks the other files' content.
    fn are_clones_sparse(&mut self) -> Result<bool, Self::Error>;

    fn own_paths(&self) -> OwnPaths;

    /// The files at or below `paths` that last changed within one of these spans of milliseconds. The
    /// paths are relative to the checkout, such as `../common` or `vendor`.
    fn edited_below(&self, paths: &[String], during: &[Range<u64>]) -> Vec<String>;

    /// The error for a workspace that is of no use, because `setup` fails even on the base.
    fn setup_failed(detail: String) -> Self::Error;

    /// Whether the project or its settings caused `error`, as when a `clone` does not exist. A full
    /// disk is the machine's fault.
    fn is_the_projects_fault(error: &Self::Error) -> bool;

    /// Saves a turn that was left in a workspace when its process died, if there is one whose pin
    /// starts with `prefix`. If its agent `has_answered`, it is saved as a finished turn.
    fn salvage(&mut self, prefix: &str, has_answered: bool) -> Result<(), Self::Error>;
}
