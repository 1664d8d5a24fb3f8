//! Which runs `loope clean` may remove.

use std::time::Duration;

use crate::record::{Record, StopReason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Remove,
    /// Too young to think about.
    Keep,
    /// Old enough, but kept for this reason.
    Spare(&'static str),
}

/// `applied` says whether the run's result has been put into the checkout.
pub fn fate(record: &Record, applied: bool, now_ms: u64, older_than: Duration) -> Fate {
    let changed =
        record.steps.iter().any(|step| step.role.writes()) && !record.dry_run && !record.in_place;
    match record.stop_reason {
        _ if Duration::from_millis(now_ms.saturating_sub(record.updated_at_ms)) < older_than => {
            Fate::Keep
        }
        None => Fate::Spare("it is running"),
        Some(StopReason::AwaitingApproval) => Fate::Spare("it is waiting for you"),
        Some(StopReason::Rejected | StopReason::NoChange) => Fate::Remove,
        Some(_) if changed && record.branch.is_none() && !applied => {
            Fate::Spare("its work is on no branch; resume or apply it")
        }
        Some(_) => Fate::Remove,
    }
}

#[test]
fn only_old_finished_runs_go() {
    let fate = |stop_reason, now_ms| {
        fate(&Record { stop_reason, ..Record::default() }, false, now_ms, Duration::from_secs(1))
    };
    assert_eq!(fate(Some(StopReason::Converged), 999), Fate::Keep);
    assert_eq!(fate(Some(StopReason::Converged), 1000), Fate::Remove);
    assert!(matches!(fate(None, 1000), Fate::Spare(_)));
    assert!(matches!(fate(Some(StopReason::AwaitingApproval), 1000), Fate::Spare(_)));
}
