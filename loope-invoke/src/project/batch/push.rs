//! Publishing results on a remote.

use loope_core::batch::{BatchRecord, Course, Plan, Push, TaskRecord};

use super::builder::Batch;
use super::jobs::Job;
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
        let push = Push::of(task).transpose()?;
        push.map(|push| self.publish(session, remote, push, "")).transpose()
    }

    /// Pushes a plan's branch as far as it has got, and enters that for the tasks on it.
    pub(super) fn push_plan(
        &self,
        session: &Session,
        remote: &str,
        plan: &Plan,
        record: &mut BatchRecord,
    ) {
        let BatchRecord { tasks, review, .. } = record;
        let landed: Vec<_> =
            tasks.iter_mut().chain(review).filter(|it| it.landed.is_some()).collect();
        if landed.is_empty() {
            return;
        }
        let pushed = self.present_tip(plan).and_then(|tip| {
            // Only what this plan has pushed before is moved, and only forward.
            let there =
                self.project.repo.git().remote_tip(remote, &plan.branch, &session.cancel)?;
            let is_own = plan.own(&self.history(&[&tip.commit])?).any(|commit| **commit == *there);
            self.publish(
                session,
                remote,
                Push::new(&plan.branch, &tip.commit),
                if is_own { &there } else { "" },
            )
        });
        for task in landed {
            match &pushed {
                Ok(branch) => task.pushed = Some(branch.clone()),
                Err(error) => {
                    task.problem = Some(self.project.mask(&format!("not pushed: {error}")))
                }
            }
        }
    }

    /// `expected` is where the first name is on the remote; empty for a new branch.
    fn publish(
        &self,
        session: &Session,
        remote: &str,
        push: Push,
        expected: &str,
    ) -> Result<String> {
        let Push { commit, names: [name, other] } = push;
        // `--base` may name the branch of an earlier run that started from uncommitted work.
        if rests_on_uncommitted_work(&self.project.repo, &commit)? {
            Err(Push::refusal())?;
        }
        for (branch, expected) in [(&name, expected), (&other, "")] {
            if self.project.repo.git().push((remote, branch), &commit, expected, &session.cancel)? {
                return Ok(branch.to_string());
            }
        }
        Err(Error::refused(format!("{remote} has other work on both {name} and {other}"), ""))
    }
}
