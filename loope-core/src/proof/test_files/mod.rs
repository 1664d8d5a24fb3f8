//! Which files are tests: by their names, as runners' settings, or because a check runs them.

mod doctests;
pub(super) mod inline;
mod invocation;
pub(super) mod manifests;
mod recipes;
mod rust;
pub(super) mod scripts;
mod shell;

pub use scripts::scripts_run_by;
pub use shell::programs_of;
