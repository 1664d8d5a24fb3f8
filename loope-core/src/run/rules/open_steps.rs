//! Steps that are planned and have not ended.

use super::moves::{Action, Move, Situation};
use crate::run::event::Event;
use crate::run::judge;
use crate::step::{self, Ready, Step};

/// Every finished attempt is judged, in the order of the steps, before another starts. So it makes
/// no difference which of two reviewers answered first.
pub(super) fn next(run: Situation) -> Option<Move> {
    let state = run.state;
    // An attempt is still in flight here only if its process died.
    if let Some(step) = state.open_steps().find(|step| step.is_in_flight()) {
        return Some(Move::Perform(Action::Recover(step.plan.id)));
    }
    let mut question = None;
    for step in state.open_steps() {
        match judge::decide(state, step) {
            Some(asked @ Event::Asked(_)) => question = question.or(Some(asked)),
            Some(decision) => return Some(Move::Decide(decision)),
            None => {}
        }
    }
    if let Some(step) = state.failed_steps().next() {
        let detail = format!("step {}: {}", step.plan.folder, step.reason);
        return Some(run.stop(step.cause().because(detail)));
    }
    // A question comes last. The other reviewers' verdicts are then on record, and nobody is asked
    // on behalf of a run that has failed.
    question.map(Move::Decide).or_else(|| attempt(run))
}

fn attempt(run: Situation) -> Option<Move> {
    let due: Vec<&Step> = run.state.open_steps().collect();
    if due.is_empty() {
        return None;
    }
    Some(match step::ready(&due, run.budget(), run.now) {
        Ready::Capped { stop, .. } => run.stop(stop),
        Ready::After { until_ms, reason } => Move::Perform(Action::Wait { until_ms, reason }),
        Ready::Now => {
            let ids = due.iter().map(|step| step.plan.id).collect();
            let are_reviews = due.iter().all(|step| step.plan.role.judges());
            if are_reviews && run.state.awaits_a_clone() {
                run.in_workspace(Action::Prove(ids))
            } else {
                run.in_workspace(Action::Attempt(ids))
            }
        }
    })
}
