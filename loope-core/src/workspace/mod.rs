//! What makes a project work in another folder, be it a workspace or a fresh clone: paths that lead
//! there and not to the checkout, dependencies that come from the manifest, and a repository.

pub mod beside;
pub mod build_folders;
pub mod caches;
pub mod dependencies;
pub mod filters;
pub mod git_config;
pub mod like_ci;
pub mod pools;
pub mod push_guard;
pub mod python;
pub mod redirect;
pub(crate) mod rules;
pub mod third_party;
mod tools_files;
pub mod untracking;
