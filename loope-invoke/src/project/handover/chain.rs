//! The results that come along with one.

use loope_core::git::CommitId;
use loope_core::landing::{LANDED, Link, chain};
use loope_core::record::Record;
use loope_core::run::{State, result_to_apply};

use crate::error::{Error, Result};
use crate::project::Project;
use crate::workspace::UNCOMMITTED;

impl Project {
    /// A run's result and those below it that the commit `onto` lacks, oldest first. There is none
    /// if the run changed nothing.
    pub(super) fn chain_of(&self, state: &State, onto: Option<&str>) -> Result<Vec<Link>> {
        let (git, result) = (self.repo.git(), result_to_apply(state).map_err(Error::not_now)?);
        self.repo.adopt_private_run(&state.start.key)?;
        let Some(top) = git.read_commit(result)?.and_then(Link::of) else { return Ok(Vec::new()) };
        chain(top, |below| match onto {
            Some(onto) if git.is_ancestor(below, onto)? => Ok(None),
            _ => git.read_commit(below),
        })
    }

    /// The record of the run that made `link`, while there is one.
    pub(super) fn run_of(&self, link: &Link) -> Option<Record> {
        self.record(&link.run).ok().filter(|run| run.commit.as_deref() == Some(&link.commit.id))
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
            &format!("--grep=^{LANDED}: {}$", own.id),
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
