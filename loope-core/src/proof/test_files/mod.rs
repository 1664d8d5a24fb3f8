//! Finds the test code that a file's name does not give away: tests inside source files, the test
//! settings in a manifest, the settings of linters, and the scripts that a check runs.

pub(super) mod extended;
pub(super) mod inline;
pub(super) mod linters;
pub(super) mod manifests;
pub(super) mod scripts;

pub use scripts::programs_of;
pub(crate) use scripts::scripts_run_by;
