//! Whether a run could start here. Nothing that the project configures is run.

mod examine;
mod port;
mod symptom;
#[cfg(test)]
mod tests;

pub use examine::examine;
pub use port::{AgentProgram, Machine, OwnFolder, TrialRun, Version};
pub use symptom::{Examined, Symptom};
