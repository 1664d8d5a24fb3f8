//! Everything up to the first turn: the approval to start, the baseline and the design.

use super::moves::{Action, Move, Situation};
use crate::Role;
use crate::record::{Cause, Point, Request, StopReason};
use crate::run::event::Event;
use crate::run::kind::Kind;
use crate::run::state::State;

pub(super) fn next(run: Situation) -> Option<Move> {
    if run.state.turns().next().is_some() {
        return None;
    }
    leave_to_start(run)
        .or_else(|| baseline(run))
        .or_else(|| design(run))
        .or_else(|| run.state.start.kind.begins_with_a_turn().then(|| run.plan_turn()))
}

/// No setting turns the question about a stranger's issue off. The requirement is fixed in the
/// journal by then, so what is approved is what was shown, whatever becomes of the issue.
fn leave_to_start(run: Situation) -> Option<Move> {
    let Some(issue) = run.state.issue_to_approve() else {
        return run.approval("start", Request::new(Point::Start, "Start this run?"));
    };
    let who = match &issue.author {
        Some(author) => format!("{author}, who has no write access here"),
        None => "an account that is gone".into(),
    };
    let text = format!("The issue {} is by {who}. Give its text to the agents?", issue.reference);
    let request = Request::new(Point::Issue, text);
    (!run.state.is_granted(&request)).then_some(Move::Decide(Event::Asked(request)))
}

/// The checks run on the base first. One that cannot even start ends the run before it has paid
/// for an agent.
fn baseline(run: Situation) -> Option<Move> {
    if !needs_a_baseline(run.state) {
        return None;
    }
    let Some(baseline) = &run.state.baseline else {
        return Some(run.in_workspace(Action::Baseline));
    };
    let check = baseline.iter().find(|check| check.cannot_start)?;
    Some(run.stop(Cause::CheckCannotStart.because(format!(
        "the check {}. Correct it, give a `setup` in loope.toml that installs it, or pass \
         --no-baseline if this run is meant to create it",
        check.complaint()
    ))))
}

fn needs_a_baseline(state: &State) -> bool {
    let settings = state.settings();
    !settings.checks.is_empty() && !settings.no_baseline && !state.start.kind.only_designs()
}

fn design(run: Situation) -> Option<Move> {
    let state = run.state;
    if needs_a_design(state) {
        return Some(run.plan_agents(Role::Designer, vec![state.settings().designer()], None));
    }
    match state.start.kind {
        Kind::Design => Some(run.halt(StopReason::Designed, "the design contract is written")),
        Kind::Split => Some(run.halt(StopReason::Designed, "the plan is written")),
        _ => {
            let request = Request::new(Point::Design, "Build this design? You may edit it first.");
            run.approval("design", request)
        }
    }
}

/// A contract that a person has supplied takes the designer's place.
fn needs_a_design(state: &State) -> bool {
    let wants_one = state.settings().design || state.start.kind.only_designs();
    wants_one && state.contract().is_none()
}
