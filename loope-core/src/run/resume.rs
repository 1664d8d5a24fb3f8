//! Taking up a run that no process is working on.

use super::confinement::{Confinement, Later};
use super::event::Event;
use super::state::State;
use crate::record::{Point, StopReason};
use crate::settings::Settings;

/// The event that takes the run up with `settings`, or `None` if nothing could come of that.
pub fn resumption(state: &State, settings: Settings) -> Option<Event> {
    resumption_with(state, settings, false, None)
}

/// The same, given what else is known. A run that `has_a_message` in its inbox can also get out of
/// a dead end. `last_seen_ms` is when a process was last seen to work on it.
pub fn resumption_with(
    state: &State,
    settings: Settings,
    has_a_message: bool,
    last_seen_ms: Option<u64>,
) -> Option<Event> {
    let is_allowed_more = is_allowed_more(state, &settings);
    let is_reloaded = is_allowed_more || !has_the_same_commands(&settings, state.settings());
    let withdraws_question = may_settle_the_question(state, &settings)
        || (is_allowed_more && asks_about_the_result(state));
    let goes_on = match state.stop_reason() {
        None => true,
        Some(StopReason::Stalled | StopReason::Blocked) => has_a_message || is_reloaded,
        Some(StopReason::NoChange) => has_a_message,
        Some(reason) => reason.is_resumable(),
    };
    if !goes_on && !withdraws_question {
        return None;
    }
    // The user may have installed what was missing, so such a check gets another chance.
    let could_not_start = state.baseline.iter().flatten().any(|check| check.cannot_start);
    Some(Event::Resumed {
        settings: Box::new(settings),
        reopen: steps_to_retry(state),
        died_at_ms: if state.stopped { None } else { last_seen_ms },
        is_reloaded,
        drops_baseline: is_reloaded || could_not_start,
        withdraws_question,
    })
}

/// A failed step is tried again only if the user has been told of the failure. After a crash or an
/// interrupt they have not, so the run goes on to report it.
fn steps_to_retry(state: &State) -> Vec<u32> {
    if matches!(state.stop_reason(), None | Some(StopReason::Interrupted)) {
        return Vec::new();
    }
    state.failed_steps().map(|step| step.plan.id).collect()
}

/// Whether the run waits with a question about its result, and `new` changes a policy that decides
/// whether to ask. With `test_changes = "allow"`, say, nobody needs to be asked about changed tests.
fn may_settle_the_question(state: &State, new: &Settings) -> bool {
    let policies = |settings: &Settings| (settings.on_test_changes(), settings.known_failures);
    asks_about_the_result(state) && policies(new) != policies(state.settings())
}

fn asks_about_the_result(state: &State) -> bool {
    state.asking.as_ref().is_some_and(|request| request.point == Point::Result)
}

/// Whether the sandbox has denied a check something, and `new` allows other paths. The checks then run again.
fn is_allowed_more(state: &State, new: &Settings) -> bool {
    let old = state.settings();
    let are_the_same =
        new.sandbox_write == old.sandbox_write && new.sandbox_read == old.sandbox_read;
    !are_the_same && state.results_on(&state.tree).iter().any(|check| check.denial.is_some())
}

fn has_the_same_commands(one: &Settings, other: &Settings) -> bool {
    one.checks == other.checks
        && one.workspace.setup == other.workspace.setup
        && one.workspace.copy == other.workspace.copy
        && one.fresh_clone == other.fresh_clone
}

/// `settings` with the checks, `setup` and `copy` that are `configured` now, if those are other ones.
pub fn reloaded(settings: &Settings, configured: &Settings) -> Option<Settings> {
    if settings.dry_run {
        return None;
    }
    let mut new = settings.clone();
    new.workspace.setup.clone_from(&configured.workspace.setup);
    new.workspace.copy.clone_from(&configured.workspace.copy);
    // If the files name no check, the run got its checks from a flag, and keeps them.
    if !configured.checks.is_empty() {
        new.checks.clone_from(&configured.checks);
    }
    (!has_the_same_commands(&new, settings)).then_some(new)
}

