//! Dropping a result that a person does not want, and bringing it back.
//!
//! The run's records stay, and keep its commits until `clean` removes them. The journal says what is
//! to go before any branch does, so after a kill the same call does the rest.

use std::collections::BTreeMap;

use super::branch::Delivered;
use super::discard_error::DiscardError;
use super::error::HandoverError;
use super::ports::{History, Runs};
use super::presence::{is_undone, landed_form, reverted_by};
use crate::Progress;
use crate::git::is_loopes;
use crate::record::{Discarded, Record};
use crate::run::{Event, Kind, RunError, Start, State};

/// Deleting local branches, and making them again.
pub trait BranchEditor: History + Runs {
    /// The branches that any of the repository's worktrees has checked out.
    fn checked_out(&self) -> Result<Vec<String>, Self::Error>;
    /// Keeps `commit` among the refs of `run`, safe from `git gc`.
    fn keep(&self, commit: &str, run: &Start) -> Result<(), Self::Error>;
    /// Deletes all of these branches, or none if one is no longer at the commit given for it.
    fn delete_branches(&self, tips: &BTreeMap<String, String>) -> Result<(), Self::Error>;
    /// Fails if there is such a branch.
    fn create_branch(&self, branch: &str, commit: &str) -> Result<(), Self::Error>;
}

fn refuse<T, E: From<HandoverError>>(why: DiscardError) -> Result<T, E> {
    Err(HandoverError::from(why).into())
}

/// Discards the result of the run `id`, and deletes the branches that Loope made for it. A whole plan
/// takes its tasks along.
pub fn discard<H: BranchEditor>(host: &H, id: &str) -> Result<Record, H::Error> {
    let claim = host.claim(id)?;
    let run = claim.as_ref();
    let discarded = match &run.discarded {
        Some(earlier) => what_is_left(host, earlier)?,
        None => what_goes(host, run)?,
    };
    let mut doomed = tasks_that_go_along(host, run, &discarded)?;
    doomed.insert(0, (claim, discarded));
    refuse_what_is_in_use(host, &doomed)?;

    for (claim, discarded) in &mut doomed {
        for commit in discarded.branches.values().chain([&discarded.commit]) {
            host.keep(commit, &claim.as_ref().start)?;
        }
        if claim.as_ref().discarded.as_ref() == Some(discarded) {
            host.mend_views(claim)?;
        } else {
            host.enter(claim, Event::Discarded(discarded.clone()))?;
        }
    }
    host.delete_branches(&existing_branches(host, &doomed)?)?;
    drop(doomed);
    let record = host.record(id)?;
    name_what_stays(host, &record);
    Ok(record)
}

/// A run that this process has locked, and what its journal is to say.
type Doomed<H> = (<H as Runs>::Claim, Discarded);

fn what_goes<H: BranchEditor>(host: &H, run: &State) -> Result<Discarded, H::Error> {
    let id = run.start.id.clone();
    if !run.stopped {
        return refuse(DiscardError::CutOff { id });
    }
    if run.asking.is_some() {
        return refuse(DiscardError::Waiting { id });
    }
    let delivered = Delivered::of(host, run)?;
    let mut branches = own_branch(host, run, &delivered)?;
    if let Kind::PlanReview(review) = &run.start.kind
        && is_loopes(&review.plan.branch)
        && let Some(tip) = host.tip(&review.plan.branch)?
    {
        branches.insert(review.plan.branch.clone(), tip.commit.to_string());
    }
    refuse_what_has_landed(host, run, &delivered, &branches)?;
    if let Some(stays) = delivered.branch.filter(|branch| !branches.contains_key(branch)) {
        host.tell(Progress::Warning(format!("the branch {stays} stays, since it is your own")));
    }
    Ok(Discarded { commit: delivered.top.commit.to_string(), branches, with: None })
}

/// The branch that the run has made, with its tip.
fn own_branch<H: History>(
    host: &H,
    run: &State,
    delivered: &Delivered,
) -> Result<BTreeMap<String, String>, H::Error> {
    let mut own = BTreeMap::new();
    let Some(name) = run.delivered_branch() else {
        return Ok(own);
    };
    if run.settings().branch.is_some() && !is_loopes(name) {
        // A run never moves a branch that exists. One without a commit of the run's may be older.
        let has_made_it = delivered.own.commit != run.start.parent().commit;
        if !has_made_it || delivered.branch.as_deref() != Some(name) {
            return Ok(own);
        }
    }
    own.extend(host.tip(name)?.map(|tip| (name.into(), tip.commit.to_string())));
    Ok(own)
}

