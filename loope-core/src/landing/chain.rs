//! A result, and the results that it builds on. Git has them all, also once their runs are cleaned.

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

/// One run's own change.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub run: String,
    pub converged: bool,
    pub commit: Commit,
}

impl Link {
    /// `None` unless `commit` is the result of a run.
    pub fn of(commit: Commit) -> Option<Self> {
        let trailers = commit.message.trim_end().rsplit("\n\n").next()?;
        let value =
            |key: &str| trailers.lines().find_map(|it| it.strip_prefix(key)?.strip_prefix(": "));
        let run = value(RUN).filter(|_| value(LANDED).is_none())?.into();
        let converged = value(OUTCOME)? == StopReason::Converged.as_str();
        Some(Self { run, converged, commit })
    }

    /// By this a later landing knows it, whatever was recorded before a kill.
    pub(super) fn landed_message(&self) -> String {
        let (text, own) = (self.commit.message.trim_end(), format!("{LANDED}: {}", self.commit.id));
        match text.rsplit_once("\nSigned-off-by: ").filter(|(_, who)| !who.contains('\n')) {
            Some((rest, who)) => format!("{rest}\n{own}\nSigned-off-by: {who}\n"),
            None => format!("{text}\n{own}\n"),
        }
    }
}

/// `top` and the results below it, oldest first. `lacking` reads a commit, unless the place that
/// they are going to has that one.
pub fn chain<E>(
    top: Link,
    mut lacking: impl FnMut(&CommitId) -> Result<Option<Commit>, E>,
) -> Result<Vec<Link>, E> {
    let (mut below, mut links) = (top.commit.parent.commit.clone(), vec![top]);
    while let Some(link) = lacking(&below)?.and_then(Link::of) {
        below = link.commit.parent.commit.clone();
        links.push(link);
    }
    links.reverse();
    Ok(links)
}
