//! A run's result, the results that it builds on, and where each of them has landed.

use std::collections::BTreeSet;

use super::link::{Commit, Link};
use super::ports::{History, Runs};
use crate::git::{Base, CommitId};
use crate::record::Record;
use crate::run::{State, result_to_apply};

/// The commit to hand over. When the last review of a plan has mended something, and that fix has
/// landed on the plan's branch, it is the commit on that branch.
pub(super) fn result_of<H: History + Runs>(host: &H, run: &State) -> Result<CommitId, H::Error> {
    host.adopt(&run.start)?;
    let own = result_to_apply(run)?;
    if run.start.kind.plan_base().is_some()
        && let Some(plan) = run.start.kind.plan()
        && let Some(tip) = host.tip(&plan.branch)?
        && let Some(link) = host.commit(own)?.and_then(Link::of)
        && let Some(landed) = landed_as(host, &link, &tip.commit)?
    {
        return Ok(landed);
    }
    Ok(own.clone())
}

/// The run's result and the results below it that the commit `onto` lacks, oldest first. If the run
/// stands for a plan, every commit of that plan is among them. Empty if the run changed nothing.
pub(super) fn chain_of<H: History + Runs>(
    host: &H,
    run: &State,
    onto: Option<&str>,
) -> Result<Vec<Link>, H::Error> {
    let result = result_of(host, run)?;
    if result == run.start.base.commit {
        return Ok(Vec::new());
    }
    let plan_base = run.start.kind.plan_base();
    let mut is_in_the_plan = plan_base.is_some();
    let mut chain = Vec::new();
    let mut next = host.commit(&result)?;
    while let Some(commit) = next {
        if plan_base == Some(&commit.id) {
            is_in_the_plan = false;
        }
        let link = match Link::of(commit.clone()) {
            Some(link) => link,
            None if is_in_the_plan => Link::on_a_plan(commit),
            None => break,
        };
        next = commit_unless_in(host, &link.commit.parent.commit, onto)?;
        chain.push(link);
    }
    // The review of a plan proves the plan's last commit, even if a person made that commit.
    if let Some(top) = chain.first_mut() {
        top.converged |= run.record().converged;
    }
    chain.reverse();
    Ok(chain)
}

/// The files that git does not ignore, and that were taken out of it with `git rm --cached` by the
/// run `id`, or by one that it builds on and that `onto` lacks. A run that is gone adds none.
pub fn untracked_by<H: History + Runs>(host: &H, id: &str, onto: Option<&str>) -> BTreeSet<String> {
    let Ok(run) = host.state(id) else { return BTreeSet::new() };
    let chain = chain_of(host, &run, onto).unwrap_or_default();
    let earlier = chain.iter().filter(|link| link.run != id).flat_map(|link| host.state(&link.run));
    let mut untracked = BTreeSet::new();
    for run in earlier.chain([run]) {
        let reports = run.steps.iter().flat_map(|step| step.reports());
        untracked.extend(reports.flat_map(|report| report.untracked.clone()));
    }
    untracked
}

fn commit_unless_in<H: History>(
    host: &H,
    id: &str,
    onto: Option<&str>,
) -> Result<Option<Commit>, H::Error> {
    match onto {
        Some(onto) if host.is_ancestor(id, onto)? => Ok(None),
        _ => host.commit(id),
    }
}

/// The record of the run that made `link`. `None` once that run has been cleaned away, or if its
/// id now names a run of another worktree.
pub(super) fn run_of(host: &impl Runs, link: &Link) -> Option<Record> {
    host.record(&link.run).ok().filter(|run| run.commit.as_deref() == Some(&link.result))
}

/// The commit at or below `tip` that has brought the change of `link`, if one has.
pub(super) fn landed_as<H: History + Runs>(
    host: &H,
    link: &Link,
    tip: &str,
) -> Result<Option<CommitId>, H::Error> {
    if let Some(noted) = run_of(host, link).and_then(|run| run.landed)
        && host.is_ancestor(&noted.commit, tip)?
    {
        return Ok(Some(CommitId::new(noted.commit)));
    }
    // The user may have merged the run's branch themselves.
    if host.is_ancestor(&link.commit.id, tip)? {
        return Ok(Some(link.commit.id.clone()));
    }
    host.find_by_trailer(link, tip)
}

/// The commit that landed the run's result, with whatever was merged in or resolved on the way.
/// `None` if it has not landed, or the branch has lost that commit since.
pub fn landed_form<H: History>(host: &H, run: &State) -> Result<Option<Base>, H::Error> {
    let Some(landed) = &run.landed else { return Ok(None) };
    let Some(commit) = host.resolve(&landed.commit)? else { return Ok(None) };
    let Some(tip) = host.tip(&landed.branch)? else { return Ok(None) };
    let is_still_there = host.is_ancestor(&commit.commit, &tip.commit)?;
    Ok(is_still_there.then_some(commit))
}

/// A warning, if `chain` rests on commits of a person's that `onto` lacks. Those do not come along.
pub(super) fn left_behind<H: History>(
    host: &H,
    chain: &[Link],
    onto: &str,
) -> Result<Option<String>, H::Error> {
    let Some(first) = chain.first() else { return Ok(None) };
    let missing = host.newest_missing(&first.commit.parent.commit, onto)?;
    Ok(missing.map(|commit| {
        format!(
            "run {} started from commits that are not here, up to {commit:.12}; only its own \
             change comes",
            first.run
        )
    }))
}
