#![doc = include_str!("../README.md")]
#![deny(clippy::print_stdout, clippy::print_stderr)]
#![warn(missing_docs)]

pub mod agent;
pub mod batch;
pub mod ledger;
pub mod record;
pub mod retention;
pub mod settings;
pub mod standing;

// Plumbing that Loope's own crates share. It is no part of the public API.
#[doc(hidden)]
pub mod answer;
#[doc(hidden)]
pub mod cleaning;
#[doc(hidden)]
pub mod detect;
#[doc(hidden)]
pub mod excerpt;
#[doc(hidden)]
pub mod folder;
#[doc(hidden)]
pub mod gates;
#[doc(hidden)]
pub mod lessons;
#[doc(hidden)]
pub mod naming;
#[doc(hidden)]
pub mod paths;
#[doc(hidden)]
pub mod plan;
#[doc(hidden)]
pub mod prompt;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod retry;
#[doc(hidden)]
pub mod run;
#[doc(hidden)]
pub mod secrets;
#[doc(hidden)]
pub mod text;

mod progress;
mod role;
#[doc(hidden)]
pub mod usage;

pub use progress::Progress;
pub use role::Role;
#[doc(inline)]
pub use usage::Usage;
