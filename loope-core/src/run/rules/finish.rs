//! Once every check and review has passed: converging, unless a person has to be asked first.

use super::moves::{Move, Situation};
use crate::record::StopReason;
use crate::run::doubts::Doubts;
use crate::run::event::Event;
use crate::run::kind::{Kind, Review};
use crate::run::state::State;
use crate::text::one_line;

pub(super) fn next(run: Situation) -> Move {
    let state = run.state;
    // Someone may have edited the checkout while the run waited, which only preparing finds out.
    if state.settings().in_place
        && let Some(prepare) = run.unprepared()
    {
        return prepare;
    }
    let doubts = Doubts::of(state);
    let Some(request) = doubts.request(state).filter(|request| !state.is_granted(request)) else {
        return run.halt(StopReason::Converged, &outcome(state, &doubts));
    };
    // A review that only judges is asked for a verdict, so it reports a doubt and does not wait.
    if matches!(state.start.kind, Kind::Review(Review { mends: false, .. })) && doubts.is_any_open()
    {
        return run.halt(StopReason::Blocked, &request.text);
    }
    Move::Decide(Event::Asked(request))
}

/// A landing whose resolution gives up the whole change has nothing to prove, or to land.
pub(super) fn given_up(run: Situation) -> Option<Move> {
    let state = run.state;
    let is_all_gone = state.start.kind.is_landing() && state.tree == state.start.base.tree;
    is_all_gone
        .then(|| run.halt(StopReason::NoChange, "the resolution keeps nothing of the change"))
}

/// Says what has been proven.
fn outcome(state: &State, doubts: &Doubts) -> String {
    let mut sentence = what_was_proven(state) + &doubts.caveats();
    let results = state.results_on(&state.tree);
    if let Some(tests) = state.gates_on(&state.tree).summary(&results) {
        sentence += &format!(": {}", tests.outcome());
    }
    for check in results.iter().filter(|check| check.is_flaky) {
        sentence += &format!("; `{}` is flaky", one_line(&check.command, 60));
    }
    for more in state.gates_on(&state.tree).outcome() {
        sentence += &format!(". {more}");
    }
    sentence
}

fn what_was_proven(state: &State) -> String {
    let settings = state.settings();
    if settings.dry_run {
        return "a dry run with stub agents; nothing was tested".into();
    }
    let is_a_plain_merge = state.needs_no_review() && state.start.kind.is_landing();
    if settings.checks.is_empty() {
        let done = match state.needs_no_review() {
            true if is_a_plain_merge => "merged",
            true => "taken as it is",
            false => "reviewed",
        };
        return format!("{done}, not tested");
    }
    let limit =
        if state.has_passed_in_a_clone(&state.tree) { "" } else { " (not in a fresh clone)" };
    match state.untested(&state.tree) {
        Some(why) if state.needs_no_review() && !is_a_plain_merge => format!("not tested: {why}"),
        Some(why) => format!("reviewed, not tested: {why}"),
        None if is_a_plain_merge => format!("the merged tree passed every check{limit}"),
        None if state.needs_no_review() => format!("the branch's tip passed every check{limit}"),
        None => format!("the final tree passed every check{limit} and its review"),
    }
}
