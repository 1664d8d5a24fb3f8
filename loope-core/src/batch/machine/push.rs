//! What of a batch's work goes to a remote.

use super::branch::present_tip;
use super::plan::PlanBranch;
use super::ports::{Branches, Remote};
use crate::batch::error::BatchError;
use crate::git::CommitId;
use crate::landing::HandoverError;
use crate::record::batch::{BatchRecord, TaskRecord};
use crate::record::{AddedSecret, Issue};

#[derive(Clone, Debug, PartialEq)]
pub struct Push {
    commit: CommitId,
    /// Nobody's work on the remote is overwritten: if the first name is taken, the second is used.
    pub branches: [String; 2],
    /// The commit on the remote that the first name may be moved from.
    replaces: Option<CommitId>,
}

/// How a push went.
pub(super) enum Sent {
    /// This branch on the remote has the commit.
    To(String),
    /// It would have published these secrets.
    Refused(Vec<AddedSecret>),
}

impl Sent {
    pub(super) fn or_refusal(self) -> Result<String, HandoverError> {
        match self {
            Self::To(branch) => Ok(branch),
            Self::Refused(secrets) => Err(HandoverError::HoldsSecrets { secrets }),
        }
    }

    pub(super) fn enter(&self, task: &mut TaskRecord) {
        match self {
            Self::To(branch) => task.pushed = Some(branch.clone()),
            Self::Refused(secrets) => {
                let refusal = HandoverError::HoldsSecrets { secrets: secrets.clone() };
                task.problem = Some(format!("not pushed: {refusal}"));
                task.secrets.clone_from(secrets);
            }
        }
    }
}

impl Push {
    pub(super) fn new(branch: &str, commit: &str) -> Self {
        let branches = [branch.into(), format!("{branch}-{commit:.8}")];
        Self { commit: CommitId::new(commit), branches, replaces: None }
    }

    /// `None` if the task has no result that anyone would want on the remote.
    pub fn of_task(task: &TaskRecord) -> Result<Option<Self>, BatchError> {
        let name = |own: &str| task.issue.as_ref().map_or(own.into(), Issue::branch);
        if let Some(finished) = &task.finished {
            return Ok(Some(Self::new(&name(&finished.branch), &finished.commit)));
        }
        let Some(run) = &task.run else { return Ok(None) };
        let (Some(branch), Some(commit)) = (&run.branch, &run.commit) else { return Ok(None) };
        if task.problem.is_some() || !run.is_fit_to_publish() || *commit == run.base {
            return Ok(None);
        }
        if run.base_uncommitted {
            return Err(BatchError::UncommittedBase);
        }
        Ok(Some(Self::new(&name(branch), commit)))
    }

    /// The plan's branch as it is now. It may only move forward from one of the plan's own commits.
    pub(super) fn of_plan<P: Branches + Remote>(
        port: &P,
        remote: &str,
        plan: &PlanBranch,
    ) -> Result<Self, P::Error> {
        let tip = present_tip(port, &plan.branch)?.commit;
        let history = port.history(&tip, None)?;
        let there = port.tip_on(remote, &plan.branch)?;
        let replaces = there.filter(|there| plan.own_commits(&history).any(|own| own == there));
        Ok(Self { replaces, ..Self::new(&plan.branch, &tip) })
    }

    pub(super) fn send<R: Remote>(self, port: &R, remote: &str) -> Result<Sent, R::Error> {
        // The run's `base` may be the result of an earlier run that started from uncommitted work.
        if port.rests_on_uncommitted_work(&self.commit)? {
            return Err(BatchError::UncommittedBase.into());
        }
        let [first, second] = self.branches;
        // The remote has this commit already, from an earlier run of the batch. To push it again would
        // only run the user's `pre-push` hook once more.
        if port.tip_on(remote, &first)?.as_ref() == Some(&self.commit) {
            return Ok(Sent::To(first));
        }
        let secrets = AddedSecret::not_accepted(&port.secrets_to_publish(remote, &self.commit)?);
        if !secrets.is_empty() {
            return Ok(Sent::Refused(secrets));
        }
        if port.push(remote, &first, self.replaces.as_ref(), &self.commit)? {
            return Ok(Sent::To(first));
        }
        if port.push(remote, &second, None, &self.commit)? {
            return Ok(Sent::To(second));
        }
        Err(BatchError::RemoteBranchesTaken { remote: remote.into(), branches: [first, second] }
            .into())
    }
}

/// Pushes a plan's branch as far as it has got, and enters that for the tasks on it.
pub(super) fn push_plan<P: Branches + Remote>(
    port: &P,
    remote: &str,
    plan: &PlanBranch,
    record: &mut BatchRecord,
) {
    let rows = record.tasks.iter_mut().chain(&mut record.review);
    let landed: Vec<_> = rows.filter(|task| task.landed.is_some()).collect();
    if landed.is_empty() {
        return;
    }
    let pushed = Push::of_plan(port, remote, plan).and_then(|push| push.send(port, remote));
    for task in landed {
        match &pushed {
            Ok(sent) => sent.enter(task),
            Err(error) => task.problem = Some(port.mask(&format!("not pushed: {error}"))),
        }
    }
}
