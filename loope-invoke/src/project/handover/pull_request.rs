//! Pushing a result to a real remote.

use loope_core::git::{Base, CommitId, TreeId};
use loope_core::landing::pull_request::{self, Remotes, Sequel};
use loope_core::record::{AddedSecret, Record};
use loope_core::run::State;
use loope_core::text::decode_lossy;

use super::gh::Gh;
use super::real::Handover;
use crate::error::Result;
use crate::git::Push;
use crate::project::Project;
use crate::session::Controls;
use crate::workspace::rests_on_uncommitted_work;

impl Project {
    /// Pushes a run's branch and opens a pull request with `gh`, as a draft unless it converged. One
    /// that is open for it, or for a run that it builds on, is updated; a closed one is refused, and after
    /// a merge the rest of the work gets a new one. Without `gh` it only pushes.
    /// The record's `pull_request` says where it went. It refuses to publish a secret that nobody has
    /// [accepted](Self::accept_secrets), and runs the user's `pre-push` hook.
    pub fn pull_request(&self, id: &str, controls: &Controls) -> Result<Record> {
        self.repo.refuse_inside_a_step()?;
        self.repo.needs_git("a pull request")?;
        self.recall_secrets_of(id)?;
        let project = self.heeding(controls);
        Ok(pull_request::open(&Handover::with_gh(&project, controls), id)?)
    }

    /// Follows up on the unresolved review comments and the failed checks of a run's pull request,
    /// and pushes the result if it converges. `None` if there is nothing new to address.
    pub fn address(&self, id: &str, controls: &Controls) -> Result<Option<Record>> {
        self.repo.refuse_inside_a_step()?;
        self.recall_secrets_of(id)?;
        let project = self.heeding(controls);
        Ok(pull_request::address(&Handover::with_gh(&project, controls), id)?)
    }

    /// Where a follow-up of `run` starts.
    pub(in crate::project) fn sequel(&self, run: &State, controls: &Controls) -> Result<Sequel> {
        pull_request::sequel(&Handover::with_gh(self, controls), run)
    }
}

impl<'a> Handover<'a> {
    pub(in crate::project) fn with_gh(project: &'a Project, controls: &'a Controls) -> Self {
        let handover = Self::new(project, controls);
        Self { gh: Gh::find(&handover.session), ..handover }
    }
}

impl<'a> Remotes for Handover<'a> {
    type GitHub = Gh<'a>;

    fn github(&self) -> Option<&Gh<'a>> {
        self.gh.as_ref()
    }

    fn remotes(&self) -> Result<Vec<String>> {
        Ok(self.git.run(&["remote"]).text()?.lines().map(String::from).collect())
    }

    fn push_default(&self) -> Result<Option<String>> {
        self.git.setting(&["remote.pushDefault"])
    }

    fn has_an_upstream(&self, branch: &str) -> Result<bool> {
        Ok(self.git.setting(&[&format!("branch.{branch}.merge")])?.is_some())
    }

    fn remote_url(&self, remote: &str) -> Result<Option<String>> {
        self.git.setting(&[&format!("remote.{remote}.url")])
    }

    fn fetched_tip(&self, remote: &str, branch: &str) -> Result<Option<CommitId>> {
        let name = format!("refs/remotes/{remote}/{branch}");
        let tip = self.git.run(&["show-ref", "--verify", "--hash", &name]).optional()?;
        Ok(tip.map(CommitId::new))
    }

    fn remote_tip(&self, remote: &str, branch: &str) -> Result<Option<CommitId>> {
        let tip = self.git.remote_tip(remote, branch, &self.session.cancel)?;
        Ok(if tip.is_empty() { None } else { Some(CommitId::new(tip)) })
    }

    fn fetch(&self, source: &str, branch: &str) -> Result<Option<Base>> {
        self.git.fetch_branch(source, branch, &self.session.cancel)
    }

    fn entries(&self, commit: &str, folder: &str) -> Result<Vec<String>> {
        self.git.entries(commit, folder)
    }

    fn text_of(&self, commit: &str, path: &str, most: usize) -> Result<Option<String>> {
        let bytes = self.git.read_through_links(&TreeId::new(commit), path, most)?;
        Ok(bytes.map(|bytes| decode_lossy(&bytes).into_owned()))
    }

    fn rests_on_uncommitted_work(&self, commit: &str) -> Result<bool> {
        rests_on_uncommitted_work(&self.project.repo, commit)
    }

    fn newest_unpublished(&self, commit: &str) -> Result<Option<CommitId>> {
        self.git.find_commit(&[
            "--grep=^Loope-Run: ",
            "--grep=^Loope-Loop: ",
            "--invert-grep",
            commit,
            "--not",
            "--remotes",
        ])
    }

    fn secrets_to_publish(&self, remote: &str, commit: &str) -> Result<Vec<AddedSecret>> {
        self.project.secrets_to_publish(remote, commit, &self.session.cancel)
    }

    fn push(
        &self,
        remote: &str,
        branch: &str,
        commit: &str,
        expected: Option<&str>,
    ) -> Result<bool> {
        let expected = expected.unwrap_or_default();
        let runs_the_hook = !self.session.controls.skips_the_push_hook;
        let push = Push { remote, branch, commit, expected, runs_the_hook };
        self.project.repo.push(push, &self.session.cancel)
    }
}
