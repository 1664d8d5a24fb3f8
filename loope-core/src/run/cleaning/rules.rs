//! Which runs and branches may be removed.

use std::time::Duration;

use super::ports::Branches;
use crate::git::Branch;
use crate::record::{Record, StopReason};
use crate::run::state::State;

/// Why a run stays although it is old enough to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Spared {
    #[error("it is waiting for you")]
    Waiting,
    #[error("its work is on no branch; resume or apply it")]
    WorkOnNoBranch,
}

pub(super) fn is_old(updated_at_ms: u64, now_ms: u64, older_than: Duration) -> bool {
    Duration::from_millis(now_ms.saturating_sub(updated_at_ms)) >= older_than
}

/// For an old run that no process is working on. `is_applied` says whether its result has been put
/// into the checkout.
pub(super) fn reason_to_spare(state: &State, is_applied: bool) -> Option<Spared> {
    let record = state.record();
    if record.stop_reason == Some(StopReason::AwaitingApproval) {
        return Some(Spared::Waiting);
    }
    // A run that was resumed and then killed may have got further than its branch. It then has no
    // delivery for its latest work.
    let is_handed_over = state.delivered && (record.branch.is_some() || is_applied);
    if has_work_worth_keeping(&record) && !is_handed_over {
        return Some(Spared::WorkOnNoBranch);
    }
    None
}

fn has_work_worth_keeping(run: &Record) -> bool {
    let is_unwanted = matches!(run.stop_reason, Some(StopReason::Rejected | StopReason::NoChange));
    // A landing's change is also on the branch of the run that it lands, and work in place is in
    // the checkout.
    let is_elsewhere = run.lands.is_some() || run.in_place;
    let has_written = !run.dry_run && run.steps.iter().any(|step| step.role.writes());
    has_written && !is_unwanted && !is_elsewhere
}

/// The run's branch, if Loope chose its name. A branch that the user named always stays.
pub(super) fn own_branch(state: &State) -> Option<&Branch> {
    if state.settings().branch.is_some() {
        return None;
    }
    state.delivery.as_ref()?.branch.as_ref()
}

/// The commit of `branch`, if to delete that branch loses nothing: it is merged, or it still points
/// at `landed_result`, a commit whose change is on the branch that it landed on.
pub(super) fn deletable_tip<'a>(
    branch: &str,
    branches: &'a Branches,
    landed_result: Option<&str>,
) -> Option<&'a String> {
    if branches.checked_out.iter().any(|name| name == branch) {
        return None;
    }
    let landed_tip = branches.tips.get(branch).filter(|tip| landed_result == Some(tip));
    branches.merged.get(branch).or(landed_tip)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_old_from_the_very_millisecond_and_never_if_it_is_from_the_future() {
        let second = Duration::from_secs(1);
        assert!(!is_old(0, 999, second));
        assert!(is_old(0, 1000, second));
        assert!(!is_old(5000, 1000, second));
    }

    #[test]
    fn a_branch_goes_if_it_is_merged_or_landed_and_nobody_has_it_checked_out() {
        let mut branches = Branches::default();
        branches.tips.insert("b".into(), "result".into());
        assert_eq!(deletable_tip("b", &branches, None), None);
        assert_eq!(deletable_tip("b", &branches, Some("an earlier result")), None);
        assert_eq!(deletable_tip("b", &branches, Some("result")).unwrap(), "result");
        branches.merged = branches.tips.clone();
        assert_eq!(deletable_tip("b", &branches, None).unwrap(), "result");
        branches.checked_out.push("b".into());
        assert_eq!(deletable_tip("b", &branches, Some("result")), None);
    }
}
