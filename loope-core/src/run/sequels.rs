//! Starting a run from another's result: a follow-up, a landing or a recheck.

use std::time::Duration;

use super::confinement::{Confinement, Later};
use super::doubts::Doubts;
use super::draft::{Draft, DraftSources};
use super::error::RunError;
use super::kind::{Earlier, Feedback, FollowUp, Kind, LandingStart, Merge, Recheck};
use super::start::Start;
use super::state::State;
use super::told::newest_within;
use crate::Usage;
use crate::git::Base;
use crate::project::StartError;
use crate::proof::Accepted;
use crate::record::{Rechecks, RunKind};
use crate::settings::{Layer, Settings};
use crate::text::{first_of, one_line, start_of};

const MOST_EARLIER: usize = 4;
const LONGEST_REQUIREMENT: usize = 6 * 1024;
const LONGEST_TOLD: usize = 6 * 1024;
const MOST_NOTES: usize = 12;

/// Where the work is that a follow-up builds on.
#[derive(Clone, Debug, PartialEq)]
pub enum Foundation {
    /// In the earlier run's own result.
    Result,
    /// In this commit, which has the earlier result and the commits that people have added to it.
    Branch(Base),
    /// In the commit `tip`, whose change since `base` no run has proven: the earlier result was
    /// amended, or had not converged before people added to it.
    Unproven { base: Base, tip: Base },
    /// In this commit, which brought the result to a branch, with whatever was merged on the way.
    Landed(Base),
    /// In the checkout, as it is now, because the follow-up works in place.
    Checkout(Base),
}

impl State {
    /// What it had doubts about. They were waived if it converged.
    pub fn accepted(&self) -> Vec<Accepted> {
        Doubts::of(self).accepted(self)
    }

    /// Drafts a follow-up, with this run's settings where `flags` say nothing, and in its folder.
    /// `asks_for_the_sandbox` says whether the user's settings would confine a new run.
    pub fn draft_follow_up<S: DraftSources<Error: From<RunError>>>(
        &self,
        requirement: &str,
        flags: &Layer,
        asks_for_the_sandbox: bool,
        sources: &S,
    ) -> Result<(Draft, Vec<String>), S::Error> {
        let confinement = Confinement::of(Later::FollowUp, self.settings(), asks_for_the_sandbox);
        let settings = flags.over(&self.lasting_settings(confinement))?;
        if settings.base.is_some() {
            return Err(StartError::BaseOfAFollowUp.into());
        }
        let (draft, notes) = Draft::new(RunKind::Run, requirement, settings, sources)?;
        self.result_to_build_on()?;
        let issue = self.start.issue.clone();
        Ok((Draft { folder: self.start.folder.clone(), issue, ..draft }, notes))
    }

    fn result_to_build_on(&self) -> Result<Base, RunError> {
        self.refuse_if_discarded()?;
        let id = self.start.id.clone();
        if !self.stopped {
            return Err(RunError::NotEnded { id });
        }
        if let Some(merge) = self.start.kind.merge() {
            return Err(RunError::NothingToBuildOn { id, lands: Some(merge.lands.run.clone()) });
        }
        // A review that mended nothing has no commit of its own, and stands for what it reviewed.
        let reviewed = self.start.kind.reviewed();
        let own = self.delivery.as_ref().and_then(|delivery| delivery.commit.as_ref());
        let commit = own.or(reviewed.map(|work| &work.commit));
        let Some((commit, halt)) = commit.zip(self.halt.as_ref()) else {
            return Err(RunError::NothingToBuildOn { id, lands: None });
        };
        let uncommitted = self.start.base.uncommitted || reviewed.is_some_and(|it| it.uncommitted);
        Ok(Base { commit: commit.clone(), tree: halt.tree.clone(), uncommitted })
    }

    /// Its settings, less those that held for it alone.
    fn lasting_settings(&self, confinement: Confinement) -> Settings {
        let sandbox = confinement.is_confined();
        Settings {
            base: None,
            branch: None,
            sandbox,
            ..self.settings().clone().without_candidates()
        }
    }

    /// For a run that proves this one's work again, within what is left of its caps once other such
    /// runs have `spent` some.
    fn draft_of_a_proof(&self, spent: Usage, confinement: Confinement) -> Draft {
        let of_its_set = self.standing.as_ref().map(|standing| &standing.outcome);
        let spent = spent + of_its_set.map_or(self.usage, |set| set.usage);
        let cost = spent.cost_usd.unwrap_or(0.0);
        let time = Duration::from_millis(of_its_set.map_or(self.active_ms, |set| set.elapsed_ms));
        let mut settings = self.lasting_settings(confinement);
        settings.max_cost = settings.max_cost.map(|cap| (cap - cost).max(0.0));
        settings.max_tokens =
            settings.max_tokens.map(|cap| cap.saturating_sub(spent.total_tokens()));
        settings.max_time = settings.max_time.map(|cap| cap.saturating_sub(time));
        Draft {
            requirement: self.start.requirement.clone(),
            issue: self.start.issue.clone(),
            settings,
            folder: self.start.folder.clone(),
            prompts: self.start.prompts.clone(),
            local_rules: self.start.local_rules.clone(),
            // The commit that lands takes its message, and so its signature, from the run's.
            signer: None,
        }
    }