/// For a result that is discarded again: a person may have made one of its branches anew.
fn what_is_left<H: History>(host: &H, earlier: &Discarded) -> Result<Discarded, H::Error> {
    let mut discarded = earlier.clone();
    for (name, commit) in &mut discarded.branches {
        if let Some(tip) = host.tip(name)?
            && host.is_ancestor(commit, &tip.commit)?
        {
            if discarded.commit == *commit {
                discarded.commit = tip.commit.to_string();
            }
            *commit = tip.commit.to_string();
        }
    }
    Ok(discarded)
}

/// Work that was reverted since may go, and so may work on a branch that is among those to be deleted.
fn refuse_what_has_landed<H: History>(
    host: &H,
    run: &State,
    delivered: &Delivered,
    to_delete: &BTreeMap<String, String>,
) -> Result<(), H::Error> {
    let mut places = Vec::new();
    if let Some((noted, form)) = run.landed.as_ref().zip(landed_form(host, run)?) {
        places.push((noted.branch.clone(), form.commit));
    }
    // The user may have merged the run's branch themselves.
    if delivered.own.commit != run.start.base.commit {
        let users = run.start.users_branch.clone().into_iter().chain(host.current_branch()?);
        places.extend(users.map(|branch| (branch, delivered.own.commit.clone())));
    }
    for (branch, commit) in places {
        let holds_the_result =
            to_delete.contains_key(&branch) || delivered.branch.as_ref() == Some(&branch);
        if !holds_the_result
            && let Some(tip) = host.tip(&branch)?
            && host.is_ancestor(&commit, &tip.commit)?
            && reverted_by(host, &commit, &tip)?.is_none()
            && !is_undone(host, &tip, run.start.parent(), &delivered.own)?
        {
            let id = run.start.id.clone();
            return refuse(DiscardError::HasLanded { id, branch, commit: commit.to_string() });
        }
    }
    Ok(())
}

/// If a plan's branch goes, so do its tasks. Otherwise the next batch would land them again.
fn tasks_that_go_along<H: BranchEditor>(
    host: &H,
    run: &State,
    discarded: &Discarded,
) -> Result<Vec<Doomed<H>>, H::Error> {
    let mut tasks = Vec::new();
    let Kind::PlanReview(review) = &run.start.kind else { return Ok(tasks) };
    if !discarded.branches.contains_key(&review.plan.branch) {
        return Ok(tasks);
    }
    let with = Some(run.start.id.clone());
    for task in older_than(host.all_runs()?, &run.start.id) {
        let is_of_the_plan = task.plan.as_ref().is_some_and(|it| it.branch == review.plan.branch);
        let has_a_result = task.commit.is_some() && task.converged;
        if !is_of_the_plan || !has_a_result {
            continue;
        }
        let claim = host.claim(&task.id)?;
        let state = claim.as_ref();
        let goes = match &state.discarded {
            Some(earlier) if earlier.with == with => what_is_left(host, earlier)?,
            Some(_) => continue,
            None => {
                let delivered = Delivered::of(host, state)?;
                let branches = own_branch(host, state, &delivered)?;
                Discarded { commit: delivered.top.commit.to_string(), branches, with: with.clone() }
            }
        };
        tasks.push((claim, goes));
    }
    Ok(tasks)
}

/// Of `runs`, which are newest first, those before the run `id`.
fn older_than(runs: Vec<Record>, id: &str) -> impl Iterator<Item = Record> {
    runs.into_iter().skip_while(move |run| run.id != id).skip(1)
}

/// The branches that are still where their runs say.
fn existing_branches<H: BranchEditor>(
    host: &H,
    doomed: &[Doomed<H>],
) -> Result<BTreeMap<String, String>, H::Error> {
    let mut existing = BTreeMap::new();
    for (name, commit) in doomed.iter().flat_map(|(_, discarded)| &discarded.branches) {
        if host.tip(name)?.is_some_and(|tip| *tip.commit == **commit) {
            existing.insert(name.clone(), commit.clone());
        }
    }
    Ok(existing)
}

