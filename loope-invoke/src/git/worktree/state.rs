//! What is known of a folder since Loope last looked at it.

use std::collections::BTreeSet;
use std::time::Duration;

use loope_core::git::TreeId;

use crate::git::command::Git;
use crate::git::folder_times::FolderTimes;
use crate::git::refusals::Refused;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// The user's own folder.
    Checkout,
    /// One of Loope's.
    Workspace,
}

pub(crate) struct WorkTree {
    pub(crate) git: Git,
    pub(super) kind: Kind,
    /// The tree that the index holds; empty until it is known.
    pub(super) tree: TreeId,
    /// Whether the index has been changed since, in a way that no look at the folder shows.
    pub(super) is_ahead: bool,
    /// Untracked paths that never enter a snapshot.
    pub(crate) left_out: BTreeSet<String>,
    /// What git ignored at the last snapshot; a folder ends in `/`.
    pub(crate) ignored: BTreeSet<String>,
    /// Those among them that git does not ignore, but that hold a build, such as `target/`.
    pub(crate) build_folders: BTreeSet<String>,
    /// Submodules with changes that the last snapshot could not hold.
    pub(crate) edited_submodules: Vec<String>,
    /// Files whose changes it could not hold.
    pub(crate) refused: Vec<Refused>,
    pub(super) passed_over: Vec<Refused>,
    pub(super) longest_look: Duration,
    /// In the checkout: its folders as the last snapshot saw them.
    pub(super) folder_times: FolderTimes,
}

impl WorkTree {
    /// `git` must have its private index.
    pub(crate) fn new(git: Git, kind: Kind) -> Self {
        let left_out = [loope_store::store::FOLDER.into()].into();
        let (tree, ignored, edited_submodules, refused, passed_over, longest_look) =
            Default::default();
        Self {
            git,
            kind,
            tree,
            is_ahead: false,
            left_out,
            ignored,
            build_folders: BTreeSet::new(),
            edited_submodules,
            refused,
            passed_over,
            longest_look,
            folder_times: FolderTimes::default(),
        }
    }

    /// The tree of the last snapshot or restore.
    pub(crate) fn tree(&self) -> &TreeId {
        &self.tree
    }

    pub(super) fn leaves_out(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain([path]).any(|part| self.left_out.contains(part))
    }
}
