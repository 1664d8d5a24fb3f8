//! Which runs `loope clean` may remove.

use std::time::Duration;

use super::state::State;
use crate::git::Branch;
use crate::record::StopReason;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Remove,
    /// Too young to think about.
    Keep,
    /// Old enough, but kept for this reason.
    Spare(&'static str),
}

pub fn is_old(updated_at_ms: u64, now_ms: u64, older_than: Duration) -> bool {
    Duration::from_millis(now_ms.saturating_sub(updated_at_ms)) >= older_than
}

/// For a run that no process is working on. `applied` says whether its result has been put into
/// the checkout.
pub fn fate(state: &State, applied: bool, now_ms: u64, older_than: Duration) -> Fate {
    let record = state.record();
    // A run that died after it was resumed may have got further than its branch.
    let handed_over = state.delivered && (record.branch.is_some() || applied);
    let changed =
        record.steps.iter().any(|step| step.role.writes()) && !record.dry_run && !record.in_place;
    match record.stop_reason {
        _ if !is_old(record.updated_at_ms, now_ms, older_than) => Fate::Keep,
        Some(StopReason::AwaitingApproval) => Fate::Spare("it is waiting for you"),
        Some(StopReason::Rejected | StopReason::NoChange) => Fate::Remove,
        // The change itself is on the branch of the run that it was to land.
        _ if record.lands.is_some() => Fate::Remove,
        _ if changed && !handed_over => Fate::Spare("its work is on no branch; resume or apply it"),
        _ => Fate::Remove,
    }
}

/// The branch that goes with a run once it is merged. One that the user named stays.
pub fn own_branch(state: &State) -> Option<&Branch> {
    state.delivery.as_ref()?.branch.as_ref().filter(|_| state.settings().branch.is_none())
}

/// Of the names under which a run keeps trees, that of its latest.
pub fn last_turn<'a>(pins: impl IntoIterator<Item = &'a String>) -> Option<&'a String> {
    let numbers = |pin: &str| {
        let (step, attempt) = pin.strip_prefix("step-")?.split_once('-')?;
        step.parse::<u32>().ok().zip(attempt.parse::<u32>().ok())
    };
    pins.into_iter().filter(|pin| numbers(pin).is_some()).max_by_key(|pin| numbers(pin))
}

#[test]
fn only_old_finished_runs_go() {
    let fate = |reason, now_ms| {
        let halt =
            super::Halt { reason, cause: None, detail: String::new(), tree: Default::default() };
        let state = State { halt: Some(halt), stopped: true, ..State::default() };
        fate(&state, false, now_ms, Duration::from_secs(1))
    };
    assert_eq!(fate(StopReason::Converged, 999), Fate::Keep);
    assert_eq!(fate(StopReason::Converged, 1000), Fate::Remove);
    assert!(matches!(fate(StopReason::AwaitingApproval, 1000), Fate::Spare(_)));
}

#[test]
fn the_last_turn_is_the_highest_attempt_of_the_highest_step() {
    let pins = ["base", "step-9-3", "step-10-1", "step-10-2", "stash-1"].map(String::from);
    assert_eq!(last_turn(&pins).unwrap(), "step-10-2");
}
