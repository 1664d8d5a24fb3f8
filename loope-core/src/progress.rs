//! What an observer is told while a run or loop works.

use crate::agent::AgentEvent;
use crate::record::StepRecord;
use crate::run::{Event, State};

/// Something that has just happened. Its text may come from an agent or a file: escape it for
/// wherever it is shown.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Progress {
    /// The run has its folder, or was taken up again.
    #[non_exhaustive]
    Started {
        /// The run's id, or `loop NAME`.
        id: String,
    },
    /// Something worth knowing.
    Notice(String),
    /// Something that may need attention.
    Warning(String),
    /// An attempt at a step begins.
    StepStarted(StepRecord),
    /// An agent did something.
    #[non_exhaustive]
    Agent {
        /// The id of its step.
        step: u32,
        /// What it did.
        event: AgentEvent,
    },
    /// Nothing happens until a retry, or a loop's next tick, is due.
    #[non_exhaustive]
    Waiting {
        /// Milliseconds since 1970.
        until_ms: u64,
        /// Why.
        reason: String,
    },
    /// A step has its result.
    StepFinished(StepRecord),
    /// A review found something.
    Found(crate::record::Finding),
    /// A standing loop has finished a tick.
    Ticked(crate::standing::TickRecord),
    /// A batch has these tasks before it.
    Queued(Vec<crate::batch::TaskRecord>),
    /// Something happened in the run of a batch's task. Agents' own events are left out.
    #[non_exhaustive]
    Task {
        /// The task's id.
        id: String,
        /// What happened.
        progress: Box<Progress>,
    },
    /// A batch is done with a task.
    TaskFinished(Box<crate::batch::TaskRecord>),
    /// All that has been spent so far.
    Spent(crate::Usage),
}

#[doc(hidden)]
impl Progress {
    pub fn started(id: impl Into<String>) -> Self {
        Self::Started { id: id.into() }
    }

    pub fn agent(step: u32, event: AgentEvent) -> Self {
        Self::Agent { step, event }
    }

    pub fn of_task(id: &str, progress: Self) -> Self {
        Self::Task { id: id.into(), progress: Box::new(progress) }
    }

    pub fn waiting(until_ms: u64, reason: &str) -> Self {
        Self::Waiting { until_ms, reason: reason.into() }
    }

    /// What to tell of `event`, which is part of `state` already.
    pub fn of(event: &Event, state: &State) -> Vec<Self> {
        let record = |id: &u32| state.step(*id).map(|step| state.step_record(step));
        let warnings =
            |notes: &[String]| notes.iter().cloned().map(Self::Warning).collect::<Vec<_>>();
        match event {
            Event::AttemptStarted { step, .. } => {
                record(step).map(Self::StepStarted).into_iter().collect()
            }
            Event::AttemptEnded { report, .. } => {
                [warnings(&report.notes), vec![Self::Spent(state.usage)]].concat()
            }
            Event::Retrying { retry, .. } if retry.wake_at_ms <= state.updated_at_ms => {
                let interrupted = retry.reason == crate::retry::INTERRUPTED;
                if interrupted { Vec::new() } else { vec![Self::Warning(retry.reason.clone())] }
            }
            Event::StepEnded { step, raised, .. } => {
                let finished = record(step).map(Self::StepFinished);
                finished.into_iter().chain(raised.iter().cloned().map(Self::Found)).collect()
            }
            Event::BaselineTaken(baseline) => {
                let failing = baseline.checks.iter().filter(|check| !check.passed);
                let told = failing.map(|check| {
                    Self::Notice(format!(
                        "on the base, `{}` fails ({})",
                        check.command, check.ending
                    ))
                });
                told.chain(warnings(&baseline.notes)).collect()
            }
            Event::Prepared(prepared) => warnings(&prepared.notes),
            Event::Gated(gate) => warnings(&gate.notes),
            Event::Delivered(delivery) => warnings(&delivery.notes),
            Event::Learned { notes } => notes.iter().cloned().map(Self::Notice).collect(),
            _ => Vec::new(),
        }
    }
}
