//! What a batch does about a task.

use crate::record::{Record, StopReason};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Course {
    Start,
    Resume,
    /// It has converged, or it is in a person's or another process's hands.
    Leave,
    /// It needs work, which may not begin for this reason.
    Hold(String),
    /// It is on the plan's branch.
    Landed,
    /// The tasks at these positions have not landed, and it comes after them, directly or not.
    Blocked(Vec<usize>),
}

impl Course {
    /// The course of a task whose `latest` run is this one.
    ///
    /// A resumed run keeps its old settings. So if a run failed and the user has changed the
    /// settings since, perhaps to cure it, the task starts anew.
    pub fn after(latest: Option<&Record>, has_same_settings: impl Fn() -> bool) -> Self {
        use StopReason::{Budget, Interrupted, MaxIters, NoChange, Stalled, StepFailed, TimedOut};
        let Some(latest) = latest else { return Self::Start };
        match latest.stop_reason {
            Some(MaxIters | Stalled | NoChange) => Self::Start,
            Some(StepFailed | TimedOut) if !has_same_settings() => Self::Start,
            Some(Interrupted | Budget | StepFailed | TimedOut) => Self::Resume,
            _ => Self::Leave,
        }
    }

    /// The review of a whole plan is bought once. If it ended badly, a person has to go on with it.
    pub(super) fn of_review(latest: Option<&Record>) -> Self {
        match Self::after(latest, || true) {
            Self::Start if latest.is_some() => Self::Leave,
            course => course,
        }
    }

    /// For a task whose latest run cannot be read: to start it again might pay for it twice.
    pub(super) fn after_unreadable(run: &str, why: &str) -> Self {
        Self::Hold(format!("its run {run} cannot be read; mend or delete that folder: {why}"))
    }

    /// Whether the task's run stays as an earlier batch left it.
    pub(super) fn skips(&self) -> bool {
        matches!(self, Self::Leave | Self::Landed)
    }
}
