//! What a run leaves behind: its result on a branch, and what is worth remembering.

use super::error::RunError;
use super::event::Delivery;
use super::kind::{Kind, PlanReview, Recheck};
use super::prompt::failing_output;
use super::state::State;
use crate::git::{CommitId, TreeId};
use crate::host::{Files, Host, Learning, Proposed};
use crate::naming::stable_hash;
use crate::record::commit_message::{commit_message, made_up_summary};
use crate::record::report::title;
use crate::record::{AddedSecret, Finding, FindingState, Issue, StopReason};
use crate::step::{self, Step};

/// The trailers of a result's commit.
pub const RUN: &str = "Loope-Run";
const OUTCOME: &str = "Loope-Outcome";
pub const TASK: &str = "Loope-Task";
/// Only a task of a list has this one, and only once it has converged.
pub const FINISHED: &str = "Loope-Finished";

/// The commit that the run ended with, if it has one to hand over.
pub(crate) fn result_to_apply(state: &State) -> Result<&CommitId, RunError> {
    state.refuse_if_discarded()?;
    let id = state.start.id.clone();
    if !state.stopped {
        return Err(RunError::CutOff { id });
    }
    if state.start.kind.is_landing() {
        return Err(RunError::IsALanding { id });
    }
    let own = state.delivery.as_ref().and_then(|delivery| delivery.commit.as_ref());
    match (own, state.start.kind.reviewed()) {
        (Some(commit), _) => Ok(commit),
        _ if state.settings().dry_run => Err(RunError::IsADryRun { id }),
        // A review that mended nothing stands for the commits that it reviewed.
        (None, Some(work)) if !work.uncommitted => Ok(&work.commit),
        (None, Some(_)) => Err(RunError::OnlyReviewed { id }),
        (None, None) => Err(RunError::NoResult { id }),
    }
}

pub(super) fn deliver<H: Host>(host: &mut H, state: &State) -> Result<Delivery, H::Error> {
    let start = &state.start;
    let tree = state.halt.as_ref().map_or(&state.tree, |halt| &halt.tree);
    let mut delivery = Delivery { tree: tree.clone(), ..Delivery::default() };
    host.write_patch(&start.base.tree, tree, &Files::default())?;
    delivery.notes.extend(settle_secrets(host, state, tree)?);
    delivery.stat = host.stat(&start.base.tree, tree)?;
    match &start.kind {
        // A landing gets no branch of its own: its commit is meant for the branch that it lands on.
        Kind::Landing(_) => {
            let commit = host.commit(tree, &start.base.commit, &message_of(state, tree))?;
            host.pin("result", &commit)?;
            delivery.commit = Some(commit);
        }
        // With nothing mended, the branch that it was given is the result.
        Kind::PlanReview(PlanReview { tip: work, .. }) | Kind::Recheck(Recheck { work, .. })
            if *tree == work.tree =>
        {
            delivery.commit = Some(work.commit.clone());
        }
        _ if gets_a_branch(state, tree) => publish(host, state, &mut delivery)?,
        _ => {}
    }
    if *tree != state.tree {
        let place = if start.settings.in_place { "your checkout" } else { "its steps' diffs" };
        delivery.notes.push(format!(
            "the latest revision has not passed the checks, so the result is the last tree that \
             did; the later work is in {place} and in the tree {}",
            state.tree
        ));
    }
    Ok(delivery)
}

/// Has the project keep what a person accepted in `tree`. If the gates never got to that tree, it
/// looks for secrets now, while their variables are set, and returns a note of any.
fn settle_secrets<H: Host>(
    host: &mut H,
    state: &State,
    tree: &TreeId,
) -> Result<Option<String>, H::Error> {
    let base = &state.start.base.tree;
    for request in state.granted.iter().filter(|request| !request.secrets.is_empty()) {
        if let Some(shown) = &request.tree {
            host.accept_secrets(base, &TreeId::new(shown), &request.secrets)?;
        }
    }
    if state.gates_on(tree).are_complete() {
        return Ok(None);
    }
    let secrets = AddedSecret::not_accepted(&host.secrets_added(base, tree)?);
    if secrets.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!("the work adds {}, so Loope will not push it", AddedSecret::listed(&secrets))))
}

/// Whether the run has work of its own to show: a turn, or edits that the checks made to work that
/// it was given, as a formatter does.
fn gets_a_branch(state: &State, tree: &TreeId) -> bool {
    let kind = &state.start.kind;
    let has_worked = state.iterations() > 0 || kind.given().is_some_and(|it| it.tree != *tree);
    has_worked && !state.settings().dry_run && !kind.only_designs()
}

