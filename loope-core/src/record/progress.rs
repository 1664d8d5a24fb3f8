//! What an observer is told while a run or loop works.

use super::batch::TaskRecord;
use super::loops::TickRecord;
use super::{CommandRecord, Finding, StepRecord};
use crate::agent::AgentEvent;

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
    /// A command that is not a step has started: `setup`, or a check that runs on the base, for a
    /// gate, as a retry or in a fresh clone.
    CommandStarted(CommandRecord),
    /// Such a command has ended.
    CommandFinished(CommandRecord),
    /// A review found something.
    Found(Finding),
    /// A standing loop has finished a tick.
    Ticked(TickRecord),
    /// A batch has these tasks before it.
    Queued(Vec<TaskRecord>),
    /// Something happened in the run of a batch's task. Agents' own events are left out.
    #[non_exhaustive]
    Task {
        /// The task's id.
        id: String,
        /// What happened.
        progress: Box<Progress>,
    },
    /// Something happened in one of several tries at a requirement. What happens while they are
    /// compared is told as that of a run on its own.
    #[non_exhaustive]
    Candidate {
        /// Its run's id.
        id: String,
        /// What happened.
        progress: Box<Progress>,
    },
    /// A batch is done with a task.
    TaskFinished(Box<TaskRecord>),
    /// All that has been spent so far.
    Spent(crate::Usage),
}

impl Progress {
    /// Whether it is one of the many things that an agent does within a step, in whichever candidate.
    pub fn is_an_agents_event(&self) -> bool {
        match self {
            Self::Candidate { progress, .. } => progress.is_an_agents_event(),
            _ => matches!(self, Self::Agent { .. }),
        }
    }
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

    pub fn of_candidate(id: &str, progress: Self) -> Self {
        Self::Candidate { id: id.into(), progress: Box::new(progress) }
    }

    pub fn waiting(until_ms: u64, reason: &str) -> Self {
        Self::Waiting { until_ms, reason: reason.into() }
    }
}
