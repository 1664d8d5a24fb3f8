//! The review stages. In each, the reviewers judge the whole change once. After a revision, a
//! verifier rules only on what they found.

use super::clone;
use super::moves::{Move, Situation};
use crate::Role;
use crate::agent::AgentRef;
use crate::record::{Point, Request, StepStatus};
use crate::run::event::Event;
use crate::run::state::State;
use crate::step::Step;

pub(super) fn next(run: Situation) -> Option<Move> {
    let state = run.state;
    if state.needs_no_review() {
        return None;
    }
    if let Some(ask) = approval_of_the_passed_stage(run) {
        return Some(ask);
    }
    let stage = state.stages_passed;
    if stage >= state.settings().stage_count() {
        return has_had_a_turn_since_the_last_verdict(state)
            .then_some(Move::Decide(Event::ReviewsVoided));
    }
    Some(if !has_been_reviewed(state, stage) {
        run.plan_agents(Role::Reviewer, state.settings().stage_reviewers(stage), Some(stage))
    } else if is_blocked(state, stage) {
        let open = state.open_defects().count();
        run.revise(&format!("{open} finding{} open", if open == 1 { " is" } else { "s are" }))
    } else if needs_verifying(state, stage) {
        run.plan_agents(Role::Verifier, Vec::from_iter(verifier(state, stage)), Some(stage))
    } else {
        clone::next(run).unwrap_or(Move::Decide(Event::StagePassed { stage }))
    })
}

/// That happens if the checks are reloaded after every stage has passed, and then fail.
fn has_had_a_turn_since_the_last_verdict(state: &State) -> bool {
    state.reviews().all(|review| review.plan.id < state.verdicts_after())
}

fn approval_of_the_passed_stage(run: Situation) -> Option<Move> {
    let name = run.state.settings().stage_name(run.state.stages_passed.checked_sub(1)?);
    let text = format!("The stage {name} has passed. Go on?");
    run.approval(name, Request { stage: Some(name.into()), ..Request::new(Point::Stage, text) })
}

fn has_been_reviewed(state: &State, stage: usize) -> bool {
    verdicts(state, stage, state.reviews_after()).next().is_some()
}

/// Someone has blocked the work since the implementer's latest turn.
fn is_blocked(state: &State, stage: usize) -> bool {
    verdicts(state, stage, state.verdicts_after()).any(blocks)
}

/// A defect is still open, or nobody has judged the work since the implementer's latest turn.
fn needs_verifying(state: &State, stage: usize) -> bool {
    let is_judged = verdicts(state, stage, state.verdicts_after()).next().is_some();
    state.open_defects().next().is_some() || !is_judged
}

/// The verifier that the settings name, else the first who blocked, else the first reviewer.
fn verifier(state: &State, stage: usize) -> Option<AgentRef> {
    let settings = state.settings();
    let first_block = verdicts(state, stage, state.reviews_after()).find(|step| blocks(step));
    let blocker = first_block.and_then(|step| step.plan.agent.clone());
    let first_reviewer = settings.stage_reviewers(stage).into_iter().next();
    settings.verifier.clone().or(blocker).or(first_reviewer)
}

/// The steps of `stage` that passed or blocked the work, and that come `after` that step.
fn verdicts(state: &State, stage: usize, after: u32) -> impl Iterator<Item = &Step> {
    state.steps.iter().filter(move |step| {
        let is_a_verdict = matches!(step.status, Some(StepStatus::Passed | StepStatus::Blocked));
        is_a_verdict && step.plan.stage == Some(stage) && step.plan.id > after
    })
}

fn blocks(verdict: &Step) -> bool {
    verdict.status == Some(StepStatus::Blocked)
}
