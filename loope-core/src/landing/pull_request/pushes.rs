//! Which runs are in a pull request, and what they have pushed to it.

use super::ports::Remotes;
use crate::git::CommitId;
use crate::landing::chain::Chain;
use crate::landing::omissions::rivals;
use crate::naming::run_number;
use crate::record::{PullRequest, Record};
use crate::run::{Kind, State};

/// The tip of the default branch, as the remote had it at the last fetch if that is known.
pub(super) fn default_tip<H: Remotes>(host: &H) -> Result<Option<CommitId>, H::Error> {
    let refs = host.refs()?;
    Ok(refs.origin.as_ref().map(|(_, tip)| tip).or(refs.default_tip()).cloned())
}

/// The runs that `run` builds on and that the default branch lacks, oldest first, and then `run`.
pub(super) fn runs_up_to<H: Remotes>(host: &H, run: &State) -> Result<Vec<Record>, H::Error> {
    let chain = Chain::of(host, run, default_tip(host)?.as_deref())?;
    let mut runs: Vec<Record> = Vec::new();
    for id in chain.named_runs().filter(|id| *id != run.start.id) {
        if runs.iter().all(|known| known.id != id) {
            runs.extend(host.record(id).ok());
        }
    }
    let own = run.record();
    for earlier in pushed_before(host, &own, &runs)? {
        insert_by_age(&mut runs, earlier);
    }
    runs.push(own);
    Ok(runs)
}

pub(super) fn insert_by_age(runs: &mut Vec<Record>, other: Record) {
    let at = runs.partition_point(|run| run_number(&run.id) < run_number(&other.id));
    runs.insert(at, other);
}

/// A plan gets a new review for each state of its branch, and no commit names those. These are the
/// ones that were pushed before `own`, which builds on the runs `below`.
fn pushed_before<H: Remotes>(
    host: &H,
    own: &Record,
    below: &[Record],
) -> Result<Vec<Record>, H::Error> {
    // A run from before the first task was for a branch that has been merged, or made anew.
    let Some(first) = below.first().filter(|_| own.is_whole_plan()) else { return Ok(Vec::new()) };
    let mut runs = host.runs_after(Some(&first.id))?;
    runs.retain(|run| {
        let is_new = below.iter().all(|known| known.id != run.id);
        is_new && supersedes(own, run) && own_push(run).is_some()
    });
    Ok(runs)
}

/// Whether both runs stand for the whole branch of one plan or loop, and `later` for a later state.
pub(super) fn supersedes(later: &Record, earlier: &Record) -> bool {
    let plan_of = |run: &Record| run.plan.clone().filter(|_| run.is_whole_plan());
    let is_one_plan =
        plan_of(later).zip(plan_of(earlier)).is_some_and(|(a, b)| a.branch == b.branch);
    let is_one_loop = later.rechecks_the_same_loop(earlier);
    (is_one_plan || is_one_loop) && run_number(&earlier.id) < run_number(&later.id)
}

/// Where `run` itself was pushed. A follow-up also has the pull request of the run that it builds on.
pub(super) fn own_push(run: &Record) -> Option<&PullRequest> {
    let request = run.pull_request.as_ref()?;
    let is_its_own = match &request.run {
        Some(id) => *id == run.id,
        // Earlier releases did not note the run. For a plan, they pushed the plan's branch.
        None => run.is_whole_plan() || Some(&request.commit) == run.commit.as_ref(),
    };
    is_its_own.then_some(request)
}

/// A warning, if another candidate for the same requirement has been pushed. The two have no commit in
/// common, and Loope forces no push, so `run` cannot take its place there.
pub(super) fn pushed_rival<H: Remotes>(host: &H, run: &State) -> Result<Option<String>, H::Error> {
    let warning = |rival: &Record| {
        let request = own_push(rival).filter(|request| !request.merged)?;
        let place = request.url.as_ref().unwrap_or(&request.branch);
        Some(format!(
            "run {}, another candidate for the same requirement, was pushed as {place}; close that if \
             run {} replaces it",
            rival.id, run.start.id
        ))
    };
    Ok(rivals(host, run)?.iter().find_map(warning))
}

/// The pull request that `runs` are in, as of their latest push. A follow-up has it as it was when
/// that began, and the run that it builds on may have been pushed since.
pub(super) fn latest_push(runs: &[Record]) -> Option<PullRequest> {
    let inherited = runs.iter().rev().find_map(|run| run.pull_request.as_ref())?;
    let number = |request: &PullRequest| request.run.as_deref().and_then(run_number);
    let latest = match runs.iter().rev().find_map(own_push) {
        Some(own) if own.run.is_some() && number(own) >= number(inherited) => own,
        _ => inherited,
    };
    let mut request = latest.clone();
    if is_the_same(latest, inherited) {
        request.addressed.clone_from(&inherited.addressed);
    }
    Some(request)
}

/// The name of a branch may be used again once its request is merged.
pub(super) fn is_the_same(one: &PullRequest, other: &PullRequest) -> bool {
    let is_another = one.url.as_ref().zip(other.url.as_ref()).is_some_and(|(a, b)| a != b);
    one.remote == other.remote && one.branch == other.branch && !is_another
}

/// All runs that have pushed to `request`, newest first.
pub(super) fn pushers<H: Remotes>(
    host: &H,
    request: &PullRequest,
) -> Result<Vec<Record>, H::Error> {
    let mut runs = host.runs_after(None)?;
    runs.retain(|run| own_push(run).is_some_and(|own| is_the_same(own, request)));
    Ok(runs)
}

/// Whether the last of `runs` continues their pull request. One that was started with `--base` on
/// another's branch is new work, which is the way to go on once that request is closed.
pub(super) fn is_bound(runs: &[Record]) -> bool {
    if runs.last().is_some_and(Record::is_whole_plan) {
        return runs.iter().any(|run| run.is_whole_plan() && run.pull_request.is_some());
    }
    let first_to_tell = runs.iter().rfind(|run| run.pull_request.is_some() || run.after.is_none());
    first_to_tell.is_some_and(|run| run.pull_request.is_some())
}

/// Whether someone has taken commits off the end of the request's branch, which is `there` now.
pub(super) fn was_cut_back<H: Remotes>(
    host: &H,
    request: &PullRequest,
    there: &str,
) -> Result<bool, H::Error> {
    Ok(there != request.commit && host.is_ancestor(there, &request.commit)?)
}

/// False for a follow-up that a person started with a requirement of their own.
pub(super) fn addresses_feedback(run: &State) -> bool {
    said_to(run).is_some_and(|said| !said.is_empty())
}

/// The comments and failed checks that a follow-up was given.
pub(super) fn said_to(run: &State) -> Option<&str> {
    let Kind::FollowUp(follow_up) = &run.start.kind else { return None };
    Some(&follow_up.feedback.as_ref()?.said)
}
