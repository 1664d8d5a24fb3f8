#![doc = include_str!("../README.md")]
#![deny(clippy::print_stdout, clippy::print_stderr)]
#![warn(missing_docs)]

mod collect;
mod error;
mod watch;

// Plumbing that Loope's own crates share. It is no part of the public API.
#[doc(hidden)]
pub mod batches;
#[doc(hidden)]
pub mod dir;
#[doc(hidden)]
pub mod inbox;
#[doc(hidden)]
pub mod journal;
#[doc(hidden)]
pub mod knowledge;
#[doc(hidden)]
pub mod lock;
#[doc(hidden)]
pub mod loops;
#[doc(hidden)]
pub mod results;
#[doc(hidden)]
pub mod runs;
#[doc(hidden)]
pub mod sightings;
#[doc(hidden)]
pub mod spend;
#[doc(hidden)]
pub mod steps;
#[doc(hidden)]
pub mod store;

pub use collect::{Collected, collect};
pub use error::StoreError;
pub use runs::Listing;
pub use watch::RunWatch;
