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
    resumption_with(state, settings, false)
}

/// The same for a run that `has_news` in its inbox, which can also get it out of a dead end.
pub fn resumption_with(state: &State, settings: Settings, has_news: bool) -> Option<Event> {
    use StopReason::{Blocked, Interrupted, NoChange, Stalled};
    let reason = state.halt.as_ref().filter(|_| state.stopped).map(|halt| halt.reason);
    let is_reloaded = commands(&settings) != commands(state.settings());
    let goes_on = match reason {
        _ if state.would_ask_anew(&settings) => true,
        Some(Stalled | Blocked) => has_news || is_reloaded,
        Some(NoChange) => has_news,
        _ => reason.is_none_or(StopReason::is_resumable),
    };
    // After a crash, a failure that was not yet reported stands: nobody has asked to retry it.
    let retries = reason.is_some_and(|reason| reason != Interrupted);
    let failed = state.steps.iter().filter(|step| retries && step.has_failed());
    let (settings, reopen) = (Box::new(settings), failed.map(|step| step.plan.id).collect());
    goes_on.then_some(Event::Resumed { settings, reopen, died_at_ms: None, is_reloaded })
}

fn commands(settings: &Settings) -> (&[String], &Option<String>) {
    (&settings.checks, &settings.workspace.setup)
}

/// `settings` with the checks and `setup` that are `configured` now, if those are other ones.
pub fn reloaded(settings: &Settings, configured: &Settings) -> Option<Settings> {
    let mut new = settings.clone();
    new.workspace.setup.clone_from(&configured.workspace.setup);
    // With none in the file, the run has its checks from a flag.
    if !configured.checks.is_empty() {
        new.checks.clone_from(&configured.checks);
    }
    (commands(&new) != commands(settings) && !settings.dry_run).then_some(new)
}

/// Refuses a message for a run that would never read it. `is_live` says that a process has it, and
/// otherwise one is about to resume it.
pub fn may_be_told(state: &State, is_live: bool) -> Result<(), Refusal> {
    let id = &state.start.id;
    let refuse = |why: &str, remedy: String| Err(Refusal::new(format!("run {id} {why}"), remedy));
    match state.halt.as_ref().map(|halt| halt.reason) {
        _ if state.start.kind.only_designs() => refuse("has no implementer", String::new()),
        Some(StopReason::Converged | StopReason::Rejected) => {
            refuse("has ended", format!("`loope run --after {id} \"…\"` goes on from its result"))
        }
        Some(StopReason::AwaitingApproval) => refuse(
            "is waiting for you",
            format!("give `loope approve {id}` or `loope reject {id}` a --message"),
        ),
        Some(_) if is_live => {
            refuse("is not working", format!("`loope resume {id} --message \"…\"` goes on"))
        }
        _ => Ok(()),
    }
}

/// `contract` is the text of `design-contract.md` as it is now.
pub fn approval(
    state: &State,
    message: Option<&str>,
    contract: Option<&str>,
) -> Result<Event, Refusal> {
    let (request, contract) = (asked(state)?, edited(state, contract)?);
    if contract.is_some() && request.point == Point::Result {
        return Err(Refusal::new(
            "the contract has been edited, and no agent would see that before the run converges",
            "send the run back with a message, or undo the edit",
        ));
    }
    Ok(Event::Approved { message: words(message), contract })
}

pub fn rejection(
    state: &State,
    message: Option<&str>,
    contract: Option<&str>,
) -> Result<Event, Refusal> {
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

/// `contract`, if a person wrote it. Until a new design is there, the file has the rejected one.
pub fn edited(state: &State, contract: Option<&str>) -> Result<Option<String>, Refusal> {
    if contract.is_some() && words(contract).is_none() && words(state.contract()).is_some() {
        let remedy = "write what holds in its place, even if that is only \"No contract.\"";
        return Err(Refusal::new("an empty contract would not replace the run's", remedy));
    }
    let known = state.contract().or(state.rejected_design.as_ref().map(|(design, _)| &**design));
    Ok(words(contract).filter(|text| known != Some(text)))
}

fn asked(state: &State) -> Result<&Request, Refusal> {
    let id = &state.start.id;
    let remedy = format!("`loope show {id}` says where it is");
    state
        .asking
        .as_ref()
        .ok_or(Refusal::new(format!("run {id} is not waiting for approval"), remedy))
}

/// The commit that `apply`, `land` and `pr` hand over.
pub fn result_to_apply(state: &State) -> Result<&CommitId, Refusal> {
    let id = &state.start.id;
    let refuse = |why: &str, remedy: &str| Err(Refusal::new(format!("run {id} {why}"), remedy));
    match state.delivery.as_ref().and_then(|delivery| delivery.commit.as_ref()) {
        _ if !state.stopped => refuse("was cut off", &format!("`loope resume {id}` finishes it")),
        _ if state.start.kind.is_landing() => refuse("is a landing", "name the run that it lands"),
        Some(commit) => Ok(commit),
        None if state.settings().dry_run => refuse("is a dry run", ""),
        None if state.start.kind.only_judges() => {
            refuse("only reviewed, so it has no result of its own", "merge the work itself")
        }
        None => refuse("has no result of its own", ""),
    }
}

fn words(text: Option<&str>) -> Option<String> {
    text.map(str::trim).filter(|text| !text.is_empty()).map(Into::into)
}
