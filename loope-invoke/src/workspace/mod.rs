//! The folders that steps work in: git worktrees that are kept warm, and the user's checkout.

mod checkout;
mod copies;
mod ignored;
mod pool;
mod submodules;
mod worktree;

pub(crate) use checkout::{Checkout, UNCOMMITTED};
pub(crate) use copies::Copies;
pub(crate) use ignored::{Cleared, IgnoredFiles};
pub(crate) use pool::{KEPT, Pool};
pub(crate) use worktree::Workspace;
