//! Which branch a run lands on, and whether it may.

use super::chain::{landed_as, left_behind};
use super::error::HandoverError;
use super::link::Link;
use super::ports::{History, Runs};
use crate::Progress;
use crate::record::{Record, RunKind};
use crate::run::State;

/// The branch that `run` lands on if none is named. `None` if that would be a detached `HEAD`.
pub fn destination<H: History>(host: &H, run: &State) -> Result<Option<String>, H::Error> {
    match run.start.kind.destination() {
        Some(branch) => Ok(Some(branch.into())),
        None => host.current_branch(),
    }
}

/// For the `latest` run that could land, when the user has named none. If that is one task of a
/// plan, the user probably takes the plan for finished.
pub fn refuse_unfinished_plan(latest: &Record) -> Result<(), HandoverError> {
    match &latest.plan {
        Some(plan) if !latest.is_whole_plan() => {
            Err(HandoverError::PlanUnfinished { branch: plan.branch.clone() })
        }
        _ => Ok(()),
    }
}

/// A run that was asked to land, and the branch that it is to land on.
pub(super) struct LandingOrder {
    pub id: String,
    pub run: State,
    pub branch: String,
}

impl LandingOrder {
    /// Refuses a run that is not proven. To name a landing means the run that it lands.
    pub(super) fn new<H: History + Runs>(
        host: &H,
        id: &str,
        into: Option<&str>,
    ) -> Result<Self, H::Error> {
        let run = host.state(id)?;
        if let Some(merge) = run.start.kind.merge() {
            let branch = into.unwrap_or(&merge.lands.branch);
            return Self::new(host, &merge.lands.run, Some(branch));
        }
        let id = id.to_owned();
        let record = run.record();
        if !record.converged && run.stopped {
            return Err(HandoverError::NotConverged { id, detail: record.detail }.into());
        }
        if !record.converged {
            return Err(HandoverError::NotEnded { id }.into());
        }
        let branch = match into {
            Some(branch) => branch.to_owned(),
            None => destination(host, &run)?.ok_or(HandoverError::NoBranchCheckedOut)?,
        };
        Ok(Self { id, run, branch })
    }

    /// Whether the run is a task of a plan, or the review of a whole plan.
    pub(super) fn is_of_a_plan(&self) -> bool {
        self.run.start.kind.plan().is_some()
    }

    pub(super) fn is_for_its_plans_branch(&self) -> bool {
        self.run.start.kind.plan().is_some_and(|plan| plan.branch == self.branch)
    }

    fn is_a_task_for_its_plan(&self) -> bool {
        self.is_of_a_plan() && self.run.start.kind.destination() == Some(&self.branch)
    }

    /// Warns if `chain` rests on commits that `tip` lacks. A review's fix is then refused, since it
    /// makes no sense without the work that it mends.
    pub(super) fn check_the_foundation<H: History + Runs>(
        &self,
        host: &H,
        chain: &[Link],
        tip: &str,
    ) -> Result<(), H::Error> {
        if self.is_a_task_for_its_plan() {
            return Ok(());
        }
        let Some(warning) = left_behind(host, chain, tip)? else { return Ok(()) };
        if self.run.start.kind.run_kind() == RunKind::Review && !self.is_of_a_plan() {
            let id = self.id.clone();
            return Err(HandoverError::LacksReviewedWork { id, branch: self.branch.clone() }.into());
        }
        host.tell(Progress::Warning(warning));
        Ok(())
    }

    /// Fails if a link of `chain` is not proven, unless `tip` has it already.
    pub(super) fn refuse_unproven_links<H: History + Runs>(
        &self,
        host: &H,
        chain: &[Link],
        tip: &str,
    ) -> Result<(), H::Error> {
        let Some(top) = chain.last() else { return Ok(()) };
        for link in chain {
            if link.converged || landed_as(host, link, tip)?.is_some() {
                continue;
            }
            let refusal = if link.run.is_empty() {
                let commit = link.commit.id.to_string();
                HandoverError::ForeignCommitInPlan { branch: self.branch.clone(), commit }
            } else {
                HandoverError::BuildsOnUnproven {
                    id: self.id.clone(),
                    earlier: link.run.clone(),
                    commit: top.commit.id.to_string(),
                }
            };
            return Err(refusal.into());
        }
        Ok(())
    }
}
