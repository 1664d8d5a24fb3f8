//! Publishing results on a remote.

use loope_core::batch::{Course, Push, TaskRecord};
use loope_core::git::{Branch, CommitId};

use super::builder::Batch;
use super::plan::Job;
use crate::error::{Error, Result};
use crate::process::Cancel;
use crate::session::Session;
use crate::workspace::UNCOMMITTED;

impl Batch {
    /// Finds out, before anything is spent, whether the results could be pushed.
    pub(super) fn check_remote(&self, remote: &str, jobs: &[Job], cancel: &Cancel) -> Result<()> {
        if !self.project.repo.is_git {
            return Err(Error::usage(
                "a folder without git has no branches to push",
                "leave out --push",
            ));
        }
        if jobs.iter().any(|job| job.course == Course::Start && job.start.base.uncommitted) {
            Err(Push::refusal())?;
        }
        let reached =
            self.project.repo.git().run(&["ls-remote", "--", remote, "HEAD"]).cancel(cancel).done();
        reached.map_err(|error| {
            Error::usage(format!("--push {remote}: {error}"), "name a remote that can be reached")
        })
    }

    /// `--base` may name the branch of an earlier run that started from uncommitted work.
    fn rests_on_uncommitted_work(&self, commit: &CommitId) -> Result<bool> {
        let label = format!("--grep=^{}$", UNCOMMITTED.lines().next().unwrap_or_default());
        let search = ["rev-list", "--max-count=1", &label, commit, "--not", "--remotes", "--"];
        Ok(!self.project.repo.git().run(&search).bytes()?.is_empty())
    }

    /// Pushes a task's result, if it has one, and returns its branch on the remote.
    pub(super) fn push_result(
        &self,
        session: &Session,
        remote: &str,
        task: &TaskRecord,
    ) -> Result<Option<String>> {
        let Some(Push { commit, names: [name, other] }) = Push::of(task).transpose()? else {
            return Ok(None);
        };
        if self.rests_on_uncommitted_work(&commit)? {
            Err(Push::refusal())?;
        }
        let git = self.project.repo.git();
        let push = |name: Branch| {
            // An empty lease means that the branch must not exist, unless it is there already.
            let lease = format!("--force-with-lease=refs/heads/{name}:");
            git.run(&[
                "push",
                "--quiet",
                "--no-follow-tags",
                "--no-signed",
                "--recurse-submodules=no",
            ])
            .args([&lease, "--", remote, &format!("{commit}:refs/heads/{name}")])
            .cancel(&session.cancel)
            .done()
            .map(|()| Some(name.to_string()))
        };
        push(name).or_else(|error| match &error {
            Error::Git { message, .. } if message.contains("(stale info)") => push(other),
            _ => Err(error),
        })
    }
}
