//! The event that the user's `notify` command gets when a run or loop ends or waits.

use serde_json::{Value, json};

use crate::record::loops::LoopRecord;
use crate::record::report::title;
use crate::record::{Record, StopReason};

#[derive(Clone, Copy, Debug)]
pub enum Ended<'a> {
    Run(&'a Record),
    Loop(&'a LoopRecord),
}

/// `None` if there is nothing to tell. `project` is the path of the project's top.
pub fn notification(ended: Ended, project: &str) -> Option<Value> {
    match ended {
        Ended::Run(run) => of_a_run(run, project),
        Ended::Loop(record) => of_a_loop(record, project),
    }
}

fn of_a_run(run: &Record, project: &str) -> Option<Value> {
    if run.dry_run {
        return None;
    }
    let waits = run.stop_reason == Some(StopReason::AwaitingApproval);
    Some(json!({
        "event": if waits { "run_waiting" } else { "run_ended" },
        "project": project,
        "id": run.id,
        "title": title(&run.requirement),
        "stop_reason": run.stop_reason,
        "cause": run.cause,
        "converged": run.converged,
        "detail": run.detail,
        "branch": run.branch,
        "usage": run.usage_of_all(),
    }))
}

fn of_a_loop(record: &LoopRecord, project: &str) -> Option<Value> {
    let has_halted = record.halt_reason.is_some();
    if !has_halted && record.question.is_none() {
        return None;
    }
    Some(json!({
        "event": if has_halted { "loop_ended" } else { "loop_waiting" },
        "project": project,
        "name": record.name,
        "title": title(&record.goal),
        "halt_reason": record.halt_reason,
        "detail": record.detail,
        "question": record.question,
        "branch": record.branch,
        "best_score": record.best_score,
        "usage": record.usage,
    }))
}
