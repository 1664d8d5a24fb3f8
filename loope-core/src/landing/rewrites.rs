//! A branch that has landed, and has been rewritten since. What is left to land of it is the
//! difference, which may also take away some of what had landed.

use super::commit::Commit;
use super::ports::History;
use super::presence::noted_in;
use super::proofs::Proofs;
use crate::git::Base;
use crate::record::Record;

/// The tip that a branch had when it last landed on `onto`, if the commits in `rest` have taken that
/// tip's place. A wrong answer would take other work off `onto`, so in doubt it is `None`.
pub(super) fn replaced_tip<H: History>(
    host: &H,
    proofs: &Proofs,
    rest: &[Commit],
    onto: &str,
) -> Result<Option<Base>, H::Error> {
    let Some(first) = rest.first() else { return Ok(None) };
    let foot = &first.parent.commit;
    let runs = proofs.last_landed.iter().chain(&proofs.related);
    for run in runs.filter(|run| run.converged && run.lands.is_none()) {
        let Some((old_tip, landed)) = run.commit.as_ref().zip(noted_in(host, run, onto)?) else {
            continue;
        };
        // After a rebase on the landed commit, the rest is the difference already.
        let stands_beside_it =
            host.is_ancestor(foot, old_tip)? && !host.is_ancestor(&landed, foot)?;
        let is_still_there = rest.iter().any(|commit| *commit.tree == run.tree);
        if stands_beside_it && !is_still_there && is_rewritten(host, proofs, run, old_tip, rest)? {
            return host.resolve(old_tip);
        }
    }
    Ok(None)
}

/// Whether the branch that `run` proved has lost `old_tip`, and goes on with `rest` in its place.
fn is_rewritten<H: History>(
    host: &H,
    proofs: &Proofs,
    run: &Record,
    old_tip: &str,
    rest: &[Commit],
) -> Result<bool, H::Error> {
    let owner = proofs.related.iter().find(|other| other.id == owner_of(run));
    let Some((owner, first)) = owner.zip(rest.first()) else { return Ok(false) };
    let plan = owner.plan.as_ref().filter(|_| owner.is_whole_plan());
    let Some(branch) = plan.map(|plan| &plan.branch).or(owner.branch.as_ref()) else {
        return Ok(false);
    };
    let Some(tip) = host.tip(branch)? else { return Ok(false) };
    if host.is_ancestor(old_tip, &tip.commit)? || !host.is_ancestor(&first.id, &tip.commit)? {
        return Ok(false);
    }
    // A name without the run's id may have been used again, for other work.
    let old = host.line(old_tip, &[&first.parent.commit])?;
    let is_in_both = |id: &str| rest.iter().any(|commit| commit.run() == Some(id));
    Ok(branch.contains(&owner.id) || old.iter().filter_map(Commit::run).any(is_in_both))
}

/// Whether a later form of the branch has landed in the place of `commit`, which `run` had proven.
pub(super) fn was_replaced<H: History>(
    host: &H,
    proofs: &Proofs,
    run: &Record,
    commit: &str,
) -> Result<bool, H::Error> {
    let Some(later) = proofs.last_landed.as_ref().filter(|later| later.id != run.id) else {
        return Ok(false);
    };
    match &later.commit {
        Some(tip) if owner_of(run) == owner_of(later) => Ok(!host.is_ancestor(commit, tip)?),
        _ => Ok(false),
    }
}

/// The run whose branch `run` has proven.
fn owner_of(run: &Record) -> &str {
    run.serves().unwrap_or(&run.id)
}