    /// The runs that a follow-up's prompts tell of: the last few that this one built on, and itself.
    fn lineage(&self) -> Vec<Earlier> {
        let record = self.record();
        let ending = if record.converged { None } else { Some(&record.detail) };
        let notes = ending.into_iter().chain(self.open_findings().map(|finding| &finding.text));
        let older = self.start.kind.earlier();
        let mut lineage = older[older.len().saturating_sub(MOST_EARLIER - 1)..].to_vec();
        lineage.push(Earlier {
            run: self.start.id.clone(),
            requirement: start_of(&record.requirement, LONGEST_REQUIREMENT).into(),
            told: newest_within(self.all_it_was_told(), LONGEST_TOLD),
            notes: first_of(notes.map(|note| one_line(note, 400)), MOST_NOTES),
            summary: record.summary,
        });
        lineage
    }

    /// Whether its result has landed on the branch of its own plan, and so no further than that.
    fn has_landed_in_its_plan(&self) -> bool {
        let both = self.landed.as_ref().zip(self.start.kind.plan());
        both.is_some_and(|(landed, plan)| landed.branch == plan.branch)
    }
}

impl Start {
    /// A run that goes on from `earlier`. With `feedback`, it addresses that.
    pub fn follow_up(
        draft: Draft,
        earlier: &State,
        foundation: Foundation,
        feedback: Option<Feedback>,
    ) -> Result<Self, RunError> {
        let result = earlier.result_to_build_on()?;
        let pull_request = earlier.pull_request.clone();
        let mut follow_up = FollowUp {
            earlier: earlier.lineage(),
            unproven: None,
            floor: Some(earlier.start.floor().clone()),
            feedback: feedback.or(pull_request.map(Feedback::none)),
        };
        let base = match foundation {
            Foundation::Checkout(checkout) => {
                follow_up.floor = None;
                checkout
            }
            Foundation::Landed(landed) => {
                // Only a whole plan still has to come along once its last fix is on the plan's branch.
                if !(earlier.has_landed_in_its_plan() && earlier.record().is_whole_plan()) {
                    follow_up.floor = None;
                }
                landed
            }
            Foundation::Branch(tip) => tip,
            Foundation::Unproven { base, tip } => {
                follow_up.unproven = Some(tip);
                base
            }
            Foundation::Result if earlier.record().converged => result,
            // The earlier work is not proven, so it counts as part of the new run's change.
            Foundation::Result => {
                let commit = earlier.start.parent().commit.clone();
                follow_up.unproven = Some(Base { commit, ..result });
                earlier.start.base.clone()
            }
        };
        Ok(Self::new(draft, base, Kind::FollowUp(follow_up)))
    }

    /// A run that proves `merged`, on the branch's `tip`, as `run` proved its own tree. Earlier
    /// landings of that run have `spent` some of its caps.
    pub fn landing(
        run: &State,
        tip: &Base,
        merged: Base,
        merge: Merge,
        spent: Usage,
        confinement: Confinement,
    ) -> Self {
        let draft = run.draft_of_a_proof(spent, confinement);
        let context = run.start.kind.context().to_owned();
        let landing = LandingStart { merged, merge, context, accepted: run.accepted() };
        Self::new(draft, tip.clone(), Kind::Landing(landing)).also_told(run.all_it_was_told())
    }

    /// A run that proves the change from `base` to `work`, which the branch of `run` has now, as `run`
    /// proved its own tree. Earlier rechecks have `spent` some of its caps.
    pub fn recheck(
        run: &State,
        (base, work): (Base, Base),
        is_reviewed: bool,
        accepted: Vec<Accepted>,
        spent: Usage,
        confinement: Confinement,
    ) -> Self {
        let commit = work.commit.to_string();
        let recheck = Recheck {
            of: Rechecks { run: Some(run.start.id.clone()), loop_name: None, commit },
            work,
            floor: run.start.floor().clone(),
            is_reviewed,
            context: run.start.kind.context().to_owned(),
            accepted,
            feedback: run.pull_request.clone().map(Feedback::none),
        };
        Self::new(run.draft_of_a_proof(spent, confinement), base, Kind::Recheck(recheck))
            .also_told(run.all_it_was_told())
    }

    /// The same landing, if it goes on from the result of an `earlier` one, and so from what was
    /// accepted there.
    pub fn after_the_landing(mut self, earlier: &State) -> Self {
        if let Kind::Landing(landing) = &mut self.kind {
            landing.accepted = [earlier.start.kind.accepted(), &earlier.accepted()].concat();
        }
        self
    }
}
