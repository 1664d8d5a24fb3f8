//! The facade: everything that an embedder, or the CLI, can do with a [`Project`].

mod apply;
pub mod batch;
mod clean;
mod doctor;
mod init;
mod loops;
mod open;
mod runs;
mod start;
mod swap;

pub use apply::Applied;
pub use clean::{Cleaned, Removed};
pub use doctor::Diagnosis;
pub use init::Initialised;
pub use loope_core::run::plan::PlannedStep;
pub use loops::Loop;
pub use open::{Project, ProjectBuilder};
pub use runs::Contract;
