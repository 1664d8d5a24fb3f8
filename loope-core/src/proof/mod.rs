//! What is established about one tree, the same for a run and a tick: its checks, the gates that
//! show it to be honestly green, and the guards around the steps that make and review it.

mod attempt;
mod base;
mod check;
mod checker;
mod evidence;
mod examine;
mod flakes;
mod gate;
mod gates;
mod installed;
mod instructions;
mod machinery;
mod markers;
mod new_tests;
mod originals;
mod rewrites;
mod summary;
mod test_files;
mod trial;
mod weakened;
mod witness;

pub(crate) use attempt::{attempt, recover};
pub use base::Baseline;
pub(crate) use base::baseline;
pub use examine::{Examined, examine};
pub use gate::{Gate, Subject, Witness};
pub(crate) use gates::gate;
pub(crate) use markers::markers;
pub use markers::moved_aside;
pub(crate) use summary::Summary;
pub use test_files::{programs_of, scripts_run_by};
