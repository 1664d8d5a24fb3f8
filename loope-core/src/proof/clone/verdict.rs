//! What a fresh clone has shown about one tree.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::git::TreeId;
use crate::proof::outside::edits_beside;
use crate::record::{Proof, ProofKind};
use crate::step::CheckResult;
use crate::text::{one_line, tail};

const LONGEST_QUOTE: usize = 300;
const WHAT_A_CLONE_HAS: &str =
    "A clone has only the commit, what `setup` makes and what `copy` names";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CloneVerdict {
    Passed,
    /// A check fails there that passed where the work was done.
    Failed,
    /// The base does worse there too, so the clone lacks something that the project needs.
    NotSetUp,
}

/// Journals store this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CloneProof {
    pub tree: TreeId,
    pub verdict: CloneVerdict,
    /// What each check came to, up to the first that failed. If the clone is not set up, this has
    /// only the result that shows it.
    pub checks: Vec<CheckResult>,
    /// The checks did not run again: they had passed in an earlier clone of the same tree.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_reused: bool,
    /// Files beside the project that the checks can read, and that changed during a turn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edited_beside: Vec<String>,
}

impl CloneProof {
    /// The result that counts for check number `index`, in place of the workspace's.
    pub(crate) fn result(&self, index: usize) -> Option<&CheckResult> {
        match self.verdict {
            CloneVerdict::Passed | CloneVerdict::Failed => self.checks.get(index),
            CloneVerdict::NotSetUp => None,
        }
    }

    /// Why the checks say nothing about the tree, although they passed.
    pub(crate) fn untested(&self) -> Option<String> {
        edits_beside(&self.edited_beside)
    }

    /// Why nothing can be proven in a clone, and what to do about it. `None` if it is set up.
    pub(crate) fn why_not_set_up(&self) -> Option<String> {
        let check = self.checks.last().filter(|_| self.verdict == CloneVerdict::NotSetUp)?;
        let command = one_line(&check.command, 200);
        let said = one_line(tail(&check.excerpt, LONGEST_QUOTE), LONGEST_QUOTE);
        Some(format!(
            "`{command}` fails in a fresh clone even without the work ({}): {said}. \
             {WHAT_A_CLONE_HAS}, so give those in loope.toml",
            check.ending
        ))
    }

    /// What the user is told, unless the tree has passed.
    pub(crate) fn warning(&self) -> Option<String> {
        match self.verdict {
            CloneVerdict::Passed => None,
            CloneVerdict::Failed => self.checks.last().map(CheckResult::complaint),
            CloneVerdict::NotSetUp => self.why_not_set_up(),
        }
    }

    /// Its line in the evidence.
    pub(crate) fn proof(&self) -> Proof {
        let (holds, detail) = match self.verdict {
            CloneVerdict::Passed => (Some(true), self.on_a_pass()),
            CloneVerdict::Failed => (
                Some(false),
                format!("The checks fail in a fresh clone of this tree. {WHAT_A_CLONE_HAS}."),
            ),
            CloneVerdict::NotSetUp => {
                let why = self.why_not_set_up().unwrap_or_default();
                (None, format!("That the checks pass in a clone was not established: {why}."))
            }
        };
        let name = "fresh clone".into();
        Proof { kind: ProofKind::Gate, name, holds, detail, step: None, output: String::new() }
    }

    fn on_a_pass(&self) -> String {
        let has_old_failures = self.checks.iter().any(|check| !check.passed);
        let how = if has_old_failures { "did no worse than on the base" } else { "passed" };
        let when = if self.is_reused { "an earlier" } else { "a" };
        format!("The checks {how} in {when} fresh clone of this tree.")
    }
}