/// Commits the tree of `delivery`, and puts a branch on that commit.
fn publish<H: Host>(host: &mut H, state: &State, delivery: &mut Delivery) -> Result<(), H::Error> {
    let start = &state.start;
    let tree = &delivery.tree;
    // When a follow-up begins with unproven work, the commit that it builds on lacks that work.
    let is_committed = start.kind.given().is_none() || start.kind.reviewed().is_some();
    let parent = start.parent();
    let commit = if is_committed && parent.tree == *tree {
        parent.commit.clone()
    } else {
        host.commit(tree, &parent.commit, &message_of(state, tree))?
    };
    // A run that is resumed moves the branch that it had.
    let earlier = state.delivery.as_ref().and_then(|earlier| earlier.branch.clone());
    let named = earlier.or(start.named_branch());
    let wanted = named.clone().unwrap_or_else(|| start.first_branch());
    delivery.branch = host.publish(&wanted, &commit)?;
    if let Some((named, branch)) = named.zip(delivery.branch.as_ref()) {
        delivery.notes.extend(named.instead(branch));
    }
    delivery.commit = Some(commit);
    Ok(())
}

fn message_of(state: &State, tree: &TreeId) -> String {
    let start = &state.start;
    let outcome = state.halt.as_ref().map_or(StopReason::Interrupted, |halt| halt.reason);
    let mut trailers = vec![(RUN, start.id.clone()), (OUTCOME, outcome.to_string())];
    if let Some((task, plan)) = start.kind.task().zip(start.kind.plan()) {
        trailers.push((TASK, format!("{task} ({})", plan.mark)));
    }
    if let Some((batch, task)) = start.kind.batch().zip(start.kind.task())
        && start.kind.plan().is_none()
        && outcome == StopReason::Converged
    {
        trailers.push((
            FINISHED,
            mark_in_a_list(batch, task, &start.requirement, start.issue.as_ref()),
        ));
    }
    trailers.extend(start.signer.clone().map(|signer| ("Signed-off-by", signer)));
    let summary = state.summary(tree).unwrap_or_else(|| in_place_of_a_summary(state));
    commit_message(&summary, &trailers)
}

/// Stands for a task of the list `batch`, in the trailer [`FINISHED`].
/// An issue stays the same task when its text or its label changes.
pub(crate) fn mark_in_a_list(
    batch: &str,
    task: &str,
    requirement: &str,
    issue: Option<&Issue>,
) -> String {
    let known_by = issue.map_or(format!("{batch}\n{task}\n{requirement}"), Issue::branch);
    format!("{:016x}", stable_hash(known_by.as_bytes()))
}

fn in_place_of_a_summary(state: &State) -> String {
    let requirement = &state.start.requirement;
    if state.start.kind.reviewed().is_some() {
        return format!("Mend what a review found\n\nIn: {}", title(requirement));
    }
    match &state.start.issue {
        // The issue's body stays out: in a commit message, its `@name` would notify that person, and its
        // `Fixes #2` would close that issue.
        Some(issue) => format!("{}\n\nFor {}", title(requirement), issue.reference),
        None => made_up_summary(requirement),
    }
}

pub(super) fn learning(state: &State) -> Learning<'_> {
    let mut rejected: Vec<_> = state.reviews().map(|review| &review.plan.tree).collect();
    rejected.retain(|tree| **tree != state.tree);
    rejected.dedup();
    let turns = state.turns().filter_map(|turn| proposed_in(state, turn)).collect();
    let learning = step::learning(&state.steps, &state.start.base.commit, &state.tree);
    Learning { rejected, turns, ..learning }
}

/// The lessons that the implementer proposed in `turn`, with what could bear them out.
fn proposed_in<'a>(state: &'a State, turn: &'a Step) -> Option<Proposed<'a>> {
    let lessons = &turn.answer()?.lessons;
    if lessons.is_empty() {
        return None;
    }
    let failing = state.checks_on(turn.tree()).filter(|check| !check.passed);
    Some(Proposed {
        lessons,
        failed_before: failing_output(state, turn),
        failed_after: failing.map(|check| &*check.excerpt).collect::<Vec<_>>().join("\n"),
        rejected: rejected_before(state, turn),
    })
}

/// The tree that was reviewed last before `turn`, if a finding from before that turn was resolved.
fn rejected_before<'a>(state: &'a State, turn: &Step) -> Option<&'a TreeId> {
    let is_earlier = |step: u32| step < turn.plan.id;
    let was_mended = |finding: &Finding| {
        finding.state == FindingState::Resolved && finding.step.is_none_or(is_earlier)
    };
    if !state.findings.iter().any(was_mended) {
        return None;
    }
    Some(&state.reviews().rfind(|review| is_earlier(review.plan.id))?.plan.tree)
}
