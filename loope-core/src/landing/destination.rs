//! Which branch a run lands on, and whether it may.

use super::branch::Delivered;
use super::error::HandoverError;
use super::ports::{History, Runs};
use super::survey::Survey;
use crate::git::is_loopes;
use crate::record::Record;
use crate::run::{Kind, Review, State, result_to_apply};

/// The branch that `run` lands on if none is named. `None` if that would be a detached `HEAD`.
pub fn destination<H: History>(host: &H, run: &State) -> Result<Option<String>, H::Error> {
    let kind = &run.start.kind;
    let own_branch = run.delivered_branch();
    // Only a review's fix is meant for the reviewed branch.
    let is_the_reviewed_work = matches!(kind, Kind::Review(_)) && own_branch.is_none();
    if let Some(branch) = kind.destination().filter(|_| !is_the_reviewed_work) {
        return Ok(Some(branch.into()));
    }
    let current = host.current_branch()?;
    if let Kind::Review(review) = kind
        && is_the_reviewed_work
        && current.is_some()
        && current == review.branch.clone().or(run.start.users_branch.clone())
        && let Some(tip) = host.resolve("HEAD")?
        && (review.branch.is_some() || host.is_ancestor(&review.work.commit, &tip.commit)?)
    {
        return Ok(compared_with(host, review)?.or(current));
    }
    // Whoever has just touched the result up still has its branch checked out.
    let plans_branch = kind.plan().map(|plan| &*plan.branch).filter(|name| is_loopes(name));
    let first_branch = run.start.first_branch();
    let first_branch = Some(&*first_branch).filter(|name| is_loopes(name));
    let is_on_the_result = [own_branch, first_branch, plans_branch].contains(&current.as_deref());
    match &run.start.users_branch {
        Some(users) if is_on_the_result && current.is_some() => Ok(Some(users.clone())),
        _ => Ok(current),
    }
}

/// The local branch that the reviewed work was compared with.
fn compared_with<H: History>(host: &H, review: &Review) -> Result<Option<String>, H::Error> {
    let refs = host.refs()?;
    let default = refs.default_branch().map(|(name, _)| &**name);
    let name = review.against.as_deref().or(default);
    Ok(name.filter(|name| refs.local.iter().any(|(local, _)| **local == **name)).map(Into::into))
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

/// The run whose branch the recheck `run` has proven as it is. Any other run stands for itself.
pub(super) fn rechecked_run(run: &State) -> Option<&str> {
    let has_mended = run.delivery.as_ref().is_some_and(|delivery| delivery.branch.is_some());
    run.start.kind.rechecks().filter(|_| !has_mended)?.run.as_deref()
}

/// A run that was asked to land, and the branch that it is to land on.
pub(super) struct LandingOrder {
    pub id: String,
    pub run: State,
    pub branch: String,
    /// Set if the branch is a remote's, and the work goes into a pull request.
    pub remote: Option<OnARemote>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OnARemote {
    /// The pull request's own branch.
    Request,
    /// The branch that it is to be merged into.
    Base,
}

impl LandingOrder {
    /// Refuses a run that did not converge, unless people have worked on its branch since. To name
    /// a landing or a recheck means the run that it serves.
    pub(super) fn new<H: History + Runs>(
        host: &H,
        id: &str,
        into: Option<&str>,
    ) -> Result<Self, H::Error> {
        let run = host.state(id)?;
        if let Some(merge) = run.start.kind.merge() {
            let own = (!merge.lands.on_a_remote).then_some(&*merge.lands.branch);
            return Self::new(host, &merge.lands.run, into.or(own));
        }
        if let Some(rechecked) = rechecked_run(&run) {
            return Self::new(host, rechecked, into);
        }
        run.refuse_if_discarded()?;
        let id = id.to_owned();
        let record = run.record();
        if !run.stopped {
            return Err(HandoverError::NotEnded { id }.into());
        }
        if !record.converged {
            let has_a_result = result_to_apply(&run).is_ok();
            if !has_a_result || !Delivered::of(host, &run)?.is_edited() {
                return Err(match record.winner() {
                    Some(winner) => HandoverError::AnotherHasWon { id, winner: winner.into() },
                    None => HandoverError::NotConverged { id, detail: record.detail },
                }
                .into());
            }
        }
        let branch = match into {
            Some(branch) => branch.to_owned(),
            None => destination(host, &run)?.ok_or(HandoverError::NoBranchCheckedOut)?,
        };
        Ok(Self { id, run, branch, remote: None })
    }

    /// Whether the run is a task of a plan, or the review of a whole plan.
    pub(super) fn is_of_a_plan(&self) -> bool {
        self.run.start.kind.plan().is_some()
    }

    pub(super) fn is_for_its_plans_branch(&self) -> bool {
        self.run.start.kind.plan().is_some_and(|plan| plan.branch == self.branch)
    }

    pub(super) fn is_a_task_for_its_plan(&self) -> bool {
        self.is_of_a_plan() && self.run.start.kind.destination() == Some(&self.branch)
    }

    /// Fails if the work of `survey` makes no sense on the branch, whose tip is `tip`.
    pub(super) fn check_the_fit<H: History>(
        &self,
        host: &H,
        survey: &Survey,
        tip: &str,
    ) -> Result<(), H::Error> {
        let id = self.id.clone();
        let branch = self.branch.clone();
        if self.is_where_the_work_is(survey) {
            return Err(HandoverError::LandsOnItself { id, branch }.into());
        }
        if let Kind::Review(review) = &self.run.start.kind
            && !survey.rest().is_empty()
        {
            let is_rewritten = review.branch.as_ref() == Some(&branch)
                && !host.is_ancestor(&review.work.commit, tip)?;
            let is_left_behind = review.work.uncommitted && survey.chain.left_behind().is_some();
            if is_rewritten || is_left_behind {
                return Err(HandoverError::LacksReviewedWork { id, branch }.into());
            }
        }
        match survey.chain.below.last() {
            Some(commit) if survey.has_a_merge() => {
                let commit = commit.id.to_string();
                Err(HandoverError::MergeBringsMore { id, commit }.into())
            }
            _ => Ok(()),
        }
    }

    /// A plan may be built on the user's own branch, and has then landed as it went.
    fn is_where_the_work_is(&self, survey: &Survey) -> bool {
        let start = &self.run.start;
        match (&survey.chain.delivered.branch, &start.kind) {
            (Some(branch), _) => *branch == self.branch && !self.is_of_a_plan(),
            (None, Kind::Review(review)) => {
                let is_the_checkout = start.users_branch.as_ref() == Some(&self.branch);
                let is_there = survey.chain.commits.is_empty();
                is_the_checkout && is_there && survey.top().commit == review.work.commit
            }
            (None, Kind::Recheck(_)) => is_loopes(&self.branch) && survey.chain.commits.is_empty(),
            (None, _) => false,
        }
    }
}
