//! The results that come along with one.

use loope_core::git::{Base, CommitId};
use loope_core::landing::{LANDED, Link, chain};
use loope_core::record::{Landed, Record};
use loope_core::run::{State, result_to_apply};

use crate::error::Result;
use crate::project::Project;
use crate::workspace::UNCOMMITTED;

impl Project {
    /// A run's result and those below it that the commit `onto` lacks, oldest first. There is none
    /// if the run changed nothing.
    pub(super) fn chain_of(&self, state: &State, onto: Option<&str>) -> Result<Vec<Link>> {
        self.repo.adopt_private_run(&state.start.key)?;
        let (git, result) = (self.repo.git(), self.result_of(state)?);
        let top = git.read_commit(&result)?.filter(|top| top.id != state.start.base.commit);
        let Some(top) = top else { return Ok(Vec::new()) };
        let mut chain = chain(top, state.start.kind.plan_base(), |below| match onto {
            Some(onto) if git.is_ancestor(below, onto)? => Ok(None),
            _ => git.read_commit(below),
        })?;
        // A plan's review has proven its last commit, whoever made that.
        let is_proven = state.record().converged;
        chain.last_mut().into_iter().for_each(|top| top.converged |= is_proven);
        Ok(chain)
    }

    /// The commit to hand over. What the review of a plan mended, that plan's branch has.
    pub(in crate::project) fn result_of(&self, state: &State) -> Result<CommitId> {
        let (git, own) = (self.repo.git(), result_to_apply(state)?);
        let plan = state.start.kind.plan().filter(|_| state.start.kind.plan_base().is_some());
        if let Some(plan) = plan
            && let Some(tip) = git.tip(&plan.branch)?
            && let Some(link) = git.read_commit(own)?.and_then(Link::of)
            && let Some(landed) = self.landed_as(&link, &tip.commit)?
        {
            return Ok(landed);
        }
        Ok(own.clone())
    }

    /// A run's result as a branch has it, with whatever was merged in or resolved on the way.
    pub(in crate::project) fn landed_form(&self, state: &State) -> Result<Option<Base>> {
        let Some(Landed { branch, commit, .. }) = &state.landed else { return Ok(None) };
        let git = self.repo.git();
        let (landed, tip) = (git.base(commit)?, git.tip(branch)?);
        match landed.zip(tip) {
            Some((landed, tip)) if git.is_ancestor(&landed.commit, &tip.commit)? => {
                Ok(Some(landed))
            }
            _ => Ok(None),
        }
    }

    /// The record of the run that made `link`, while there is one.
    pub(super) fn run_of(&self, link: &Link) -> Option<Record> {
        self.record(&link.run).ok().filter(|run| run.commit.as_deref() == Some(&link.result))
    }

    /// The commit, at or below `tip`, that has brought `link`.
    pub(super) fn landed_as(&self, link: &Link, tip: &str) -> Result<Option<CommitId>> {
        let (git, own) = (self.repo.git(), &link.commit);
        let noted = self.run_of(link).and_then(|run| run.landed).map(|it| CommitId::new(it.commit));
        for commit in noted.iter().chain([&own.id]) {
            if git.is_ancestor(commit, tip)? {
                return Ok(Some(commit.clone()));
            }
        }
        git.find_commit(&[
            &format!("--grep=^{LANDED}: {}$", link.result),
            tip,
            &format!("^{}", own.parent.commit),
        ])
    }

    /// What to say if `chain` rests on commits that `onto` lacks, and that do not come along.
    pub(super) fn left_behind(&self, chain: &[Link], onto: &str) -> Result<Option<String>> {
        let Some(first) = chain.first() else { return Ok(None) };
        let own = format!("--grep=^{}$", UNCOMMITTED.lines().next().unwrap_or_default());
        let below = [&own, "--invert-grep", &first.commit.parent.commit, &format!("^{onto}")];
        Ok(self.repo.git().find_commit(&below)?.map(|commit| {
            format!("run {} started from commits that are not here, up to {:.12}; only its own change comes", first.run, &*commit)
        }))
    }
}
