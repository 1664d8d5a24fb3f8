//! What of a task's run goes to a remote.

use crate::git::{Branch, CommitId};
use crate::project::Refusal;
use crate::record::StopReason;
use crate::record::batch::TaskRecord;

#[derive(Clone, Debug, PartialEq)]
pub struct Push {
    pub commit: CommitId,
    /// Nothing on the remote is overwritten: if the first name is taken, the second is used.
    pub names: [Branch; 2],
}

impl Push {
    pub fn new(branch: &str, commit: &str) -> Self {
        let names = [branch.into(), format!("{branch}-{commit:.8}")];
        Self { commit: CommitId::new(commit), names: names.map(Branch::new) }
    }

    /// For a result whose history has the user's uncommitted work.
    pub fn refusal() -> Refusal {
        let problem = "a result that is based on uncommitted work is never pushed";
        Refusal::new(problem, "commit your changes, or pass --base HEAD")
    }

    /// `None` if the task has no result that anyone would want there.
    pub fn of(task: &TaskRecord) -> Option<Result<Self, Refusal>> {
        let run = task.run.as_ref().filter(|_| task.problem.is_none())?;
        let (branch, commit) = run.branch.as_ref().zip(run.commit.as_ref())?;
        let is_wanted = !matches!(run.stop_reason?, StopReason::Rejected | StopReason::Interrupted);
        let push = Self::new(branch, commit);
        (is_wanted && *commit != run.base)
            .then(|| if run.base_uncommitted { Err(Self::refusal()) } else { Ok(push) })
    }
}
