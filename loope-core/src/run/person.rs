//! What a person's message, approval or rejection does to a run.

use super::contract::edited;
use super::error::RunError;
use super::event::Event;
use super::start::Start;
use super::state::State;
use crate::agent::Dialect;
use crate::agent::answer::Severity;
use crate::record::{Finding, Point, Request, StopReason};
use crate::step::prompt::ROOM_FOR_THE_REST;
use crate::text::messages::{LARGEST_MESSAGE, LARGEST_TOGETHER};

/// `text` as it goes into an inbox.
pub fn message_to_send(text: &str) -> Result<String, RunError> {
    let message = words(Some(text)).ok_or(RunError::EmptyMessage)?;
    if message.len() > LARGEST_MESSAGE {
        return Err(RunError::MessageTooLong { limit: LARGEST_MESSAGE });
    }
    Ok(message)
}

/// Refuses a `message` that the run's prompts could not carry, beside those that it has taken and
/// those that are `waiting` in its inbox.
pub fn refuse_without_room(
    state: &State,
    waiting: &[String],
    message: &str,
) -> Result<(), RunError> {
    if waiting.iter().any(|other| other == message) {
        return Ok(());
    }
    let limit = limit_on_messages(&state.start);
    let used = state.bytes_said() + waiting.iter().map(String::len).sum::<usize>();
    let left = limit.saturating_sub(used);
    if message.len() > left {
        let id = state.start.id.clone();
        return Err(RunError::NoRoomForMessage { id, size: message.len(), left, limit });
    }
    Ok(())
}

/// A requirement that nearly fills an agent's prompt leaves less than the usual room.
pub(super) fn limit_on_messages(start: &Start) -> usize {
    let agents = start.settings.agents(false);
    let dialects = agents.iter().filter_map(|agent| Dialect::named(agent.name()));
    let taken = start.requirement.len() + ROOM_FOR_THE_REST;
    let rooms = dialects.map(|dialect| dialect.prompt_limit().saturating_sub(taken));
    rooms.fold(LARGEST_TOGETHER, usize::min)
}

/// The words that come with an approval or a rejection, if there are any.
fn answer(state: &State, text: Option<&str>) -> Result<Option<String>, RunError> {
    let Some(text) = words(text) else { return Ok(None) };
    let message = message_to_send(&text)?;
    refuse_without_room(state, &[], &message)?;
    Ok(Some(message))
}

/// Refuses a message for a run that would never read it. `is_resumed` says that the sender is about
/// to resume the run, and does not count on another process to be working on it.
pub fn may_be_told(state: &State, is_resumed: bool) -> Result<(), RunError> {
    state.refuse_if_discarded()?;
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
    Ok(Event::Approved { message: answer(state, message)?, contract })
}

/// A rejection without words ends the run. With words, the run goes on and acts on them.
pub fn rejection(
    state: &State,
    message: Option<&str>,
    contract: Option<&str>,
) -> Result<Event, RunError> {
    let request = asked(state)?;
    let Some(message) = answer(state, message)? else { return Ok(Event::Rejected) };
    let contract = edited(state, contract)?;
    Ok(match request.point {
        // Whatever the words are, a stranger's text that was rejected reaches no agent.
        Point::Issue => Event::Rejected,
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
    let longest = "a".repeat(LARGEST_MESSAGE);
    assert_eq!(message_to_send(&format!(" {longest}\n")).as_ref(), Ok(&longest));
    let refusal = RunError::MessageTooLong { limit: LARGEST_MESSAGE };
    assert_eq!(message_to_send(&format!("{longest}!")), Err(refusal));
    assert_eq!(message_to_send(" \n"), Err(RunError::EmptyMessage));
}
