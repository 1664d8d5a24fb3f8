//! What is established about one tree, the same for a run and a tick: its checks, the gates that
//! show it to be honestly green, and the guards around the steps that make and review it.

mod attempt;
mod checks;
mod evidence;
mod examine;
mod gate;
mod instructions;
mod rewrites;
mod test_files;
mod weakened;
mod witness;

pub(crate) use attempt::{attempt, recover};
pub use checks::Baseline;
pub(crate) use checks::{baseline, gate};
pub use examine::{RunChecks, examine};
pub use gate::{Gate, Subject, Witness};
pub use instructions::{copied_paths, instructs_agents, local_rules};
pub use test_files::scripts_run_by;
