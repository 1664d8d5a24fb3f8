//! Which of a batch's tasks starts next.

use crate::host::Now;
use crate::record::{Record, StopReason};

/// What to do about a task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Course {
    Start,
    Resume,
    /// It has converged, or it is in a person's or another process's hands.
    Leave,
    /// It needs work, which may not begin for this reason.
    Hold(String),
}

impl Course {
    /// `latest` is the task's latest run. A run keeps its settings, so one that failed is only
    /// worth resuming while `is_set_alike` holds: the new settings may be the cure.
    pub fn after(latest: Option<&Record>, is_set_alike: impl Fn() -> bool) -> Self {
        use StopReason::{Budget, Interrupted, MaxIters, NoChange, Stalled, StepFailed, TimedOut};
        match latest.map(|record| record.stop_reason) {
            None | Some(Some(MaxIters | Stalled | NoChange)) => Self::Start,
            Some(Some(StepFailed | TimedOut)) if !is_set_alike() => Self::Start,
            Some(Some(Interrupted | Budget | StepFailed | TimedOut)) => Self::Resume,
            Some(_) => Self::Leave,
        }
    }
}

/// Hands out each task once, in order, and at most `jobs` at a time.
#[derive(Clone, Debug)]
pub struct Schedule {
    waiting: std::iter::Enumerate<std::vec::IntoIter<Course>>,
    working: usize,
    jobs: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// Deal with the task at this index, then call [`Schedule::finished`].
    Take(usize, Course),
    /// Ask again once a task has finished.
    Wait,
    Finished,
}

impl Schedule {
    pub fn new(courses: Vec<Course>, jobs: usize) -> Self {
        Self { waiting: courses.into_iter().enumerate(), working: 0, jobs: jobs.max(1) }
    }

    pub fn next(&mut self, now: &Now) -> Next {
        if self.working == self.jobs {
            return Next::Wait;
        }
        let Some((task, course)) = self.waiting.next() else {
            return if self.working == 0 { Next::Finished } else { Next::Wait };
        };
        self.working += 1;
        let capped = now.shared_cap.as_ref().map(|stop| stop.detail.clone());
        match capped.or(now.cancelled.then(|| "the batch was interrupted".into())) {
            Some(why) if course != Course::Leave => Next::Take(task, Course::Hold(why)),
            _ => Next::Take(task, course),
        }
    }

    pub fn finished(&mut self) {
        self.working = self.working.saturating_sub(1);
    }
}
