//! Where a batch and each of its tasks stand.

use crate::record::batch::{BatchRecord, TaskRecord};
use crate::record::{Phase, Record};

/// A batch, as far as it got the last time that it was run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BatchStatus {
    /// Its name, from its file's.
    pub name: String,
    /// Its tasks, each with its run as that is now.
    pub record: BatchRecord,
    /// Whether a process is working on it.
    pub is_live: bool,
    /// When a task last began or ended, in milliseconds since 1970.
    pub updated_at_ms: u64,
}

/// Where one task stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskState {
    /// It is on the plan's branch.
    Landed,
    /// It comes after a task that has not landed.
    Blocked,
    /// Its run is working.
    Working,
    /// Its run has converged, and the batch is putting it on the plan's branch.
    Landing,
    /// Its run has converged, and nothing is putting it on the plan's branch.
    NotLanded,
    /// Its run has stopped, in this phase.
    Stopped(Phase),
    /// The batch is going to start it.
    Queued,
    /// It has no run, and will get none until the batch is run again.
    NotStarted,
}

impl BatchStatus {
    /// Where it is as a whole.
    pub fn phase(&self) -> Phase {
        let mut runs = self.record.rows().filter_map(|task| task.run.as_ref());
        if self.is_live {
            Phase::Implement
        } else if self.is_complete() {
            Phase::Done
        } else if runs.any(|run| run.waiting.is_some()) {
            Phase::NeedsYou
        } else {
            Phase::Stopped
        }
    }

    /// Where `task`, which is one of its rows, stands.
    pub fn state_of(&self, task: &TaskRecord) -> TaskState {
        if task.landed.is_some() {
            return TaskState::Landed;
        }
        if task.earlier.is_some() {
            return TaskState::Stopped(Phase::Done);
        }
        if !task.blocked_by.is_empty() {
            return TaskState::Blocked;
        }
        let is_in_hand = self.is_live && task.problem.is_none();
        match &task.run {
            Some(run) if run.stop_reason.is_none() => TaskState::Working,
            Some(run) if self.is_due_to_land(run) && is_in_hand => TaskState::Landing,
            Some(run) if self.is_due_to_land(run) => TaskState::NotLanded,
            Some(run) => TaskState::Stopped(run.phase),
            None if task.finished.is_some() => TaskState::Stopped(Phase::Done),
            None if is_in_hand => TaskState::Queued,
            None => TaskState::NotStarted,
        }
    }

    /// A batch that was killed after its last task has no report, and a plan no review.
    fn is_complete(&self) -> bool {
        (self.record.branch.is_none() || self.record.tasks_done() == self.record.tasks.len())
            && self.record.rows().all(TaskRecord::succeeded)
            && !self.record.report.is_empty()
    }

    fn is_due_to_land(&self, run: &Record) -> bool {
        self.record.branch.is_some() && run.converged && !run.is_whole_plan() && !run.dry_run
    }
}
