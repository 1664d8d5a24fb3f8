//! The record of one step.

use serde::{Deserialize, Serialize};

use super::named::named;
use crate::ledger::Charge;
use crate::{Role, Usage};

named! {
    /// How far a step is.
    StepStatus {
        /// It has yet to start, or waits for a retry or an answer.
        Pending = "pending",
        /// It is working.
        Running = "running",
        /// A designer or implementer finished.
        Done = "done",
        /// A check or review passed.
        Passed = "passed",
        /// A review found a defect.
        Blocked = "blocked",
        /// A check or an agent failed.
        Failed = "failed",
        /// An agent ran out of time.
        TimedOut = "timed_out",
        /// An agent stopped at the cost cap that it was given.
        OverBudget = "over_budget",
        /// It was cut off, and goes on when the run is resumed.
        Interrupted = "interrupted",
        /// The checkout changed before it could judge it.
        Superseded = "superseded",
    }
}

/// One step of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepRecord {
    /// From 1.
    pub id: u32,
    /// Its part in the loop.
    pub role: Role,
    /// `NAME`, `NAME:MODEL`, or `shell` for a check.
    pub agent: String,
    /// Its folder, relative to the run's.
    pub dir: String,
    /// How far it is.
    pub status: StepStatus,
    /// Why it failed.
    pub reason: String,
    /// 0 before the first implementer turn.
    pub iteration: u32,
    /// The review stage that it belongs to.
    pub stage: Option<String>,
    /// A check's command.
    pub command: Option<String>,
    /// The tree that it judged or left.
    pub tree: String,
    /// Time spent in its attempts.
    pub elapsed_ms: u64,
    /// The spend of its attempts.
    pub usage: Usage,
    /// Each finished agent call.
    pub attempts: Vec<Charge>,
}
