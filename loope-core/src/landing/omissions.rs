//! What a handover does not bring, although a person might expect it to. All of it is named.

use super::error::HandoverError;
use super::ports::{History, Runs, Target};
use super::presence::{is_undone, landed_as, noted_in, reverted_by};
use super::survey::Survey;
use crate::git::{Base, CommitId, is_loopes};
use crate::record::{Record, RunKind};
use crate::run::{Kind, State};
use crate::text::paths::listed;

/// The warning for a run that started on top of a person's commits which `onto` lacks: only the run's
/// work is handed over, without those commits.
pub(super) fn left_behind<H: History>(
    host: &H,
    run: &State,
    survey: &Survey,
    onto: &str,
) -> Result<Option<String>, H::Error> {
    let Some(commit) = survey.chain.left_behind() else { return Ok(None) };
    if landed_as(host, commit, onto)?.is_some() || host.has_merged(onto, &commit.id)? {
        return Ok(None);
    }
    let first = survey.chain.named_runs().next().unwrap_or(&run.start.id);
    Ok(Some(format!(
        "run {first} started from commits that are not here, up to {:.12}; only its own change comes",
        commit.id
    )))
}

/// A warning for each branch that the chain has work from, and that has since gained changes which
/// are neither in the chain nor in `onto`.
pub(super) fn branches_ahead<H: History + Runs>(
    host: &H,
    run: &State,
    survey: &Survey,
    onto: &str,
) -> Result<Vec<String>, H::Error> {
    let related = &survey.proofs.related;
    let mut sources: Vec<_> = related.iter().filter_map(|it| source_of(it, survey)).collect();
    if let Kind::Review(review) = &run.start.kind {
        sources.extend(review.branch.as_deref().map(|branch| (branch, &*review.work.tree)));
    }
    if let Some((branch, _)) = &survey.chain.delivered.left {
        sources.push((branch, &survey.top().tree));
    }
    let mut warnings = Vec::new();
    for (branch, proven_tree) in sources {
        let Some(tip) = host.tip(branch)? else { continue };
        let mut is_there = *tip.tree == *proven_tree
            || survey.chain.commits.iter().any(|commit| commit.tree == tip.tree)
            || host.is_ancestor(&tip.commit, &survey.top().commit)?
            || host.is_ancestor(&tip.commit, onto)?;
        for other in related.iter().filter(|other| other.tree == *tip.tree) {
            // A task's branch lands on its plan's.
            for place in [onto, &survey.top().commit] {
                is_there = is_there || noted_in(host, other, place)?.is_some();
            }
        }
        // A pull request has copies of them, if someone else had pushed there first.
        for request in related.iter().filter_map(|other| other.pull_request.as_ref()) {
            is_there = is_there
                || (request.replays.as_deref() == Some(&tip.commit)
                    && host.is_ancestor(&request.commit, &survey.top().commit)?);
        }
        if !is_there {
            warnings.push(format!(
                "{branch} has changes that run {} does not build on, up to {:.12}; they do not come \
                 along",
                run.start.id, tip.commit
            ));
        }
    }
    warnings.dedup();
    warnings.extend(renamed(host, run, survey, onto)?);
    Ok(warnings)
}

/// A warning, if the run's branch is gone. It may have been renamed, with more commits on it.
fn renamed<H: History>(
    host: &H,
    run: &State,
    survey: &Survey,
    onto: &str,
) -> Result<Option<String>, H::Error> {
    let Some(gone) = &survey.chain.delivered.gone else { return Ok(None) };
    let own = &survey.chain.delivered.own.commit;
    let mut ahead = Vec::new();
    if !host.is_ancestor(own, onto)? {
        for (name, tip) in host.refs()?.local.into_iter().filter(|(name, _)| !is_loopes(name)) {
            if tip != *own && host.is_ancestor(own, &tip)? {
                ahead.push(name.to_string());
            }
        }
    }
    if ahead.is_empty() && survey.rest().is_empty() {
        return Ok(None);
    }
    let mut warning = format!("{gone} is gone, so only the commits of run {} come", run.start.id);
    if !ahead.is_empty() {
        warning += &format!("; there are more on top of them in {}", listed(&ahead));
    }
    Ok(Some(warning))
}

/// The branch that has the work of `run`, and the tree that the run left there.
fn source_of<'a>(run: &'a Record, survey: &Survey) -> Option<(&'a str, &'a str)> {
    let is_in_the_chain = || survey.proofs.proving().any(|span| span.run.id == run.id);
    let branch = match &run.plan {
        Some(plan) if run.is_whole_plan() => is_in_the_chain().then_some(&plan.branch)?,
        _ => run.branch.as_ref().filter(|_| run.kind != RunKind::Recheck)?,
    };
    Some((branch, &run.tree))
}

