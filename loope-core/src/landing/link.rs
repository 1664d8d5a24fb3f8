//! One run's change, as its commit shows it. Git still has that once the run is cleaned away.

use crate::git::{Base, CommitId, TreeId};
use crate::record::StopReason;
use crate::run::{OUTCOME, RUN};

/// The trailer of a landed commit, with the id of the result that it brought.
pub const LANDED: &str = "Loope-Landed";

/// A commit, and the first of its parents.
#[derive(Clone, Debug, PartialEq)]
pub struct Commit {
    pub id: CommitId,
    pub tree: TreeId,
    pub message: String,
    pub parent: Base,
}

impl Commit {
    pub fn as_base(&self) -> Base {
        Base { commit: self.id.clone(), tree: self.tree.clone(), uncommitted: false }
    }

    /// The value of the trailer `key`, in the last paragraph of the message.
    fn trailer(&self, key: &str) -> Option<&str> {
        let last_paragraph = self.message.trim_end().rsplit("\n\n").next()?;
        last_paragraph.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))
    }
}

/// One commit in a chain of results, each of which builds on the one before.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// Empty for a commit that a person made on a plan's branch.
    pub run: String,
    pub converged: bool,
    pub commit: Commit,
    /// The commit that the run made. It is `commit`, unless that is a copy on a plan's branch.
    pub result: CommitId,
    pub is_on_a_plan: bool,
}

impl Link {
    /// `None` unless a run made this very commit.
    pub fn of(commit: Commit) -> Option<Self> {
        let link = Self { is_on_a_plan: false, ..Self::on_a_plan(commit) };
        let is_a_result = !link.run.is_empty() && link.result == link.commit.id;
        is_a_result.then_some(link)
    }

    /// Any commit on a plan's branch: a task that has landed there, or a person's work.
    pub(crate) fn on_a_plan(commit: Commit) -> Self {
        Self {
            run: commit.trailer(RUN).unwrap_or_default().into(),
            converged: commit.trailer(OUTCOME) == Some(StopReason::Converged.as_str()),
            result: commit.trailer(LANDED).map_or(commit.id.clone(), CommitId::new),
            is_on_a_plan: true,
            commit,
        }
    }

    /// The message for the commit that lands this change. Its trailer lets a later landing see that
    /// the change is there, even if Loope was killed before it could note that in the run.
    pub(super) fn landed_message(&self) -> String {
        let text = self.commit.message.trim_end();
        let has_the_trailer = self.result != self.commit.id;
        if has_the_trailer {
            return format!("{text}\n");
        }
        let trailer = format!("{LANDED}: {}", self.result);
        match text.rsplit_once("\nSigned-off-by: ") {
            // By convention, a sign-off that ends the message stays last.
            Some((rest, who)) if !who.contains('\n') => {
                format!("{rest}\n{trailer}\nSigned-off-by: {who}\n")
            }
            _ => format!("{text}\n{trailer}\n"),
        }
    }
}

#[test]
fn a_landed_commit_names_its_result_once_and_above_the_sign_off() {
    let commit = |id: &str, message: &str| Commit {
        id: CommitId::new(id),
        tree: TreeId::default(),
        message: message.into(),
        parent: Base::default(),
    };
    let result = Link::of(commit("1", "Add\n\nLoope-Run: a\nSigned-off-by: Me\n")).unwrap();
    let message = result.landed_message();
    assert_eq!(message, "Add\n\nLoope-Run: a\nLoope-Landed: 1\nSigned-off-by: Me\n");
    assert_eq!(Link::of(commit("2", &message)), None);
    assert_eq!(Link::on_a_plan(commit("2", &message)).landed_message(), message);
}
