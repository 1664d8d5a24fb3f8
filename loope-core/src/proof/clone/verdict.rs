//! What a fresh clone has shown about one tree.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::lack::Lack;
use super::rules::tests;
use crate::git::TreeId;
use crate::proof::outside::edits_outside;
use crate::record::{Proof, ProofKind};
use crate::step::CheckResult;
use crate::suite::Names;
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
    /// A check fails there for want of something that no turn could give it.
    NotSetUp(Lack),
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
    /// Files that are in no commit, that the checks can read, and that changed during a turn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edited_outside: Vec<String>,
    /// How many tests that ran in the workspace are skipped in every clone, the base's too.
    #[serde(default)]
    pub skipped: u64,
    /// Tests that pass in the workspace and fail in every clone, the base's too.
    #[serde(default, skip_serializing_if = "Names::is_empty")]
    pub fail_in_any_clone: Names,
    /// It has only the folders of the user's sparse checkout.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_sparse: bool,
}

impl CloneProof {
    pub(super) fn new(tree: TreeId, verdict: CloneVerdict, checks: Vec<CheckResult>) -> Self {
        Self {
            tree,
            verdict,
            checks,
            is_reused: false,
            edited_outside: Vec::new(),
            skipped: 0,
            fail_in_any_clone: Names::default(),
            is_sparse: false,
        }
    }

    /// The result that counts for check number `index`, in place of the workspace's.
    pub(crate) fn result(&self, index: usize) -> Option<&CheckResult> {
        match self.verdict {
            CloneVerdict::Passed | CloneVerdict::Failed => self.checks.get(index),
            CloneVerdict::NotSetUp(_) => None,
        }
    }

    /// Why the checks say nothing about the tree, although they passed.
    pub(crate) fn untested(&self) -> Option<String> {
        if self.skipped > 0 && self.checks.iter().all(|check| tests(check).passed == 0) {
            return Some("a fresh clone skips every test".into());
        }
        edits_outside(&self.edited_outside)
    }

    /// Why nothing can be proven in a clone, and what to do about it. `None` if it is set up.
    pub(crate) fn why_not_set_up(&self) -> Option<String> {
        let CloneVerdict::NotSetUp(lack) = self.verdict else { return None };
        let check = self.checks.last()?;
        let command = one_line(&check.command, 200);
        let said = one_line(tail(&check.excerpt, LONGEST_QUOTE), LONGEST_QUOTE);
        let (when, advice) = match lack {
            Lack::OfTheBase => (
                " even without the work",
                format!("{WHAT_A_CLONE_HAS}, so give those in loope.toml"),
            ),
            Lack::Install => (
                "",
                "Nothing installs the dependencies there, so give a `setup` in loope.toml".into(),
            ),
            Lack::UsersFile => (
                "",
                "If it needs one of your ignored files, name that as `copy` in loope.toml".into(),
            ),
        };
        Some(format!(
            "`{command}` fails in a fresh clone{when} ({}): {said}. {advice}",
            check.ending
        ))
    }

    /// What the user is told, unless all is well.
    pub(crate) fn warning(&self) -> Option<String> {
        match self.verdict {
            CloneVerdict::Passed if self.fail_in_any_clone.is_empty() => None,
            CloneVerdict::Passed => Some(format!(
                "these tests pass in the workspace, and fail in a fresh clone of the work and of the \
                 base, where CI=true is set: {}",
                self.fail_in_any_clone.sentence()
            )),
            CloneVerdict::Failed => self.checks.last().map(CheckResult::complaint),
            CloneVerdict::NotSetUp(_) => self.why_not_set_up(),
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
            CloneVerdict::NotSetUp(_) => {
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
        let mut detail = format!("The checks {how} in {when} fresh clone of this tree.");
        if self.skipped > 0 {
            detail +=
                &format!(" Of the tests that ran in the workspace, it skips {}.", self.skipped);
        }
        if self.is_sparse {
            detail += " It has only the folders of your sparse checkout, since git would have to \
                       download the others.";
        }
        detail
    }
}
