#![doc = include_str!("../README.md")]
#![deny(clippy::print_stdout, clippy::print_stderr)]
#![warn(missing_docs)]

// From the top layer down: a module imports only those that are listed after it. The hidden ones
// are plumbing that Loope's own crates share, and no part of the public API.

pub mod batch;

#[doc(hidden)]
pub mod candidates;

#[doc(hidden)]
pub mod issue;

#[doc(hidden)]
pub mod landing;

#[doc(hidden)]
pub mod loops;
#[doc(hidden)]
pub mod run;

#[doc(hidden)]
pub mod project;
#[doc(hidden)]
pub mod proof;

#[doc(hidden)]
pub mod step;

mod place;

#[doc(hidden)]
pub mod host;

#[doc(hidden)]
pub mod sandbox;
pub mod suite;
pub mod tasks;
#[doc(hidden)]
pub mod workspace;

pub mod record;

pub mod settings;

pub mod ledger;

pub mod agent;
pub mod retention;

#[doc(hidden)]
pub mod only_copy;

#[doc(hidden)]
pub mod git;
pub mod naming;

pub mod mutants;

#[doc(hidden)]
pub mod text;

#[cfg(test)]
mod seeded;

#[doc(inline)]
pub use agent::{role::Role, usage::Usage};
pub use record::progress::Progress;
