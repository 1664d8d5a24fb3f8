//! The folders that steps work in: workspaces that are kept warm, fresh clones, and the user's checkout.

mod agents_commits;
mod agents_refs;
mod apart;
mod beside;
mod checkout;
mod copies;
mod disposable;
mod excursion;
mod idle;
mod ignored;
mod installed;
mod overlap;
mod pool;
mod pruned;
mod python;
mod routes;
mod salvage;
pub(crate) mod saved_builds;
mod submodule_refs;
mod submodules;
mod third_party;
mod turn_end;
mod unsaved;
mod untracked;
mod wipe;
mod worktree;

pub(crate) use beside::{Beside, edited_below, named_outside};
pub(crate) use checkout::{
    Checkout, edited_since, rests_on_uncommitted_work, unfinished_operation,
};
pub(crate) use copies::Copies;
pub(crate) use ignored::IgnoredFiles;
pub(crate) use installed::{fingerprint, inspect};
pub(crate) use pool::{KEPT, Pool};
pub(crate) use python::Python;
pub(crate) use routes::{BUILDS, Routes};
pub(crate) use unsaved::keep_ignored;
pub(crate) use worktree::Workspace;
