//! Whether a result has landed, as the branches show it now.

use std::collections::{BTreeMap, BTreeSet};

use super::ports::{Branches, RefStore};
use super::rules::result_of;
use crate::git::{Base, Branch, is_loopes};
use crate::record::Record;
use crate::run::state::State;

/// The branches, and what git has said of them so far.
pub(super) struct Survey<'a, H> {
    host: &'a H,
    branches: Branches,
    /// By a tip and a commit: whether the first has the change of the second.
    answers: BTreeMap<(String, String), bool>,
    /// By a commit: the results of the runs that began from it.
    sequels: BTreeMap<String, Vec<String>>,
}

impl<'a, H: RefStore> Survey<'a, H> {
    /// `records` are those of all runs.
    pub(super) fn new(host: &'a H, records: &[Record]) -> Result<Self, H::Error> {
        let mut sequels = BTreeMap::<_, Vec<_>>::new();
        for run in records {
            sequels.entry(run.base.clone()).or_default().extend(run.commit.clone());
        }
        Ok(Self { host, branches: host.branches()?, answers: BTreeMap::new(), sequels })
    }

    pub(super) fn tip(&self, branch: &str) -> Option<Base> {
        self.branches.tips.get(branch).cloned()
    }

    pub(super) fn is_checked_out(&self, branch: &str) -> bool {
        self.branches.checked_out.iter().any(|name| name == branch)
    }

    pub(super) fn branch_has(&self, branch: &str, commit: &str) -> Result<bool, H::Error> {
        match self.tip(branch) {
            Some(tip) if *tip.commit == *commit => Ok(true),
            Some(tip) => self.host.is_ancestor(commit, &tip.commit),
            None => Ok(false),
        }
    }

    /// Whether `commit` is merged, by itself or as a part of a later run's result. That run may have
    /// rewritten its lines.
    pub(super) fn is_merged(&mut self, commit: &str, state: &State) -> Result<bool, H::Error> {
        let mut commits = vec![commit.to_owned()];
        let mut seen = BTreeSet::new();
        while let Some(commit) = commits.pop() {
            if !seen.insert(commit.clone()) {
                continue;
            }
            if self.is_on_a_mainline(&commit, state)? {
                return Ok(true);
            }
            for sequel in self.sequels.get(&commit).into_iter().flatten() {
                // A landing or a review has its commit on another parent than its base.
                let builds_on_it = self.host.is_ancestor(&commit, sequel)?;
                // One that undoes all of the work looks merged into any branch.
                if builds_on_it && !self.host.has_the_change(&state.start.base.commit, sequel)? {
                    commits.push(sequel.clone());
                }
            }
        }
        Ok(false)
    }

    /// Whether the default branch has the change of `commit`, or the branch that the user was on when
    /// the run began. Any other may have been made only to look at the result.
    fn is_on_a_mainline(&mut self, commit: &str, state: &State) -> Result<bool, H::Error> {
        let own = state.delivered_branch();
        let users = state.start.users_branch.as_deref().filter(|name| !is_loopes(name));
        let users = users.and_then(|name| Some((Branch::new(name), self.tip(name)?.commit)));
        for (name, tip) in self.branches.mainlines.iter().chain(&users) {
            if Some(&**name) == own {
                continue;
            }
            let question = (tip.to_string(), commit.to_owned());
            let answer = match self.answers.get(&question) {
                Some(&answer) => answer,
                None => self.host.has_the_change(tip, commit)?,
            };
            self.answers.insert(question, answer);
            if answer {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the run's result has got where it was meant to go, and is still there. For a plan's
    /// task that is the plan's branch, and for the whole plan it is beyond that.
    pub(super) fn has_landed(&mut self, state: &State) -> Result<bool, H::Error> {
        let Some(result) = result_of(state) else { return Ok(false) };
        if let Some(landed) = &state.landed {
            let is_on_the_way = state.record().is_whole_plan() && is_loopes(&landed.branch);
            if !is_on_the_way && self.branch_has(&landed.branch, &landed.commit)? {
                return Ok(true);
            }
            if self.is_merged(&landed.commit, state)? {
                return Ok(true);
            }
        }
        self.is_merged(result, state)
    }
}
