#![doc = include_str!("../README.md")]
#![deny(clippy::print_stdout, clippy::print_stderr)]
#![warn(missing_docs)]

// From the top layer down: a module imports only those that are listed after it.

mod project;

mod host;

pub mod knowledge;

mod sandbox;
mod session;

mod agents;
mod workspace;

mod secrets;

mod config;
mod git;

mod system;

mod error;

pub mod loops;
pub mod process;
pub mod text;

pub use agents::{Agent, Turn};
pub use error::{
    AgentError, Error, FileError, HandoverError, InitError, KnowledgeError, RepositoryError,
    SandboxError, WorkspaceError,
};
pub use loope_core::{
    Progress, Role, Usage, agent, ledger, mutants, naming, record, retention, settings, suite,
    tasks,
};
#[doc(inline)]
pub use loope_core::{
    issue::IssueError,
    landing::DiscardError,
    project::StartError,
    project::skill::{SKILL, SkillChange},
    run::RunError,
};
pub use loope_store::{Collected, Listing, RunWatch, StoreError};
pub use project::{
    Applied, Cleaned, Contract, Diagnosis, Diff, Initialised, Landing, Loop, PlannedStep, Project,
    ProjectBuilder, Removed, Review, SkillFile, Steering, Symptom, Watched, batch,
};
/// Settings, exports and hook events are given as its `Value`.
pub use serde_json;
pub use session::Controls;
pub use system::read_text;
