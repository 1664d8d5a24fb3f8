//! A result, and the results that it builds on. Git has them all, also once their runs are cleaned.

use crate::git::{Base, CommitId, TreeId};
use crate::project::Refusal;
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
    /// The commit that the run made. It is `commit`, unless that is on a plan's branch.
    pub result: CommitId,
    pub is_on_a_plan: bool,
}

impl Link {
    /// `None` unless `commit` is the result of a run.
    pub fn of(commit: Commit) -> Option<Self> {
        let link = Self { is_on_a_plan: false, ..Self::on_a_plan(commit) };
        (!link.run.is_empty() && link.result == link.commit.id).then_some(link)
    }

    /// A commit on a plan's branch. One that a person made there has no run, and no proof.
    pub fn on_a_plan(commit: Commit) -> Self {
        let trailers = commit.message.trim_end().rsplit("\n\n").next().unwrap_or_default();
        let value =
            |key: &str| trailers.lines().find_map(|it| it.strip_prefix(key)?.strip_prefix(": "));
        Self {
            run: value(RUN).unwrap_or_default().into(),
            converged: value(OUTCOME) == Some(StopReason::Converged.as_str()),
            result: value(LANDED).map_or(commit.id.clone(), CommitId::new),
            is_on_a_plan: true,
            commit,
        }
    }

    /// By this a later landing knows it, whatever was recorded before a kill.
    pub(super) fn landed_message(&self) -> String {
        let (text, own) = (self.commit.message.trim_end(), format!("{LANDED}: {}", self.result));
        if self.result != self.commit.id {
            return format!("{text}\n");
        }
        match text.rsplit_once("\nSigned-off-by: ").filter(|(_, who)| !who.contains('\n')) {
            Some((rest, who)) => format!("{rest}\n{own}\nSigned-off-by: {who}\n"),
            None => format!("{text}\n{own}\n"),
        }
    }
}

/// `top` and the results below it, oldest first, and every commit above `plan_base`. `lacking` reads
/// a commit, unless the place that they are going to has that one.
pub fn chain<E>(
    top: Commit,
    mut plan_base: Option<&CommitId>,
    mut lacking: impl FnMut(&CommitId) -> Result<Option<Commit>, E>,
) -> Result<Vec<Link>, E> {
    let (mut next, mut links) = (Some(top), Vec::new());
    while let Some(commit) = next {
        plan_base = plan_base.filter(|base| **base != commit.id);
        let on_the_plan = || plan_base.map(|_| Link::on_a_plan(commit.clone()));
        let Some(link) = Link::of(commit.clone()).or_else(on_the_plan) else { break };
        next = lacking(&link.commit.parent.commit)?;
        links.push(link);
    }
    links.reverse();
    Ok(links)
}

/// Why the run `id` cannot land on `branch` with the unproven `link` of its `chain`.
pub fn refusal(id: &str, link: &Link, chain: &[Link], branch: &str) -> Refusal {
    match chain.last().filter(|_| !link.run.is_empty()) {
        Some(top) => Refusal::new(
            format!("run {id} builds on run {}, which did not converge", link.run),
            format!("`loope review {}` proves both together", top.commit.id),
        ),
        None => Refusal::new(
            format!(
                "{branch} has moved, and the plan's branch has {:.12}, which no run made",
                &*link.commit.id
            ),
            format!("merge {branch} into the plan's branch, run the batch again, and then land"),
        ),
    }
}
