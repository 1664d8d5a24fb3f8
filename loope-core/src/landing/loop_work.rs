//! A standing loop's work is handed over as a run's: a recheck of its branch stands for it.

use std::collections::BTreeSet;
use std::iter::successors;

use super::commit::Commit;
use super::error::HandoverError;
use super::ports::{History, Runs};
use super::presence::{is_undone, landed_as};
use super::proofs::is_objected_to;
use super::pull_request::{Remotes, RequestState, look_up_if_possible};
use crate::Progress;
use crate::git::{Base, Branch, is_loopes};
use crate::loops::LoopState;
use crate::record::{PullRequest, Purpose, Rechecks, Record};
use crate::run::{Draft, Feedback, Recheck, Start};

/// For how many of the newest commits a squash is looked for. Each takes some trial merges.
const MOST_TRIED_AS_SQUASHED: usize = 30;

/// The tip of the loop's branch, after the commit up to which the current or the default branch has
/// that work already.
pub fn change_of_a_loop<H: History>(
    host: &H,
    name: &str,
    state: &LoopState,
) -> Result<(Base, Base), H::Error> {
    let nothing = || HandoverError::LoopHasNoWork { name: name.into() };
    let base = state.base.as_ref().ok_or_else(nothing)?;
    let tip = match state.branch.as_ref().map(|branch| host.tip(branch)).transpose()?.flatten() {
        Some(tip) => tip,
        None => host.resolve(&state.commit)?.ok_or_else(nothing)?,
    };
    let mut targets: Vec<_> = host.refs()?.mainlines().into_iter().map(|(_, tip)| tip).collect();
    if let Some(current) = host.current_branch()?.filter(|name| !is_loopes(name)) {
        targets.extend(host.tip(&current)?.map(|tip| tip.commit));
    }
    targets.sort();
    targets.dedup();

    let bounds: Vec<_> = targets.iter().chain([&base.commit]).map(|commit| &**commit).collect();
    let unmerged = host.line(&tip.commit, &bounds)?;
    let mut start = unmerged.first().map_or(tip.clone(), |first| first.parent.clone());
    for target in &targets {
        // Only a branch that has gained commits of its own can have a copy or a squash.
        if host.is_ancestor(target, &tip.commit)? {
            continue;
        }
        for (age, commit) in unmerged.iter().rev().enumerate() {
            if commit.id == start.commit {
                break;
            }
            // An amended tick that only lacks something would look merged.
            let may_be_squashed = age < MOST_TRIED_AS_SQUASHED
                && (!commit.has_an_agents_work() || host.is_ancestor(&commit.id, &state.commit)?);
            if landed_as(host, commit, target)?.is_some()
                || (may_be_squashed && is_squashed(host, commit, target)?)
            {
                start = commit.as_base();
                break;
            }
        }
    }
    Ok((if start.commit == base.commit { base.clone() } else { start }, tip))
}

/// A commit that only takes back earlier ones adds nothing to a merge, although `target` lacks it.
fn is_squashed<H: History>(host: &H, commit: &Commit, target: &str) -> Result<bool, H::Error> {
    let Some(tip) = host.resolve(target)? else { return Ok(false) };
    Ok(host.has_merged(target, &commit.id)?
        && !is_undone(host, &tip, &commit.parent, &commit.as_base())?)
}

/// The run that proves the branch of the loop `name` as it is now. It is started from `draft`, unless
/// one for that very tip has been paid for.
pub fn prove_a_loop<H: Remotes>(
    host: &H,
    name: &str,
    state: &LoopState,
    draft: Draft,
    purpose: Purpose,
) -> Result<Record, H::Error> {
    let (base, work) = change_of_a_loop(host, name, state)?;
    if let Some(branch) = &state.branch {
        name_earlier_branches(host, name, branch, &work)?;
    }
    let mut earlier = host.all_runs()?;
    earlier.retain(|run| run.rechecked_loop() == Some(name));
    let is_for_this_tip = |run: &&Record| {
        tip_in(run) == Some(&work.commit) || (is_objected_to(run) && run.tree == *work.tree)
    };
    if let Some(begun) = earlier.iter().find(is_for_this_tip) {
        if begun.converged || is_objected_to(begun) {
            return Ok(begun.clone());
        }
        if begun.can_go_on() {
            return host.resume(&begun.id);
        }
    }
    if base.commit == work.commit {
        return Err(HandoverError::LoopHasNoWork { name: name.into() }.into());
    }
    // The loop may have been deleted and made anew, and then these have nothing of its work.
    let began_at = &state.base.as_ref().unwrap_or(&base).commit;
    let mut own = Vec::new();
    for run in earlier {
        if host.is_ancestor(began_at, &run.base)? && host.is_ancestor(&run.base, &work.commit)? {
            own.push(run);
        }
    }

    let mut accepted = Vec::new();
    for run in own.iter().rev().filter(|run| run.converged) {
        accepted.extend(host.state(&run.id)?.accepted());
    }
    let pull_request = request_to_continue(host, &own, &base, purpose)?;
    let commit = work.commit.to_string();
    let recheck = Recheck {
        of: Rechecks { run: None, loop_name: Some(name.into()), commit },
        // The verifier has passed each kept tick, and an amended one is not what it saw.
        is_reviewed: host.is_ancestor(&state.commit, &work.commit)?,
        work,
        floor: base.commit.clone(),
        context: String::new(),
        accepted,
        feedback: pull_request.map(Feedback::none),
    };
    let start = Start::recheck_of_a_loop(draft, base, recheck);
    host.prove(start.also_told(state.guidance.clone()), Vec::new())
}

/// The pull request that the `earlier` rechecks of a loop are in. If the work is meant to go there, and
/// that is closed, this fails before anything is spent.
fn request_to_continue<H: Remotes>(
    host: &H,
    earlier: &[Record],
    base: &Base,
    purpose: Purpose,
) -> Result<Option<PullRequest>, H::Error> {
    let Some(request) = earlier.iter().find_map(|run| run.pull_request.clone()) else {
        return Ok(None);
    };
    if matches!(purpose, Purpose::PullRequest | Purpose::Address)
        && let Some(found) = look_up_if_possible(host, &request)?
        && found.state == RequestState::Closed
    {
        // People close a request whose work they have landed in another way.
        if host.is_ancestor(request.pushed_result(), &base.commit)? {
            return Ok(None);
        }
        return Err(HandoverError::RequestClosed { url: found.url }.into());
    }
    Ok(Some(request))
}

fn tip_in(recheck: &Record) -> Option<&str> {
    recheck.rechecks.as_ref().map(|rechecks| &*rechecks.commit)
}

/// Once a person commits to a loop's branch, the loop goes on under another name, without that commit.
fn name_earlier_branches<H: History + Runs>(
    host: &H,
    name: &str,
    current: &Branch,
    work: &Base,
) -> Result<(), H::Error> {
    // Each new name is a variant of the one before it: without its slash, or with a number added.
    let first = Branch::of_a_loop(name);
    let shorter = successors(Some(&**current), |later| Some(later.rsplit_once('-')?.0));
    let names = shorter.take_while(|earlier| earlier.len() >= first.len());
    for earlier in BTreeSet::from_iter(names.chain([&*first])) {
        if let Some(tip) = host.tip(earlier)?
            && !host.is_ancestor(&tip.commit, &work.commit)?
            && !host.has_merged("HEAD", &tip.commit)?
        {
            host.tell(Progress::Warning(format!(
                "{earlier} has commits that loop {name} went on without, up to {:.12}; they do not \
                 come along",
                tip.commit
            )));
        }
    }
    Ok(())
}
