//! The commits on a plan's branch, and the tasks that made them.

use std::collections::{HashMap, HashSet};

use crate::git::CommitId;

/// Newest first.
#[derive(Clone, Debug, Default)]
pub struct PlanHistory {
    pub(super) commits: Vec<TaskCommit>,
}

/// For a commit that no task made, `task` and `mark` are empty.
#[derive(Clone, Debug)]
pub(super) struct TaskCommit {
    pub(super) id: CommitId,
    pub(super) task: String,
    pub(super) mark: String,
}

impl PlanHistory {
    /// Each line has a commit's id, and then the value of its task trailer: `COMMIT TASK (MARK)`.
    pub fn read(lines: &str) -> Self {
        let commit = |line: &str| {
            let (id, trailer) = line.split_once(' ').unwrap_or((line, ""));
            let (task, mark) = trailer.trim_end_matches(')').rsplit_once(" (").unwrap_or_default();
            TaskCommit { id: CommitId::new(id), task: task.into(), mark: mark.into() }
        };
        Self { commits: lines.lines().map(commit).collect() }
    }

    pub(super) fn by_mark(&self) -> HashMap<&str, &CommitId> {
        self.commits.iter().map(|commit| (&*commit.mark, &commit.id)).collect()
    }

    /// The ids of the tasks that it has, of whichever plan.
    pub(super) fn tasks(&self) -> HashSet<&str> {
        self.commits.iter().map(|commit| &*commit.task).filter(|task| !task.is_empty()).collect()
    }
}
