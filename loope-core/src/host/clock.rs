//! The time, interrupts, and what other runs have found out.

use crate::agent::AgentRef;
use crate::record::Stop;

/// The time, and what else comes from outside the work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Now {
    pub ms: u64,
    pub cancelled: bool,
    /// Set once a cap that is shared with other runs, such as a batch's, is reached.
    pub shared_cap: Option<Stop>,
    /// US dollars that are left under a shared cap.
    pub shared_cost_left: Option<f64>,
    /// Agents that other runs found at their usage limit, and until when.
    pub limited: Vec<(AgentRef, u64)>,
}

pub trait Clock {
    fn now(&mut self) -> Now;

    /// Returns at `until_ms`, or earlier if the work is cancelled.
    fn wait(&mut self, until_ms: u64);
}
