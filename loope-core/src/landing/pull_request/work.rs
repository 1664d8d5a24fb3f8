//! A run's branch on its way to a remote, and what has proven it.

use super::ports::Remotes;
use super::pushes::{default_tip, latest_push, pushed_rival, runs_up_to};
use crate::Progress;
use crate::git::Base;
use crate::landing::branch::Delivered;
use crate::landing::error::HandoverError;
use crate::landing::omissions::branches_ahead;
use crate::landing::recheck::recheck;
use crate::landing::survey::Survey;
use crate::record::{Record, StopReason};
use crate::run::State;
use crate::text::shell_quote;

pub(super) struct Work {
    pub run: State,
    pub top: Base,
    /// The tip of a branch that the run has left to the person who committed to it.
    pub left: Option<Base>,
    /// The runs that it builds on, oldest first, and then the run itself.
    pub runs: Vec<Record>,
    /// The run that speaks for `top`, if people have changed the work since the run's own proof.
    pub recheck: Option<Record>,
}

impl Work {
    pub(super) fn of<H: Remotes>(host: &H, run: State) -> Result<Self, H::Error> {
        let Delivered { top, left, .. } = Delivered::of(host, &run)?;
        if host.rests_on_uncommitted_work(&top.commit)? {
            return Err(HandoverError::RestsOnUncommittedWork { id: run.start.id }.into());
        }
        Ok(Self {
            runs: runs_up_to(host, &run)?,
            run,
            top,
            left: left.map(|(_, tip)| tip),
            recheck: None,
        })
    }

    pub(super) fn is_proven(&self) -> bool {
        self.recheck.as_ref().or(self.runs.last()).is_some_and(|run| run.converged)
    }

    /// Proves what people have changed, and names what of theirs does not come along.
    pub(super) fn prove<H: Remotes>(&mut self, host: &H) -> Result<(), H::Error> {
        let run = &self.run;
        // The local default branch may have all of it, as a part of later work.
        let onto = &match default_tip(host)? {
            Some(tip) if !host.is_ancestor(&self.top.commit, &tip)? => tip,
            _ => run.start.floor().clone(),
        };
        let survey = Survey::of_the_whole_branch(host, run, onto)?;
        self.top = survey.top().clone();
        for warning in
            branches_ahead(host, run, &survey, onto)?.into_iter().chain(pushed_rival(host, run)?)
        {
            host.tell(Progress::Warning(warning));
        }
        let is_edited = survey.chain.delivered.is_edited();
        // Once there is a request, what lies below the run is its people's to judge.
        let may_hide_an_amendment = self.is_proven() && latest_push(&self.runs).is_none();
        if !is_edited && (!may_hide_an_amendment || survey.is_reviewed(host, run)?) {
            return Ok(());
        }
        let proof = if survey.is_proven(run) {
            survey.proof_of_the_top().cloned()
        } else {
            Some(recheck(host, run, &survey)?)
        };
        if proof.as_ref().is_some_and(|it| it.stop_reason == Some(StopReason::Interrupted)) {
            return Err(HandoverError::Interrupted.into());
        }
        self.recheck = proof.filter(|proof| proof.id != run.start.id);
        if let Some(Record { id, converged: false, .. }) = &self.recheck {
            host.tell(Progress::Warning(format!(
                "the branch is not proven as it is now; `loope show {}` says how to go on",
                shell_quote(id)
            )));
        }
        Ok(())
    }
}
