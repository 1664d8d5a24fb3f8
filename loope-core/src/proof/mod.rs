//! What is established about one tree, the same for a run and a tick.
//!
//! - `attempt` has the guards around every step that makes, checks or reviews a tree.
//! - `check` runs one check, and holds its tests against those of the `base`.
//! - `gates/` has one file for each further question about a tree that is green.
//! - `mutation/` puts small faults into its change, for the gate that asks whether the tests notice.
//! - `clone/` runs the checks once more, in a fresh clone. That is the proof.
//! - `cross/` runs one candidate's tests on another's source.
//! - `doubt` says who may accept what a gate or a check objects to.

mod accepted;
mod attempt;
mod base;
mod change;
mod check;
mod checker;
mod clone;
mod cross;
mod definitions;
mod does_worse;
mod doubt;
mod flakes;
mod flat_gates;
mod gate;
mod gate_results;
mod gates;
mod instructions;
mod missing_tests;
mod mutation;
mod outside;
mod patch;
mod rewrites;
mod roll_call;
mod stored;
mod subject;
mod summary;
mod test_files;
#[cfg(test)]
mod tests;
mod trial;

pub use accepted::Accepted;
pub(crate) use attempt::{attempt, recover};
pub use base::Baseline;
pub(crate) use base::baseline;
pub use clone::CloneProof;
pub(crate) use clone::{CloneOrder, CloneVerdict};
pub use cross::Crossing;
pub(crate) use cross::{Author, cross};
pub(crate) use doubt::{Doubt, DoubtKind, Waiver, WorkKind};
pub(crate) use flat_gates::FlatGates;
pub(crate) use gate_results::{GateEnded, GateResults};
pub use subject::Sides;
pub(crate) use subject::{MergedChange, RequestedChange, Subject};
pub use test_files::programs_of;
pub(crate) use test_files::scripts_run_by;
