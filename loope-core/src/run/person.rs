//! What a person's word does to a run that is not working.

use super::event::Event;
use super::state::State;
use crate::agent::answer::Severity;
use crate::git::CommitId;
use crate::project::Refusal;
use crate::record::{Finding, Point, Request, StopReason};
use crate::settings::Settings;

/// The event that takes the run up with `settings`, or `None` if nothing could come of that.
pub fn resumption(state: &State, settings: Settings) -> Option<Event> {
    let reason = state.halt.as_ref().filter(|_| state.stopped).map(|halt| halt.reason);
    if state.would_ask_anew(&settings) {
        return Some(Event::Resumed {
            settings: Box::new(settings),
            reopen: Vec::new(),
            died_at_ms: None,
        });
    }
    if reason.is_some_and(|reason| !reason.is_resumable()) {
        return None;
    }
    // After a crash, a failure that was not yet reported stands: nobody has asked to retry it.
    let retries = reason.is_some_and(|reason| reason != StopReason::Interrupted);
    let failed = state.steps.iter().filter(|step| retries && step.has_failed());
    let reopen = failed.map(|step| step.plan.id).collect();
    Some(Event::Resumed { settings: Box::new(settings), reopen, died_at_ms: None })
}

/// `contract` is the text of `design-contract.md` as it is now.
pub fn approval(
    state: &State,
    message: Option<&str>,
    contract: Option<&str>,
) -> Result<Event, Refusal> {
    asked(state)?;
    // While there is no design, the file can only hold one that was rejected.
    let edited = words(contract).filter(|text| state.contract().is_some_and(|now| now != text));
    Ok(Event::Approved { message: words(message), contract: edited })
}

pub fn rejection(state: &State, message: Option<&str>) -> Result<Event, Refusal> {
    let request = asked(state)?;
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

fn asked(state: &State) -> Result<&Request, Refusal> {
    let id = &state.start.id;
    let remedy = format!("`loope show {id}` says where it is");
    state
        .asking
        .as_ref()
        .ok_or(Refusal::new(format!("run {id} is not waiting for approval"), remedy))
}

/// The commit that `loope apply` brings into the checkout.
pub fn result_to_apply(state: &State) -> Result<&CommitId, Refusal> {
    let id = &state.start.id;
    let refuse = |why: &str, remedy: &str| Err(Refusal::new(format!("run {id} {why}"), remedy));
    match state.delivery.as_ref().and_then(|delivery| delivery.commit.as_ref()) {
        _ if !state.stopped => refuse("was cut off", &format!("`loope resume {id}` finishes it")),
        Some(commit) => Ok(commit),
        None if state.settings().dry_run => refuse("is a dry run", ""),
        None => refuse("has no result to apply", ""),
    }
}

fn words(text: Option<&str>) -> Option<String> {
    text.map(str::trim).filter(|text| !text.is_empty()).map(Into::into)
}
