//! Whether a result has landed, as the branches show it now.

use std::collections::BTreeMap;

use super::ports::{Branches, RefStore};
use super::rules::result_of;
use crate::git::{Base, is_loopes};
use crate::run::state::State;

/// The branches, and what git has said of them so far.
pub(super) struct Survey<'a, H> {
    host: &'a H,
    branches: Branches,
    /// By a tip and a commit: whether the first has the change of the second.
    answers: BTreeMap<(String, String), bool>,
}

impl<'a, H: RefStore> Survey<'a, H> {
    pub(super) fn new(host: &'a H) -> Result<Self, H::Error> {
        Ok(Self { host, branches: host.branches()?, answers: BTreeMap::new() })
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

    /// Whether the default branch, or the user's own branch that is checked out, has the change of
    /// `commit`. To look at a result, on a detached `HEAD` or on its branch, is not to merge it.
    pub(super) fn is_merged(&mut self, commit: &str, state: &State) -> Result<bool, H::Error> {
        let own = state.delivery.as_ref().and_then(|delivery| delivery.branch.as_deref());
        for (name, tip) in &self.branches.mainlines {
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
