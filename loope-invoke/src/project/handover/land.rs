//! Landing a result on a real branch.

use std::time::{Duration, Instant};

use loope_core::git::{Base, CommitId, TreeId};
use loope_core::landing::{self, BranchSettings, HandoverError, Landing, NewCommit, Target};
use loope_core::record::{PullRequest, Purpose};
use loope_core::settings::Settings;
use loope_store::dir::Dir;
use loope_store::lock::Lock;

use super::checked_out::CheckedOut;
use super::real::Handover;
use crate::error::Result;
use crate::project::Project;
use crate::session::Controls;

/// In the git folder, which all worktrees share.
const LOCK: &str = "loope-landings";
/// A landing that needs no proof is over sooner than this.
const SHORT_WAIT: Duration = Duration::from_secs(3);

impl Project {
    /// Like [`find_run_for`](Self::find_run_for), for [`land`](Self::land). If no run is named, it
    /// does not take one task of an unfinished plan for the whole.
    pub fn find_run_to_land(&self, name: Option<&str>) -> Result<String> {
        let id = self.find_run_for(name, Purpose::Land)?;
        if name.is_none() {
            landing::refuse_unfinished_plan(&self.record(&id)?)?;
        }
        Ok(id)
    }

    /// The branch that [`land`](Self::land) would put a run on, if it is given none.
    pub fn destination(&self, id: &str) -> Result<Option<String>> {
        landing::destination(&Handover::new(self, &Controls::default()), &self.state(id)?)
    }

    /// Puts a run's branch, as it is now, and the work that it builds on, on the branch `into` or on
    /// the current one. A plan's task goes on its plan's branch, and what a review mended on the
    /// reviewed branch. What people have changed since the run is proven first. Where the branch to
    /// land on has moved, each change is proven again on the merged tree.
    pub fn land(&self, id: &str, into: Option<&str>, controls: &Controls) -> Result<Landing> {
        self.repo.refuse_inside_a_step()?;
        self.repo.needs_git("a landing")?;
        let project = self.heeding(controls);
        Ok(landing::land(&Handover::new(&project, controls), id, into)?)
    }
}

impl Target for Handover<'_> {
    type Lock = Lock;

    fn check_identity(&self) -> Result<()> {
        self.git.identity()?;
        Ok(())
    }

    fn wait_for_other_landings(&self) -> Result<Lock> {
        let dir = Dir::open(&self.project.repo.common_dir)?;
        let began = Instant::now();
        let mut is_slow = false;
        loop {
            if let Some(lock) = Lock::try_take(&dir, LOCK)? {
                return Ok(lock);
            }
            if !is_slow && began.elapsed() > SHORT_WAIT {
                is_slow = true;
                self.session.notice("waiting for another landing");
            }
            let pause = Duration::from_millis(if is_slow { 50 } else { 5 });
            if self.session.cancel.wait(pause) {
                return Err(HandoverError::Interrupted.into());
            }
        }
    }

    fn current_settings(&self) -> Option<Settings> {
        self.project.configured().ok()
    }

    fn settings_in(&self, commit: &Base, folder: &str) -> Result<Option<BranchSettings>> {
        self.project.branch_settings(commit, folder)
    }

    fn check_the_way(&self, branch: &str, tip: &Base, tree: &TreeId) -> Result<()> {
        if let Some(checkout) = CheckedOut::find(&self.project.repo, branch)? {
            checkout.paths_to_change(tip, tree)?;
        }
        Ok(())
    }

    fn pushed_tip(&self, request: &PullRequest) -> Option<CommitId> {
        let tip =
            self.git.remote_tip(&request.remote, &request.branch, &self.session.cancel).ok()?;
        (!tip.is_empty()).then(|| CommitId::new(tip))
    }

    fn overlay(&self, onto: &TreeId, from: &TreeId, paths: &[String]) -> Result<TreeId> {
        let scratch = self.project.repo.env.scratch()?;
        self.git.overlay(onto, from, paths, &scratch.path().join("index"))
    }

    fn commit_as_user(&self, commit: NewCommit) -> Result<CommitId> {
        self.git.commit_as_user(commit)
    }

    fn move_branch(&self, branch: &str, from: &Base, to: &Base, run: &str) -> Result<bool> {
        let mut shown = None;
        if let Some(mut checkout) = CheckedOut::find(&self.project.repo, branch)? {
            // After a new commit, its files would look like edits that are in the way.
            if self.existing_tip(branch)? != *from {
                return Ok(false);
            }
            let paths = checkout.paths_to_change(from, &to.tree)?;
            checkout.untracked = loope_core::landing::untracked_by(self, run, Some(&from.commit));
            checkout.show(to, &paths, run)?;
            shown = Some((checkout, paths));
        }
        let name = format!("refs/heads/{branch}");
        let reason = format!("loope land {run}");
        let update = ["update-ref", "-m", &reason, &name, &to.commit, &from.commit];
        let Err(error) = self.git.run(&update).done() else { return Ok(true) };
        let tip = self.existing_tip(branch)?;
        if let Some((mut checkout, paths)) = shown {
            checkout.go_back(&tip, &paths, run)?;
        }
        if tip == *from { Err(error) } else { Ok(false) }
    }
}

impl Handover<'_> {
    fn existing_tip(&self, branch: &str) -> Result<Base> {
        let missing = || HandoverError::NoSuchBranch { branch: branch.into() }.into();
        self.git.tip(branch)?.ok_or_else(missing)
    }
}
