//! What a person's word does to a run that is not working.

use super::event::Event;
use super::state::State;
use crate::answer::Severity;
use crate::record::{Finding, Point, StepStatus, StopReason};
use crate::settings::Settings;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not waiting for approval")]
pub struct Refusal;

/// The event that takes the run up with `settings`, or `None` if nothing could come of that.
pub fn resumption(state: &State, settings: Settings) -> Option<Event> {
    let reason = state.halt.as_ref().filter(|_| state.stopped).map(|halt| halt.reason);
    let only_test_changes = state.asking.as_ref().is_some_and(|request| !request.files.is_empty());
    if only_test_changes && settings.allow_test_changes && !settings.asks_at("result") {
        return Some(Event::Approved { message: None, contract: None });
    }
    if reason.is_some_and(|reason| !reason.is_resumable()) {
        return None;
    }
    // After a crash, a failure that was not yet reported stands: nobody has asked to retry it.
    let retries = reason.is_some_and(|reason| reason != StopReason::Interrupted);
    let failed = state.steps.iter().filter(|step| match step.status {
        Some(StepStatus::TimedOut | StepStatus::OverBudget) => retries,
        Some(StepStatus::Failed) => retries && step.check().is_none(),
        _ => false,
    });
    let reopen = failed.map(|step| step.plan.id).collect();
    Some(Event::Resumed { settings: Box::new(settings), reopen })
}

/// `contract` is the text of `design-contract.md` as it is now.
pub fn approval(
    state: &State,
    message: Option<&str>,
    contract: Option<&str>,
) -> Result<Event, Refusal> {
    state.asking.as_ref().ok_or(Refusal)?;
    // While there is no design, the file can only hold one that was rejected.
    let edited = words(contract).filter(|text| state.contract().is_some_and(|now| now != text));
    Ok(Event::Approved { message: words(message), contract: edited })
}

pub fn rejection(state: &State, message: Option<&str>) -> Result<Event, Refusal> {
    let request = state.asking.as_ref().ok_or(Refusal)?;
    let Some(message) = words(message) else { return Ok(Event::Rejected) };
    Ok(match request.point {
        Point::Design => Event::Redesign { message },
        // There is no work to find fault with yet, so the words guide the work to come.
        Point::Start | Point::Question => {
            Event::Approved { message: Some(message), contract: None }
        }
        Point::Stage | Point::Result => Event::SentBack {
            finding: Finding::new(state.findings.len() + 1, &message, Severity::Defect, None),
            stage: state.stages_passed.saturating_sub(1),
        },
    })
}

fn words(text: Option<&str>) -> Option<String> {
    text.map(str::trim).filter(|text| !text.is_empty()).map(Into::into)
}
