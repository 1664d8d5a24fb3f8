//! Entering in the runs where their work has landed.

use super::commit::Commit;
use super::ports::Target;
use super::presence::run_of;
use super::proving::landings_of;
use super::survey::Survey;
use crate::git::CommitId;
use crate::record::{Landed, Record};
use crate::run::Event;

pub(super) struct Notes<'a, H> {
    pub host: &'a H,
    pub survey: &'a Survey,
    pub branch: &'a str,
}

impl<H: Target> Notes<'_, H> {
    /// Enters that `commits` have landed with `landed`: in the runs that made them, in the runs that
    /// proved their trees, and in the landings that proved the last on the way. `run` is older than those.
    pub(super) fn of_commits(
        &self,
        commits: &[Commit],
        run: &str,
        landed: &CommitId,
    ) -> Result<(), H::Error> {
        let Some(last) = commits.last() else { return Ok(()) };
        let mut runs = Vec::new();
        for landing in landings_of(self.host, run, last, self.branch)? {
            // One that began on a tip which the branch has lost since has brought nothing.
            if landing.converged && self.host.is_ancestor(&landing.base, landed)? {
                runs.push(landing);
            }
        }
        for commit in commits {
            let provers = self.survey.proofs.proving().map(|span| &span.run);
            runs.extend(provers.filter(|prover| prover.tree == *commit.tree).cloned());
            runs.extend(run_of(self.host, commit));
        }
        runs.sort_by(|one, other| one.id.cmp(&other.id));
        runs.dedup_by(|one, other| one.id == other.id);
        for run in runs {
            if !self.is_noted(&run, landed)? {
                self.of_run(&run.id, landed)?;
            }
        }
        Ok(())
    }

    /// Whether `run` knows that its work is on the branch, up to `landed` or beyond.
    fn is_noted(&self, run: &Record, landed: &CommitId) -> Result<bool, H::Error> {
        match &run.landed {
            Some(noted) if noted.branch == self.branch => {
                self.host.is_ancestor(landed, &noted.commit)
            }
            _ => Ok(false),
        }
    }

    pub(super) fn of_run(&self, id: &str, commit: &CommitId) -> Result<(), H::Error> {
        let landed = Landed { branch: self.branch.into(), commit: commit.to_string() };
        let mut claim = self.host.claim(id)?;
        if claim.as_ref().landed.as_ref() == Some(&landed) {
            self.host.mend_views(&claim)
        } else {
            self.host.enter(&mut claim, Event::Landed(landed))
        }
    }
}
