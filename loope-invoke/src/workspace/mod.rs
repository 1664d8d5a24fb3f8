//! The folders that steps work in: workspaces that are kept warm, and the user's checkout.

mod as_cloned;
mod beside;
mod checkout;
mod copies;
mod disposable;
mod ignored;
mod installed;
mod pool;
mod python;
mod routes;
mod salvage;
mod submodules;
mod unsaved;
mod worktree;

pub(crate) use as_cloned::empty_folders;
pub(crate) use beside::{Beside, named_outside};
pub(crate) use checkout::{
    Checkout, UNCOMMITTED, edited_since, rests_on_uncommitted_work, unfinished_operation,
};
pub(crate) use copies::Copies;
pub(crate) use ignored::{Cleared, IgnoredFiles};
pub(crate) use installed::{fingerprint, inspect};
pub(crate) use pool::{KEPT, Pool};
pub(crate) use python::Python;
pub(crate) use routes::{BUILDS, Routes};
pub(crate) use worktree::Workspace;
