//! Publishing results on a remote.

use loope_core::batch::{Course, Push, TaskRecord};

use super::builder::Batch;
use super::plan::Job;
use crate::error::{Error, Result};
use crate::process::Cancel;
use crate::session::Session;
use crate::workspace::rests_on_uncommitted_work;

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
        // `--base` may name the branch of an earlier run that started from uncommitted work.
        if rests_on_uncommitted_work(&self.project.repo, &commit)? {
            Err(Push::refusal())?;
        }
        for branch in [&name, &other] {
            if self.project.repo.git().push((remote, branch), &commit, "", &session.cancel)? {
                return Ok(Some(branch.to_string()));
            }
        }
        Err(Error::refused(format!("{remote} has other work on both {name} and {other}"), ""))
    }
}
