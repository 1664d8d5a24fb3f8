//! Publishing results on a remote.

use loope_core::batch::Course;
use loope_core::record::{Record, StopReason};

use super::Batch;
use super::work::Job;
use crate::bench::UNCOMMITTED as UNCOMMITTED_LABEL;
use crate::error::{Error, Result};
use crate::process::Cancel;
use crate::session::Session;

const UNCOMMITTED: &str = "a result that is based on uncommitted work is never pushed";

impl Batch {
    /// Finds out, before anything is spent, whether the results could be pushed.
    pub(super) fn check_remote(&self, remote: &str, jobs: &[Job], cancel: &Cancel) -> Result<()> {
        if !self.project.is_git() {
            return Err(Error::usage(
                "a folder without git has no branches to push",
                "leave out --push",
            ));
        }
        if jobs.iter().any(|job| job.course == Course::Start && job.start.base.uncommitted) {
            let problem = format!("the checkout has changes, and {UNCOMMITTED}");
            return Err(Error::usage(problem, "commit them, or pass --base HEAD"));
        }
        let reached =
            self.project.git().run(&["ls-remote", "--", remote, "HEAD"]).cancel(cancel).done();
        reached.map_err(|error| {
            Error::usage(format!("--push {remote}: {error}"), "name a remote that can be reached")
        })
    }

    /// `--base` may name the branch of an earlier run that started from uncommitted work.
    fn rests_on_uncommitted_work(&self, commit: &str) -> Result<bool> {
        let label = format!("--grep=^{}$", UNCOMMITTED_LABEL.lines().next().unwrap_or_default());
        let search = ["rev-list", "--max-count=1", &label, commit, "--not", "--remotes", "--"];
        Ok(!self.project.git().run(&search).bytes()?.is_empty())
    }

    /// Pushes a run's result, if it has one, and returns its branch on the remote. Nothing there
    /// is overwritten: if the name is taken, the commit's id is added to it.
    pub(super) fn publish(
        &self,
        session: &Session,
        remote: &str,
        run: &Record,
    ) -> Result<Option<String>> {
        let unwanted =
            matches!(run.stop_reason, None | Some(StopReason::Rejected | StopReason::Interrupted));
        let Some((branch, commit)) = run.branch.as_ref().zip(run.commit.as_ref()) else {
            return Ok(None);
        };
        if unwanted || *commit == run.base {
            return Ok(None);
        }
        if run.base_uncommitted || self.rests_on_uncommitted_work(commit)? {
            return Err(Error::refused(UNCOMMITTED, ""));
        }
        let git = self.project.git();
        let push = |name: String| {
            // An empty lease means that the branch must not exist, unless it is there already.
            let (lease, refspec) = (
                format!("--force-with-lease=refs/heads/{name}:"),
                format!("{commit}:refs/heads/{name}"),
            );
            let push = [
                "push",
                "--quiet",
                "--no-follow-tags",
                "--no-signed",
                "--recurse-submodules=no",
                &lease,
            ];
            git.run(&push)
                .args(["--", remote, &refspec])
                .cancel(&session.cancel)
                .done()
                .map(|()| Some(name))
        };
        push(branch.clone())
            .or_else(|_| push(format!("{branch}-{}", commit.get(..8).unwrap_or(commit))))
    }
}
