//! What becomes of one run that cleaning has locked.

use std::collections::{BTreeMap, BTreeSet};

use super::landed::Survey;
use super::ports::{LockedRun, RefStore};
use super::rules::{Whereabouts, Work, fates, is_yet_to_land, own_branch, passed_over, result_of};
use crate::git::{Base, CommitId, is_loopes};
use crate::only_copy::{Fate, Pins};
use crate::record::{Record, StopReason};
use crate::run::state::State;

pub(super) enum Verdict {
    /// It stays, for it has the only copy of this work.
    Keep(Vec<Work>),
    /// Its result is safe on a branch, and has not landed.
    Archive,
    Remove(Removal),
}

#[derive(Default)]
pub(super) struct Removal {
    /// The branches that go with it, each with the commit that it is at.
    pub branches: BTreeMap<String, String>,
    /// Its own branch, if that stays.
    pub spared_branch: Option<String>,
    /// The only copies that a person has discarded.
    pub lost: Vec<Work>,
    /// Whether its branch goes because another candidate is the result, and not because it is merged.
    pub is_passed_over: bool,
}

pub(super) struct Judge<'a, H> {
    survey: Survey<'a, H>,
    /// The runs that have not landed, and are not about to be removed.
    unlanded: BTreeSet<String>,
    /// The trees whose rechecks have landed.
    landed_trees: BTreeSet<String>,
    /// By a plan's branch: how many of its runs are not about to be removed.
    runs_of_plans: BTreeMap<String, usize>,
    passed_over: BTreeSet<String>,
}

impl<'a, H: RefStore> Judge<'a, H> {
    /// `records` are those of all runs.
    pub(super) fn new(host: &'a H, records: &[Record]) -> Result<Self, H::Error> {
        let unlanded = records.iter().filter(|run| run.landed.is_none());
        let unlanded = unlanded.map(|run| run.id.clone()).collect();
        let mut runs_of_plans = BTreeMap::new();
        for plan in records.iter().filter_map(|run| run.plan.as_ref()) {
            *runs_of_plans.entry(plan.branch.clone()).or_default() += 1;
        }
        let landed = records.iter().filter(|run| run.rechecks.is_some() && run.landed.is_some());
        let landed_trees = landed.map(|run| run.tree.clone()).collect();
        let survey = Survey::new(host, records)?;
        Ok(Self {
            survey,
            unlanded,
            landed_trees,
            runs_of_plans,
            passed_over: passed_over(records),
        })
    }

    /// Whether it waits for a person, with a question that still matters.
    pub(super) fn is_waiting(&self, run: &LockedRun<H::Lock>) -> bool {
        let waits = run.state.stop_reason() == Some(StopReason::AwaitingApproval);
        waits && !self.passed_over.contains(&run.id)
    }

    /// Call this for the oldest run first. `is_long_idle` says whether it has been old enough to go
    /// for [`GRACE`](super::rules::GRACE).
    pub(super) fn verdict(
        &mut self,
        run: &LockedRun<H::Lock>,
        pins: &Pins,
        is_discarded: bool,
        is_long_idle: bool,
    ) -> Result<Verdict, H::Error> {
        let state = &run.state;
        let mut removal = Removal::default();
        let mut result = self.whereabouts(run)?;
        removal.is_passed_over = result.is_passed_over && !result.has_landed;
        if let Some(name) = own_branch(state)
            && let Some(tip) = self.survey.tip(name)
        {
            // A commit that a person has added to the branch is not the run's to discard.
            let own_commit = state.delivery.as_ref().and_then(|it| it.commit.as_ref());
            let is_its_own = own_commit == Some(&tip.commit);
            let has_landed =
                result.has_landed && (is_its_own || self.landed_trees.contains(&*tip.tree));
            let is_settled = has_landed
                || (is_its_own && (is_discarded || result.is_passed_over))
                || self.survey.is_merged(&tip.commit, state)?;
            if is_settled && !self.survey.is_checked_out(name) {
                removal.branches.insert(name.to_string(), tip.commit.to_string());
                result.is_on_its_branch = false;
            } else {
                removal.spared_branch = Some(name.to_string());
            }
        }

        let has_expired = is_long_idle && (result.has_landed || result.is_superseded);
        let mut only_copies = Vec::new();
        for (work, fate) in fates(state, result, pins, &run.kept_files, is_discarded, has_expired) {
            match fate {
                Fate::Keep => only_copies.push(work),
                Fate::DeleteAndName => removal.lost.push(work),
                Fate::Delete => {}
            }
        }
        if !only_copies.is_empty() {
            return Ok(Verdict::Keep(only_copies));
        }
        if !is_discarded && (is_yet_to_land(state, result) || self.has_more_to_land(state)?) {
            return Ok(Verdict::Archive);
        }
        if let Some((name, tip)) = self.branch_of_its_plan(state) {
            if self.has_the_plan_landed(state, &tip, result)? && !self.survey.is_checked_out(&name)
            {
                removal.branches.insert(name, tip.commit.to_string());
            } else if !is_discarded {
                // Without this run, no later cleaning would know the plan's branch.
                return Ok(Verdict::Archive);
            }
        }
        self.forget(run);
        Ok(Verdict::Remove(removal))
    }