/// A warning, if the run's pull request has commits that are neither in the chain nor in `onto`.
pub(super) fn pushed_by_others<H: Target>(
    host: &H,
    run: &State,
    survey: &Survey,
    onto: &str,
) -> Result<Option<String>, H::Error> {
    let mut runs = survey.proofs.related.iter().filter(|other| other.serves().is_none());
    let request =
        run.pull_request.as_ref().or_else(|| runs.find_map(|it| it.pull_request.as_ref()));
    let Some(request) = request else { return Ok(None) };
    let Some(tip) = host.pushed_tip(request) else { return Ok(None) };
    let is_the_runs_own =
        host.resolve(&tip)?.is_some_and(|it| it.tree == survey.chain.delivered.own.tree);
    if is_the_runs_own
        || host.is_ancestor(&tip, &survey.top().commit)?
        || host.is_ancestor(&tip, onto)?
    {
        return Ok(None);
    }
    Ok(Some(format!(
        "{}/{} has commits that the branch of run {} lacks, up to {tip:.12}; they do not come along",
        request.remote, request.branch, run.start.id
    )))
}

/// A warning, if `onto` has the work of another candidate for the same requirement.
pub(super) fn landed_rival<H: History + Runs>(
    host: &H,
    run: &State,
    onto: &str,
) -> Result<Option<String>, H::Error> {
    for rival in rivals(host, run)? {
        if noted_in(host, &rival, onto)?.is_some() {
            return Ok(Some(format!(
                "run {}, another candidate for the same requirement, has landed there; run {} comes on \
                 top of it, and does not replace it",
                rival.id, run.start.id
            )));
        }
    }
    Ok(None)
}

/// The other candidates of the run's set, less those that have been cleaned away.
pub(super) fn rivals<H: Runs>(host: &H, run: &State) -> Result<Vec<Record>, H::Error> {
    if run.start.candidate.is_none() {
        return Ok(Vec::new());
    }
    let candidates = host.record(&run.start.id)?.candidates.into_iter();
    let others = candidates.filter(|candidate| candidate.id != run.start.id);
    Ok(others.filter_map(|candidate| host.record(&candidate.id).ok()).collect())
}

/// A warning for each commit that the rest builds on, and that was reverted after it had landed.
pub(super) fn reverted_below<H: History>(
    host: &H,
    run: &State,
    survey: &Survey,
    tip: &Base,
) -> Result<Vec<String>, H::Error> {
    let mut landed: Vec<_> = survey.brought_by().collect();
    if !run.start.kind.earlier().is_empty() && landed.is_empty() {
        landed.push(&survey.foot.commit);
    }
    landed.dedup();
    let mut warnings = Vec::new();
    for commit in landed {
        if let Some(revert) = reverted_by_others(host, survey, commit, tip)? {
            warnings.push(format!(
                "run {} builds on {commit:.12}, which {revert:.12} has reverted; that stays out",
                run.start.id
            ));
        }
    }
    Ok(warnings)
}

/// For a run that has nothing left to land on `branch`. Fails if that has lost some of the work again.
pub(super) fn refuse_reverted<H: History>(
    host: &H,
    run: &State,
    survey: &Survey,
    (branch, tip): (&str, &Base),
) -> Result<(), H::Error> {
    let refusal = |revert: Option<CommitId>| HandoverError::Reverted {
        id: run.start.id.clone(),
        branch: branch.into(),
        revert: revert.map(|commit| commit.to_string()),
    };
    let own = host.line(&survey.top().commit, &[run.start.floor()])?;
    let mut landed: Vec<_> = survey.brought_by().cloned().collect();
    for commit in &own {
        landed.extend(landed_as(host, commit, &tip.commit)?);
    }
    landed.dedup();
    for commit in landed.iter().rev() {
        if let Some(revert) = reverted_by_others(host, survey, commit, tip)? {
            return Err(refusal(Some(revert)).into());
        }
    }
    // A revert that was squashed, or made by hand, does not name the commit.
    let last = own.last().filter(|commit| commit.has_an_agents_work());
    for commit in own.first().into_iter().chain(last) {
        if is_undone(host, tip, &commit.parent, survey.top())? {
            return Err(refusal(None).into());
        }
    }
    Ok(())
}

/// The commit that has reverted `landed` in `tip`, unless the run's own branch has taken that back too.
fn reverted_by_others<H: History>(
    host: &H,
    survey: &Survey,
    landed: &CommitId,
    tip: &Base,
) -> Result<Option<CommitId>, H::Error> {
    let Some(revert) = reverted_by(host, landed, tip)? else { return Ok(None) };
    let Some(commit) = host.commit(landed)? else { return Ok(None) };
    let top = survey.top();
    let is_on_the_branch =
        host.is_ancestor(landed, &top.commit)? && host.is_ancestor(&revert, &top.commit)?;
    let is_its_own = is_on_the_branch || is_undone(host, top, &commit.parent, &commit.as_base())?;
    Ok((!is_its_own).then_some(revert))
}
