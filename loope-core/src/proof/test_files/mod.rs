//! Which files are tests: by their names, as runners' settings, or because a check runs them.

mod invocation;
pub(super) mod manifests;
mod recipes;
pub(super) mod scripts;
mod shell;

pub use scripts::scripts_run_by;
