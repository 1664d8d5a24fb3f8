#![doc = include_str!("../README.md")]
#![deny(clippy::print_stdout, clippy::print_stderr)]
#![warn(missing_docs)]

pub mod batch;
pub mod knowledge;
pub mod process;
pub mod text;

mod agents;
mod apply;
mod bench;
mod clean;
mod contract;
mod controls;
mod doctor;
mod error;
mod git;
mod host;
mod init;
mod loops;
mod project;
mod runs;
mod session;
mod shell;
mod start;
mod workspace;
mod world;

pub use agents::{Agent, Turn};
pub use apply::Applied;
pub use clean::{Cleaned, Removed};
pub use contract::Contract;
pub use controls::Controls;
pub use doctor::Diagnosis;
pub use error::Error;
pub use init::Initialised;
pub use loope_core::{Progress, Role, Usage, agent, ledger, record, retention, settings, standing};
pub use loope_store::{Collected, Listing, RunWatch, StoreError};
pub use loops::Loop;
pub use project::{Project, ProjectBuilder, read_text};
/// Settings, exports and hook events are given as its `Value`.
pub use serde_json;
pub use start::PlannedStep;
