//! What makes a workspace stand for a fresh clone: paths that lead to it and not to the checkout,
//! dependencies that come from the manifest, and a repository of its own.

pub mod beside;
pub mod caches;
pub mod dependencies;
pub mod git_config;
pub mod python;
pub mod redirect;
pub(crate) mod rules;
