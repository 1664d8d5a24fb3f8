//! The part of a chain that lands in one move.

use super::commit::Commit;
use crate::git::{Base, CommitId};

/// Commits whose last tree one run has proven. The trees between are not proven, so the branch
/// gains all of them or none.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Link {
    /// The run whose requirement and settings hold for a proof on a merged tree.
    pub run: String,
    /// Oldest first. There is at least one.
    pub commits: Vec<Commit>,
    /// All of them as one change, with the id and the tree of the last.
    pub change: Commit,
    /// Those of `commits` that the branch has already.
    pub landed: Vec<CommitId>,
}

impl Link {
    /// Joins `commits` into one change: the diff between `from` and the last of them. `None` if
    /// `commits` is empty.
    pub(super) fn new(run: &str, from: Base, commits: &[Commit]) -> Option<Self> {
        let messages: Vec<_> = commits.iter().map(|commit| commit.message.trim_end()).collect();
        let change = Commit {
            message: messages.join("\n\n"),
            parent: from,
            merged: commits.iter().flat_map(|commit| commit.merged.clone()).collect(),
            ..commits.last()?.clone()
        };
        Some(Self { run: run.into(), commits: commits.to_vec(), change, landed: Vec::new() })
    }

    /// `links`, with the first ones joined if they are a plan's and lie right on top of `tip`. The
    /// branch then only has to move forward, and does so once for all the tasks.
    pub(super) fn joined_on(tip: &Base, mut links: Vec<Self>) -> Vec<Self> {
        let is_untouched = |link: &&Self| {
            let is_on_its_parent =
                link.commits.first().is_some_and(|it| it.parent == link.change.parent);
            link.is_from_a_plan() && link.landed.is_empty() && is_on_its_parent
        };
        let count = links.iter().take_while(is_untouched).count();
        if count < 2 || links[0].change.parent != *tip {
            return links;
        }
        let commits: Vec<_> = links[..count].iter().flat_map(|link| link.commits.clone()).collect();
        let joined = Self::new(&links[count - 1].run, tip.clone(), &commits);
        links.splice(..count, joined);
        links
    }

    /// Whether all of it has landed on a plan's branch before, and so has passed the checks there.
    pub(super) fn is_from_a_plan(&self) -> bool {
        self.commits.iter().all(|commit| commit.has_an_agents_work() && !commit.is_a_result())
    }
}