    /// Whether people have committed to the branch of a run that converged, and that has not landed.
    fn has_more_to_land(&mut self, state: &State) -> Result<bool, H::Error> {
        let run = state.record();
        let tip = run.branch.as_deref().and_then(|branch| self.survey.tip(branch));
        let Some(tip) = tip.filter(|_| run.converged && run.discarded.is_none()) else {
            return Ok(false);
        };
        let is_settled = run.commit.as_deref() == Some(&tip.commit)
            || self.landed_trees.contains(&*tip.tree)
            || self.survey.is_merged(&tip.commit, state)?;
        Ok(!is_settled)
    }

    fn whereabouts(&mut self, run: &LockedRun<H::Lock>) -> Result<Whereabouts, H::Error> {
        let state = &run.state;
        let record = state.record();
        let mut whereabouts = Whereabouts {
            has_landed: self.survey.has_landed(state)?,
            is_superseded: record.serves().is_some_and(|id| !self.unlanded.contains(id)),
            is_passed_over: self.passed_over.contains(&run.id),
            ..Whereabouts::default()
        };
        let Some(result) = result_of(state) else { return Ok(whereabouts) };
        if let Some(branch) = state.delivery.as_ref().and_then(|it| it.branch.as_ref()) {
            whereabouts.is_on_its_branch = self.survey.branch_has(branch, result)?;
        } else if state.start.kind.plan().is_none() {
            // The mark of an earlier release does not say which result was applied.
            let is_this = |applied: &CommitId| applied.is_empty() || applied == result;
            whereabouts.is_applied =
                state.settings().in_place || run.applied.as_ref().is_some_and(is_this);
        }
        Ok(whereabouts)
    }

    /// A branch that Loope made for a plan goes with the last of the plan's runs.
    fn branch_of_its_plan(&self, state: &State) -> Option<(String, Base)> {
        let name = &state.start.kind.plan()?.branch;
        if !is_loopes(name) || self.runs_of_plans.get(name) != Some(&1) {
            return None;
        }
        Some((name.clone(), self.survey.tip(name)?))
    }

    fn has_the_plan_landed(
        &mut self,
        state: &State,
        tip: &Base,
        result: Whereabouts,
    ) -> Result<bool, H::Error> {
        let is_what_was_reviewed = state.record().is_whole_plan()
            && state.delivery.as_ref().is_some_and(|delivery| delivery.tree == tip.tree);
        if is_what_was_reviewed && result.has_landed {
            return Ok(true);
        }
        self.survey.is_merged(&tip.commit, state)
    }

    fn forget(&mut self, run: &LockedRun<H::Lock>) {
        self.unlanded.remove(&run.id);
        if let Some(plan) = run.state.start.kind.plan()
            && let Some(count) = self.runs_of_plans.get_mut(&plan.branch)
        {
            *count = count.saturating_sub(1);
        }
    }
}
