//! The issue that a run is for, and what GitHub shows of earlier work on it.

use serde::{Deserialize, Serialize};

use super::named::named;

/// The issue on GitHub that a requirement was taken from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Issue {
    /// Its address.
    pub url: String,
    /// Its number.
    pub number: u64,
    /// How a pull request of this project names it: `#12`, or `acme/plans#12` for an issue of
    /// another repository.
    pub reference: String,
    /// `None` for an account that is gone.
    pub author: Option<String>,
    /// Whether its author had write access. If not, a person has to approve its text.
    pub is_by_a_writer: bool,
}

impl Issue {
    /// The branch on the remote that work on it goes to, such as `loope/issue-12`.
    ///
    /// Every clone arrives at the same name, and only someone who may push can create it. So that
    /// branch and its pull requests show to any machine that the issue has been worked on.
    pub fn branch(&self) -> String {
        let words = self.reference.split(|c: char| !c.is_ascii_alphanumeric());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        format!("loope/issue-{}", words.join("-").to_lowercase())
    }

    /// The branch that says that a run for it was paid for, and left nothing to push.
    pub(crate) fn branch_of_a_try(&self) -> String {
        format!("{}-tried", self.branch())
    }
}

named! {
    /// What GitHub and the remote show of earlier work on an issue.
    EarlierWork {
        /// A pull request is open.
        Open = "open",
        /// A pull request is open as a draft.
        Draft = "draft",
        /// A pull request was merged.
        Merged = "merged",
        /// A pull request was closed without a merge.
        Closed = "closed",
        /// A branch was pushed, and has no pull request.
        Pushed = "pushed",
        /// A run was paid for, and left nothing to push.
        Tried = "tried",
    }
}

impl EarlierWork {
    /// In a few words, as a task's outcome.
    pub(super) fn headline(self) -> &'static str {
        match self {
            Self::Open => "Has a request",
            Self::Draft => "Has a draft",
            Self::Merged => "Request merged",
            Self::Closed => "Request closed",
            Self::Pushed => "Has a branch",
            Self::Tried => "Tried before",
        }
    }
}

#[test]
fn each_issue_has_a_branch_of_its_own() {
    let branch =
        |reference: &str| Issue { reference: reference.into(), ..Issue::default() }.branch();
    assert_eq!(branch("#12"), "loope/issue-12");
    assert_eq!(branch("Acme/plans.lock#12"), "loope/issue-acme-plans-lock-12");
}
