//! The facade: everything that an embedder, or the CLI, can do with a [`Project`].

pub mod batch;
mod clean;
mod committed;
mod doctor;
mod handover;
mod init;
mod issue;
mod loops;
mod open;
mod runs;
mod secrets;
mod skill;
mod start;
#[cfg(test)]
mod tests;
mod watch;

pub use doctor::Diagnosis;
pub use init::Initialised;
pub use loope_core::landing::{Applied, Landing};
pub use loope_core::project::doctor::Symptom;
pub use loope_core::run::cleaning::{Cleaned, Removed};
pub use loope_core::run::plan::PlannedStep;
pub use loops::Loop;
pub use open::{Project, ProjectBuilder};
pub use runs::{Contract, Diff, Review, Steering};
pub use skill::SkillFile;
pub use watch::Watched;
