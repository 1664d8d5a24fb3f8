//! What a run leaves behind: its result on a branch, and what is worth remembering.

use super::event::Delivery;
use super::kind::Kind;
use super::prompt::failing_output;
use super::state::State;
use super::summary::commit_text;
use crate::git::{Branch, TreeId};
use crate::host::{Files, Host, Learning, Proposed};
use crate::record::report::title;
use crate::record::{FindingState, StopReason};
use crate::step::{self, Step};
use crate::text::head;

/// The trailers of a result's commit.
pub(crate) const RUN: &str = "Loope-Run";
pub(crate) const OUTCOME: &str = "Loope-Outcome";
pub const TASK: &str = "Loope-Task";
const LONGEST_COMMIT_BODY: usize = 8 * 1024;

pub(super) fn deliver<H: Host>(host: &mut H, state: &State) -> Result<Delivery, H::Error> {
    let (start, base) = (&state.start, &state.start.base);
    let tree = state.halt.as_ref().map_or(&state.tree, |halt| &halt.tree);
    let mut delivery = Delivery { tree: tree.clone(), ..Delivery::default() };
    delivery.notes.extend(step::write_patch(host, &base.tree, tree, &Files::default())?);
    delivery.stat = host.stat(&base.tree, tree)?;
    let parent = start.parent();
    let has_worked = state.iterations() > 0 || start.kind.given().is_some() && *tree != parent.tree;
    if start.kind.is_landing() {
        let commit = host.commit(tree, &base.commit, &commit_message(state, tree))?;
        host.pin("result", &commit)?;
        delivery.commit = Some(commit);
    } else if matches!(start.kind, Kind::PlanReview(_)) && *tree == parent.tree {
        // The plan's branch is its result.
        delivery.commit = Some(parent.commit.clone());
    } else if !start.settings.dry_run && !start.kind.only_designs() && has_worked {
        let is_there = *tree == parent.tree
            && (start.kind.given().is_none() || start.kind.reviewed().is_some());
        let commit = match is_there {
            true => parent.commit.clone(),
            false => host.commit(tree, &parent.commit, &commit_message(state, tree))?,
        };
        let earlier = state.delivery.as_ref().and_then(|delivery| delivery.branch.clone());
        let named = earlier.or(start.settings.branch.as_ref().map(Branch::new));
        let wanted = named.clone().unwrap_or(Branch::new(format!("loope/{}", start.id)));
        delivery.branch = host.publish(&wanted, &commit)?;
        let both = named.zip(delivery.branch.as_ref());
        delivery.notes.extend(both.and_then(|(named, branch)| named.instead(branch)));
        delivery.commit = Some(commit);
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

fn commit_message(state: &State, tree: &TreeId) -> String {
    let start = &state.start;
    let outcome = state.halt.as_ref().map_or(StopReason::Interrupted, |halt| halt.reason);
    let subject = title(&start.requirement);
    let whole = head(start.requirement.trim(), LONGEST_COMMIT_BODY);
    let made_up = match start.kind {
        Kind::Review(_) | Kind::PlanReview(_) => {
            format!("Mend what a review found\n\nIn: {subject}")
        }
        _ if whole == subject => subject,
        _ => format!("{subject}\n\n{whole}"),
    };
    let text = state.summary(tree).or(commit_text(&made_up)).unwrap_or("Change it".into());
    let signed = start.signer.iter().map(|signer| format!("Signed-off-by: {signer}\n"));
    let task = start.kind.task().into_iter().zip(start.kind.plan());
    let task = task.map(|(id, plan)| format!("{TASK}: {id} ({})\n", plan.mark));
    let more: String = task.chain(signed).collect();
    format!("{text}\n\n{RUN}: {}\n{OUTCOME}: {outcome}\n{more}", start.id)
}

pub(super) fn learning(state: &State) -> Learning<'_> {
    let reviews = state.steps.iter().filter(|step| step.plan.role.judges());
    let mut rejected: Vec<_> = reviews.map(|step| &step.plan.tree).collect();
    rejected.retain(|tree| **tree != state.tree);
    rejected.dedup();
    let turns = state.turns().filter_map(|turn| {
        let failing = state.checks_on(turn.tree()).filter(|check| !check.passed);
        Some(Proposed {
            lessons: Some(&turn.answer()?.lessons).filter(|lessons| !lessons.is_empty())?,
            failed_before: failing_output(state, turn),
            failed_after: failing.map(|check| &*check.excerpt).collect::<Vec<_>>().join("\n"),
            rejected: rejected_before(state, turn),
        })
    });
    let base = &state.start.base.commit;
    Learning { rejected, turns: turns.collect(), ..step::learning(&state.steps, base, &state.tree) }
}

fn rejected_before<'a>(state: &'a State, turn: &Step) -> Option<&'a TreeId> {
    let mut resolved = state.findings.iter().filter(|it| it.state == FindingState::Resolved);
    resolved.find(|finding| finding.step.is_none_or(|step| step < turn.plan.id))?;
    let judged = |step: &&Step| step.plan.role.judges() && step.plan.id < turn.plan.id;
    Some(&state.steps.iter().rfind(judged)?.plan.tree)
}
