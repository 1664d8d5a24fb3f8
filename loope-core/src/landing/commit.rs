//! A commit, and what its message says of where it comes from. That is a label, and no proof.

use crate::git::{Base, CommitId, NOBODY, TreeId, UNCOMMITTED};
use crate::run::RUN;

/// The trailer of a landed commit, with the id of the result that it brought.
pub const LANDED: &str = "Loope-Landed";
/// The trailer of a commit that a tick made.
const LOOP: &str = "Loope-Loop";

/// A commit, and the first of its parents.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Commit {
    pub id: CommitId,
    pub tree: TreeId,
    pub message: String,
    pub parent: Base,
    /// The further parents of a merge.
    pub merged: Vec<CommitId>,
    /// Who wrote it and when, as in `Ann <ann@example.com> 1700000000`.
    pub author: String,
}

impl Commit {
    pub fn as_base(&self) -> Base {
        Base { commit: self.id.clone(), tree: self.tree.clone(), uncommitted: false }
    }

    pub(super) fn is_merge(&self) -> bool {
        !self.merged.is_empty()
    }

    pub(super) fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// Whether an amend or a rebase may have made it of `other`. Both keep the author and the time.
    pub(super) fn is_a_form_of(&self, other: &Self) -> bool {
        let names_the_same_run = self.run().is_some() && self.run() == other.run();
        let is_in_its_place = self.parent.commit == other.parent.commit;
        names_the_same_run
            || (self.author == other.author
                && (is_in_its_place || self.subject() == other.subject()))
    }

    /// Whether git knew no user when a run or a tick made it.
    pub(super) fn has_no_author(&self) -> bool {
        self.author.contains(&format!("<{NOBODY}>"))
    }

    /// The value of the trailer `key`, in the last paragraph of the message.
    fn trailer(&self, key: &str) -> Option<&str> {
        let last_paragraph = self.message.trim_end().rsplit("\n\n").next()?;
        last_paragraph.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))
    }

    /// The run that it names.
    pub(super) fn run(&self) -> Option<&str> {
        self.trailer(RUN)
    }

    /// Whether it names a run or a loop. Any other commit is a person's.
    pub(super) fn has_an_agents_work(&self) -> bool {
        self.run().or(self.trailer(LOOP)).is_some()
    }

    /// Whether a run or a tick left it, and no landing has copied it since.
    pub(super) fn is_a_result(&self) -> bool {
        self.has_an_agents_work() && self.trailer(LANDED).is_none()
    }

    /// The commit that a landing copied to make this one. Otherwise its own id.
    pub(super) fn original(&self) -> &str {
        self.trailer(LANDED).unwrap_or(&self.id)
    }

    pub(super) fn holds_uncommitted_work(&self) -> bool {
        Some(self.subject()) == UNCOMMITTED.lines().next()
    }

    /// The message for the commit that lands this one. A result gains a trailer, which lets a later
    /// landing see that it is there, even if Loope was killed before it could note that in the run.
    pub(super) fn landed_message(&self) -> String {
        let text = self.message.trim_end();
        if !self.is_a_result() {
            return format!("{text}\n");
        }
        let trailer = format!("{LANDED}: {}", self.id);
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
        message: message.into(),
        ..Commit::default()
    };
    let message = commit("1", "Add\n\nLoope-Run: a\nSigned-off-by: Me\n").landed_message();
    assert_eq!(message, "Add\n\nLoope-Run: a\nLoope-Landed: 1\nSigned-off-by: Me\n");
    let copy = commit("2", &message);
    assert_eq!((copy.is_a_result(), copy.original()), (false, "1"));
    assert_eq!(copy.landed_message(), message);
    assert_eq!(commit("3", "Mine\n\nRefs: 7\n").landed_message(), "Mine\n\nRefs: 7\n");
}
