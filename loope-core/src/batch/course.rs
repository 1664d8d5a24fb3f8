//! What to do about a task, and what a batch's runs have in common.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::agent::AgentRef;
use crate::ledger::Caps;
use crate::record::{Record, StopReason};
use crate::run::{Event, Now};
use crate::usage::Usage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Course {
    Start,
    Resume,
    /// It has converged, or it is in a person's or another process's hands.
    Leave,
}

/// `latest` is the task's latest run. A run keeps its settings, so one that failed is only worth
/// resuming while `is_set_alike` holds: the new settings may be the cure.
pub fn course(latest: Option<&Record>, is_set_alike: impl Fn() -> bool) -> Course {
    use StopReason::{Budget, Interrupted, MaxIters, NoChange, Stalled, StepFailed, TimedOut};
    match latest.map(|record| record.stop_reason) {
        None | Some(Some(MaxIters | Stalled | NoChange)) => Course::Start,
        Some(Some(StepFailed | TimedOut)) if !is_set_alike() => Course::Start,
        Some(Some(Interrupted | Budget | StepFailed | TimedOut)) => Course::Resume,
        Some(_) => Course::Leave,
    }
}

/// The cap and the usage limits that a batch's runs share.
#[derive(Clone, Debug, Default)]
pub struct Pooled {
    pub caps: Caps,
    pub spent: Usage,
    pub began_ms: u64,
    limited: BTreeMap<AgentRef, u64>,
}

impl Pooled {
    pub fn new(caps: Caps, spent: Usage, began_ms: u64) -> Self {
        Self { caps, spent, began_ms, limited: BTreeMap::new() }
    }

    /// Takes note of an entry in any of the runs' journals.
    pub fn see(&mut self, event: &Event) {
        match event {
            Event::AttemptEnded { report, .. } => self.spent += report.usage,
            Event::Retrying { retry, .. } if retry.at_limit => {
                let until = self.limited.entry(retry.agent.clone()).or_default();
                *until = retry.wake_at_ms.max(*until);
            }
            _ => {}
        }
    }

    /// `now` as the batch's runs are to see it.
    pub fn shown_in(&self, now: Now) -> Now {
        let elapsed = |ms: u64| Duration::from_millis(ms.saturating_sub(self.began_ms));
        let limited = self.limited.iter().filter(|(_, until)| **until > now.ms);
        let reached = self.caps.reached(&self.spent, elapsed(now.ms)).or_else(|| {
            let cap = self.caps.time?;
            let (agent, _) = limited.clone().find(|(_, until)| elapsed(**until) >= cap)?;
            Some(format!("{agent} is at its usage limit; waiting would pass the time cap"))
        });
        Now {
            shared_cap: reached.map(|why| format!("for the whole batch, {why}")),
            limited: limited.map(|(agent, until)| (agent.clone(), *until)).collect(),
            ..now
        }
    }
}
