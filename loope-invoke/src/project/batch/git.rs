//! The batch machine's ports onto git.

use std::collections::{BTreeMap, BTreeSet};

use loope_core::batch::Finished;
use loope_core::batch::machine::{Branches, PlanHistory, Remote};
use loope_core::git::{Base, CommitId};
use loope_core::record::AddedSecret;
use loope_core::run::{FINISHED, TASK};

use super::real::RealBatch;
use crate::error::Result;
use crate::git::{Git, Push};
use crate::workspace::rests_on_uncommitted_work;

/// How far down its branch a plan looks for its tasks.
const DEPTH: &str = "--max-count=30000";

impl RealBatch {
    fn git(&self) -> Git {
        self.project.repo.git()
    }
}

/// To git, an empty id is that of a ref which does not exist.
fn or_empty(commit: Option<&CommitId>) -> &str {
    commit.map_or("", |commit| commit)
}

impl Branches for RealBatch {
    fn resolve(&self, revision: &str) -> Result<Option<Base>> {
        if self.project.repo.is_git { self.git().base(revision) } else { Ok(None) }
    }

    fn tip(&self, branch: &str) -> Result<Option<Base>> {
        self.git().tip(branch)
    }

    fn fetched_tips(&self, branch: &str) -> Result<Vec<CommitId>> {
        let pattern = format!("refs/remotes/*/{branch}");
        let tips = self.git().run(&["for-each-ref", "--format=%(objectname)", &pattern]).text()?;
        Ok(BTreeSet::from_iter(tips.lines()).into_iter().map(CommitId::new).collect())
    }

    fn history(&self, tip: &CommitId, without: Option<&CommitId>) -> Result<PlanHistory> {
        let format = format!("--format=%H %(trailers:key={TASK},valueonly,separator=%x20)");
        let list = ["rev-list", "--first-parent", "--no-commit-header", DEPTH, &format, tip];
        let without = without.map(|commit| format!("^{commit}"));
        Ok(PlanHistory::read(&self.git().run(&list).args(without).arg("--").text()?))
    }

    fn is_ancestor(&self, ancestor: &CommitId, of: &CommitId) -> Result<bool> {
        self.git().is_ancestor(ancestor, of)
    }

    fn is_checked_out(&self, branch: &str) -> Result<bool> {
        Ok(self.git().checkout_of(branch)?.is_some())
    }

    fn allows_branch_name(&self, name: &str) -> Result<bool> {
        let check = ["check-ref-format", &format!("refs/heads/{name}")];
        Ok(self.git().run(&check).optional()?.is_some())
    }

    fn branches_under(&self, first: &str) -> Result<Vec<String>> {
        self.git().branches(&[first])
    }

    fn finished_tips(&self) -> Result<Vec<(String, Finished)>> {
        let mark = format!("%(trailers:key={FINISHED},valueonly,separator=%x20)");
        let format = format!("--format=%(objectname) %(refname:lstrip=2) {mark}");
        let tips = self.git().run(&["for-each-ref", &format, "refs/heads"]).bytes()?;
        let finished = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [commit, branch, mark] => Some((mark.into(), Finished::new(branch, commit))),
            _ => None,
        };
        Ok(String::from_utf8_lossy(&tips).lines().filter_map(finished).collect())
    }

    fn move_branch(&self, branch: &str, from: Option<&CommitId>, to: &CommitId) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        self.git().run(&["update-ref", "-m", "loope batch", &name, to, or_empty(from)]).done()
    }
}

impl Remote for RealBatch {
    fn reach(&self, remote: &str) -> Result<()> {
        self.git().run(&["ls-remote", "--", remote, "HEAD"]).cancel(&self.controls.cancel).done()
    }

    fn tip_on(&self, remote: &str, branch: &str) -> Result<Option<CommitId>> {
        let tip = self.git().remote_tip(remote, branch, &self.controls.cancel)?;
        Ok(if tip.is_empty() { None } else { Some(CommitId::new(tip)) })
    }

    fn branches_on(&self, remote: &str, start: &str) -> Result<BTreeMap<String, CommitId>> {
        let list = ["ls-remote", "--heads", "--", remote, &format!("refs/heads/{start}*")];
        let list = self.git().run(&list).cancel(&self.controls.cancel).text()?;
        let tips = list.lines().filter_map(|line| line.split_once("\trefs/heads/"));
        Ok(tips.map(|(tip, branch)| (branch.into(), CommitId::new(tip))).collect())
    }

    fn rests_on_uncommitted_work(&self, commit: &CommitId) -> Result<bool> {
        rests_on_uncommitted_work(&self.project.repo, commit)
    }

    fn secrets_to_publish(&self, remote: &str, commit: &CommitId) -> Result<Vec<AddedSecret>> {
        self.project.secrets_to_publish(remote, commit, &self.controls.cancel)
    }

    fn push(
        &self,
        remote: &str,
        branch: &str,
        from: Option<&CommitId>,
        to: &CommitId,
    ) -> Result<bool> {
        self.begin_to_publish(branch);
        let runs_the_hook = !self.controls.skips_the_push_hook;
        let push = Push { remote, branch, commit: to, expected: or_empty(from), runs_the_hook };
        self.project.repo.push(push, &self.controls.cancel)
    }
}