/// Whether the `configured` checks or `setup` differ from those in `settings`, and the run could go
/// on with them.
pub fn would_gain_by_reloading(state: &State, settings: &Settings, configured: &Settings) -> bool {
    // A landing has its run's checks as well as the branch's, so it is meant to have more.
    let has_them_all = configured.checks.iter().all(|check| settings.checks.contains(check))
        && configured.workspace.setup == settings.workspace.setup;
    if state.start.kind.is_landing() && has_them_all {
        return false;
    }
    reloaded(settings, configured).is_some_and(|new| resumption(state, new).is_some())
}

/// What a process has to get ready before it takes a run up with some event.
#[derive(Clone, Debug, PartialEq)]
pub struct TakingUp {
    /// The settings that the run will have.
    pub settings: Settings,
    /// Whether any step may follow. A run that is rejected only delivers what it has.
    pub works: bool,
    pub needs_the_sandbox: bool,
    pub needs_the_checkout: bool,
    pub warning: Option<String>,
}

impl TakingUp {
    /// `asks_for_the_sandbox` says whether the user's settings would confine a new run.
    pub fn with(first: &Event, state: &State, asks_for_the_sandbox: bool) -> Self {
        let settings = match first {
            Event::Resumed { settings, .. } => settings,
            _ => state.settings(),
        };
        let works = *first != Event::Rejected;
        let confinement = Confinement::of(Later::Resume, settings, asks_for_the_sandbox);
        let warning = (works && confinement == Confinement::Lacking).then(|| {
            format!("run {} began without the sandbox, and goes on without it", state.start.id)
        });
        Self {
            settings: settings.clone(),
            works,
            needs_the_sandbox: works && confinement.is_confined(),
            needs_the_checkout: works && settings.in_place,
            warning,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(settings: Settings) -> State {
        let mut state = State::default();
        state.start.settings = settings;
        state
    }

    fn checking(command: &str) -> Settings {
        Settings { checks: vec![command.into()], ..Settings::default() }
    }

    #[test]
    fn reloading_takes_other_checks_but_never_none() {
        assert_eq!(reloaded(&checking("old"), &checking("new")), Some(checking("new")));
        assert_eq!(reloaded(&checking("old"), &checking("old")), None);
        assert_eq!(reloaded(&checking("old"), &Settings::default()), None);
        let dry_run = Settings { dry_run: true, ..Settings::default() };
        assert_eq!(reloaded(&dry_run, &checking("new")), None);
    }

    #[test]
    fn a_rejection_needs_neither_the_sandbox_nor_the_checkout() {
        let approved = Event::Approved { message: None, contract: None };
        let confined = state(Settings { sandbox: true, ..Settings::default() });
        assert!(TakingUp::with(&approved, &confined, false).needs_the_sandbox);
        assert!(!TakingUp::with(&Event::Rejected, &confined, false).needs_the_sandbox);
        let in_place = state(Settings { in_place: true, ..Settings::default() });
        assert!(TakingUp::with(&approved, &in_place, false).needs_the_checkout);
        assert!(!TakingUp::with(&Event::Rejected, &in_place, false).needs_the_checkout);
    }

    #[test]
    fn the_user_hears_that_a_run_goes_on_without_the_sandbox_that_they_now_ask_for() {
        let unconfined = state(Settings { sandbox: false, ..Settings::default() });
        let resumed = resumption(&unconfined, unconfined.settings().clone()).unwrap();
        assert!(TakingUp::with(&resumed, &unconfined, true).warning.is_some());
        assert!(TakingUp::with(&resumed, &unconfined, false).warning.is_none());
        assert!(TakingUp::with(&Event::Rejected, &unconfined, true).warning.is_none());
    }
}
