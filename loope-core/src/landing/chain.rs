//! The commits that go along with a run's result: those on its branch, and those of the runs that
//! it builds on.

use std::collections::BTreeSet;

use super::branch::Delivered;
use super::commit::Commit;
use super::ports::{History, Runs};
use crate::git::CommitId;
use crate::run::State;

pub(super) struct Chain {
    pub delivered: Delivered,
    /// Oldest first, each the first parent of the next. Empty if the run changed nothing, or the
    /// commit that they are to go onto has them all.
    pub commits: Vec<Commit>,
    /// The commits below those, which that commit lacks too. They do not go along.
    pub below: Vec<Commit>,
    /// The commit that the run began from. The commits up to it are other runs' to rewrite.
    pub began_at: CommitId,
}

impl Chain {
    /// The commits of `run` that `onto` lacks.
    pub(super) fn of<H: History + Runs>(
        host: &H,
        run: &State,
        onto: Option<&str>,
    ) -> Result<Self, H::Error> {
        let delivered = Delivered::of(host, run)?;
        let fork = delivered.fork_from_the_users_branch(host, run)?;
        let mut bounds = vec![&**run.start.floor()];
        bounds.extend(onto);
        bounds.extend(fork.as_ref().map(|fork| &*fork.commit));
        let mut commits = host.line(&delivered.top.commit, &bounds)?;
        // A rebase takes the commit of uncommitted work along, and that is no part of the change.
        if let Some(last) = commits.iter().rposition(Commit::holds_uncommitted_work) {
            commits.drain(..=last);
        }
        let mut below = match commits.first() {
            Some(first) => host.line(&first.parent.commit, onto.as_slice())?,
            None => Vec::new(),
        };
        let results = below.split_off(start_of_results(host, &below)?);
        commits.splice(..0, results);
        Ok(Self { delivered, commits, below, began_at: began_at(run).clone() })
    }

    /// The ids of the runs that its commits name, oldest first.
    pub(super) fn named_runs(&self) -> impl Iterator<Item = &str> {
        self.commits.iter().filter_map(Commit::run)
    }

    /// The newest commit of a person's that the chain rests on, and that does not go along.
    pub(super) fn left_behind(&self) -> Option<&Commit> {
        self.below.iter().rfind(|commit| !commit.holds_uncommitted_work())
    }
}

/// A follow-up of unproven work answers for more than its own commit, but its branch begins there.
fn began_at(run: &State) -> &CommitId {
    match run.start.kind.earlier() {
        [] => &run.start.base.commit,
        _ => &run.start.parent().commit,
    }
}

/// A run may have been started on another's branch, with `--base`. Returns where, among the commits
/// `below` a run, the results of such runs start, with what people have added on their branches.
fn start_of_results<H: History + Runs>(host: &H, below: &[Commit]) -> Result<usize, H::Error> {
    let mut start = below.len();
    for (index, commit) in below.iter().enumerate().rev() {
        if commit.holds_uncommitted_work() {
            break;
        }
        let Some(run) = commit.run().filter(|_| commit.is_a_result()) else { continue };
        let has_additions = index + 1 < start;
        if has_additions && !is_on_the_branch_of(host, run, &below[start - 1])? {
            break;
        }
        start = index;
    }
    Ok(start)
}

fn is_on_the_branch_of<H: History + Runs>(
    host: &H,
    run: &str,
    commit: &Commit,
) -> Result<bool, H::Error> {
    let Some(branch) = host.record(run).ok().and_then(|run| run.branch) else { return Ok(false) };
    match host.tip(&branch)? {
        Some(tip) => host.is_ancestor(&commit.id, &tip.commit),
        None => Ok(false),
    }
}

/// The files that git does not ignore, and that were taken out of it with `git rm --cached` by the
/// run `id`, or by one that it builds on and that `onto` lacks. A run that is gone adds none.
pub fn untracked_by<H: History + Runs>(host: &H, id: &str, onto: Option<&str>) -> BTreeSet<String> {
    let Ok(run) = host.state(id) else { return BTreeSet::new() };
    let chain = Chain::of(host, &run, onto).ok();
    let earlier = chain.iter().flat_map(Chain::named_runs).filter(|other| *other != id);
    let mut untracked = BTreeSet::new();
    for run in earlier.flat_map(|other| host.state(other)).chain([run]) {
        let reports = run.steps.iter().flat_map(|step| step.reports());
        untracked.extend(reports.flat_map(|report| report.untracked.clone()));
    }
    untracked
}
