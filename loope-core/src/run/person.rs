//! What a person's message, approval or rejection does to a run.

use super::contract::edited;
use super::error::RunError;
use super::event::Event;
use super::state::State;
use crate::agent::answer::Severity;
use crate::record::{Finding, Point, Request, StopReason};

/// `text` as it goes into an inbox, which takes messages of up to `limit` bytes.
pub fn message_to_send(text: &str, limit: usize) -> Result<String, RunError> {
    let message = words(Some(text)).ok_or(RunError::EmptyMessage)?;
    if message.len() > limit {
        return Err(RunError::MessageTooLong { limit });
    }
    Ok(message)
}

/// Refuses a message for a run that would never read it. `is_resumed` says that the sender is about
/// to resume the run, and does not count on another process to be working on it.
pub fn may_be_told(state: &State, is_resumed: bool) -> Result<(), RunError> {
    let id = state.start.id.clone();
    if state.start.kind.only_designs() {
        return Err(RunError::NoImplementer { id });
    }
    match state.halt.as_ref().map(|halt| halt.reason) {
        Some(StopReason::Converged | StopReason::Rejected) => Err(RunError::Ended { id }),
        Some(StopReason::AwaitingApproval) => Err(RunError::Waiting { id }),
        Some(_) if !is_resumed => Err(RunError::NotWorking { id }),
        _ => Ok(()),
    }
}

/// The event for a `message` that the run has found in its inbox.
pub(super) fn told(state: &State, message: String) -> Event {
    // The first turn, or the one that an earlier message is waiting for, will see this message too.
    let has_a_turn_coming =
        state.has_unseen_message || (state.iterations() == 0 && !state.start.kind.only_judges());
    // The message changes what is asked, so at least the last stage reviews the work again.
    let last_stage = state.settings().stage_count().saturating_sub(1);
    let stage = state.stages_passed.min(last_stage);
    Event::Told { message, grants_a_turn: !has_a_turn_coming, stage }
}

/// `contract` is the text of `design-contract.md` as it is now.
pub fn approval(
    state: &State,
    message: Option<&str>,
    contract: Option<&str>,
) -> Result<Event, RunError> {
    let request = asked(state)?;
    let contract = edited(state, contract)?;
    if contract.is_some() && request.point == Point::Result {
        return Err(RunError::ContractEditedTooLate);
    }
    Ok(Event::Approved { message: words(message), contract })
}

/// A rejection without words ends the run. With words, the run goes on and acts on them.
pub fn rejection(
    state: &State,
    message: Option<&str>,
    contract: Option<&str>,
) -> Result<Event, RunError> {
    let request = asked(state)?;
    let Some(message) = words(message) else { return Ok(Event::Rejected) };
    let contract = edited(state, contract)?;
    Ok(match request.point {
        Point::Design => Event::Redesign { message, contract },
        // There is no work to find fault with yet, so the words guide the work to come.
        Point::Start | Point::Question => Event::Approved { message: Some(message), contract },
        Point::Stage | Point::Result => Event::SentBack {
            finding: Finding::new(state.findings.len() + 1, &message, Severity::Defect, None),
            stage: state.stages_passed.saturating_sub(1),
            contract,
        },
    })
}

fn asked(state: &State) -> Result<&Request, RunError> {
    state.asking.as_ref().ok_or_else(|| RunError::NotWaiting { id: state.start.id.clone() })
}

fn words(text: Option<&str>) -> Option<String> {
    text.map(str::trim).filter(|text| !text.is_empty()).map(Into::into)
}

#[test]
fn a_message_has_words_and_fits_the_inbox() {
    assert_eq!(message_to_send(" four\n", 4), Ok("four".into()));
    assert_eq!(message_to_send("five!", 4), Err(RunError::MessageTooLong { limit: 4 }));
    assert_eq!(message_to_send(" \n", 4), Err(RunError::EmptyMessage));
}
