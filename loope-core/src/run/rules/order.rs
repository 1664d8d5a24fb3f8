//! The order in which the rules are tried.

use super::moves::{Action, Move, Situation};
use super::{checks, clone, finish, open_steps, opening, reviews, turns};
use crate::host::Now;
use crate::record::{Cause, StopReason};
use crate::run::event::{Event, Halt};
use crate::run::state::State;

pub(in crate::run) fn next(state: &State, now: &Now) -> Move {
    if state.stopped {
        return Move::Finished;
    }
    if let Some(halt) = &state.halt {
        return wind_up(state, halt);
    }
    let run = Situation { state, now };
    let next = drift(state)
        .or_else(|| people(run))
        .or_else(|| open_steps::next(run))
        .or_else(|| opening::next(run))
        .or_else(|| turns::next(run))
        .or_else(|| finish::given_up(run))
        .or_else(|| checks::next(run))
        .or_else(|| clone::not_set_up(run))
        .or_else(|| reviews::next(run))
        .or_else(|| clone::next(run))
        .unwrap_or_else(|| finish::next(run));
    if now.cancelled && begins_work(&next) { interrupted(run) } else { next }
}

/// What is left to do once the run has decided to stop.
fn wind_up(state: &State, halt: &Halt) -> Move {
    if !state.delivered {
        Move::Perform(Action::Deliver)
    } else if halt.reason == StopReason::Converged && is_yet_to_learn(state) {
        Move::Perform(Action::Learn)
    } else {
        Move::Decide(Event::Stopped)
    }
}

/// What a candidate proposes may be true only of its own work, so that waits until it has won.
fn is_yet_to_learn(state: &State) -> bool {
    !state.learned && state.start.candidate.is_none()
}

/// Someone edited the checkout while a run in place was not working. No reviewer has seen those
/// edits, so the reviews begin again at the first stage.
fn drift(state: &State) -> Option<Move> {
    state.has_drifted.then_some(Move::Decide(Event::ReviewsVoided))
}

/// A person has rejected the run, or has yet to answer it.
fn people(run: Situation) -> Option<Move> {
    if run.state.rejected {
        return Some(run.halt(StopReason::Rejected, "a person rejected it"));
    }
    let request = run.state.asking.as_ref()?;
    Some(run.halt(StopReason::AwaitingApproval, &request.text))
}

/// Whether `next` would cost time or money. An interrupt stops only such moves, so a run whose last
/// review has just passed still converges.
fn begins_work(next: &Move) -> bool {
    match next {
        Move::Decide(event) => matches!(event, Event::Planned { .. }),
        Move::Perform(action) => !matches!(action, Action::Recover(_)),
        Move::Finished => false,
    }
}

fn interrupted(run: Situation) -> Move {
    let detail = match run.state.open_steps().next() {
        Some(step) => format!("stopped before step {} had finished", step.plan.folder),
        None => format!("stopped before step {} had begun", run.state.last_id() + 1),
    };
    run.stop(Cause::Cancelled.because(detail))
}
