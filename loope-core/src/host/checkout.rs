//! The user's own checkout, as a place to work in. Nothing is undone there unasked.

use std::collections::BTreeSet;

use super::place::PlaceHandle;
use crate::git::{CommitId, TreeId};

/// What the checkout has that its tree does not hold.
#[derive(Clone, Debug, Default)]
pub struct Unstored {
    pub ignored: BTreeSet<String>,
    /// Those among them that git does not ignore, but that hold a build.
    pub build_folders: BTreeSet<String>,
    /// Files that git cannot store, each with the reason.
    pub refused: Vec<String>,
    pub edited_submodules: Vec<String>,
    /// Files that left git's index and stay in the work, since they may only have been unstaged.
    pub still_tracked: Vec<String>,
}

pub trait CheckoutHandle: PlaceHandle {
    /// Looks at the files again, and returns their tree.
    fn snapshot(&mut self) -> Result<TreeId, Self::Error>;

    /// Whether another snapshot is sure to find nothing new, which is quicker to tell.
    fn is_as_last_seen(&self) -> bool;

    /// As the last snapshot saw it.
    fn unstored(&self) -> Unstored;

    /// Pins the last snapshot as `name`. What a `git gc` has pruned of it meanwhile is stored again.
    fn pin(&mut self, name: &str) -> Result<(), Self::Error>;

    /// Rewrites the files so that they hold `tree`.
    fn restore(&mut self, tree: &TreeId) -> Result<(), Self::Error>;

    /// The entries of the user's `git stash`.
    fn stashes(&mut self) -> Result<Vec<CommitId>, Self::Error>;

    /// Whether an ignored file, at a path that is `among` those of interest, changed since
    /// `since_ms`.
    fn ignored_changed(&self, since_ms: u64, among: &dyn Fn(&str) -> bool) -> bool;
}