fn refuse_what_is_in_use<H: BranchEditor>(host: &H, doomed: &[Doomed<H>]) -> Result<(), H::Error> {
    let existing = existing_branches(host, doomed)?;
    if let Some(branch) = host.checked_out()?.into_iter().find(|it| existing.contains_key(it)) {
        return refuse(DiscardError::CheckedOut { branch });
    }
    let mut others = host.all_runs()?;
    others.retain(|other| doomed.iter().all(|(claim, _)| claim.as_ref().start.id != other.id));
    for (claim, discarded) in doomed {
        let run = claim.as_ref();
        if run.discarded.is_some() {
            continue;
        }
        let proves_it =
            |other: &&Record| other.stop_reason.is_none() && other.serves() == Some(&run.start.id);
        if let Some(proof) = others.iter().find(proves_it) {
            return Err(RunError::StillRunning { id: proof.id.clone() }.into());
        }
        if let Some(later) = others.iter().find(|other| builds_on(other, run, discarded)) {
            return refuse(DiscardError::BuiltOn {
                id: run.start.id.clone(),
                later: later.id.clone(),
            });
        }
    }
    Ok(())
}

/// Whether to hand `later` over would bring the result of `run` along.
fn builds_on(later: &Record, run: &State, goes: &Discarded) -> bool {
    let has_work = later.commit.is_some() || later.stop_reason.is_none();
    let has_mended_it = later.serves() == Some(&run.start.id) && later.branch.is_some();
    let stands_for_itself = later.serves().is_none() || has_mended_it;
    let is_open = later.discarded.is_none() && later.landed.is_none() && stands_for_itself;
    let own = run.delivery.as_ref().and_then(|delivery| delivery.commit.as_deref());
    let starts_from_it = later.base == goes.commit || Some(&*later.base) == own;
    // A run that changed nothing ends at its base, where any number of others start.
    let follows_it = later.after.as_ref() == Some(&run.start.id)
        || (starts_from_it && later.base != *run.start.parent().commit);
    has_work && is_open && (follows_it || has_mended_it)
}

fn name_what_stays(host: &impl Runs, run: &Record) {
    if run.in_place {
        host.tell(Progress::Warning(
            "the run worked in your checkout, whose files stay as they are".into(),
        ));
    }
    // A follow-up knows the pull request of the runs before it, even if it was never pushed there.
    let Some(pushed) = run.pull_request.as_ref().filter(|it| it.commit != run.base) else { return };
    let request = pushed.url.as_ref().map(|url| format!(", and so does the pull request {url}"));
    host.tell(Progress::Warning(format!(
        "the branch {} on {} stays as it is{}",
        pushed.branch,
        pushed.remote,
        request.unwrap_or_default()
    )));
}

/// Takes back the discarding of the run `id`, and of all that went with it.
pub fn restore<H: BranchEditor>(host: &H, id: &str) -> Result<Record, H::Error> {
    let record = host.record(id)?;
    if let Some(plan) = record.discarded.as_ref().and_then(|it| it.with.as_ref())
        && host.record(plan).is_ok_and(|plan| plan.discarded.is_some())
    {
        return Err(RunError::Discarded { id: plan.clone() }.into());
    }
    // Its result has that of the earlier run in it.
    if let Some(earlier) = record.after.as_ref().filter(|_| record.discarded.is_some())
        && host.record(earlier).is_ok_and(|earlier| earlier.discarded.is_some())
    {
        return Err(RunError::Discarded { id: earlier.clone() }.into());
    }
    let went_with_it =
        |run: &Record| run.discarded.as_ref().is_some_and(|it| it.with.as_deref() == Some(id));
    for task in host.all_runs()?.into_iter().filter(went_with_it) {
        restore_one(host, &task.id)?;
    }
    restore_one(host, id)?;
    host.record(id)
}

fn restore_one<H: BranchEditor>(host: &H, id: &str) -> Result<(), H::Error> {
    let mut claim = host.claim(id)?;
    let Some(discarded) = claim.as_ref().discarded.clone() else { return host.mend_views(&claim) };
    for (branch, commit) in discarded.branches {
        match host.tip(&branch)? {
            None => host.create_branch(&branch, &commit)?,
            Some(tip) if host.is_ancestor(&commit, &tip.commit)? => {}
            Some(_) => return refuse(DiscardError::NameTaken { branch }),
        }
    }
    host.enter(&mut claim, Event::Restored)
}
