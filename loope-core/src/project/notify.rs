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
    Some(match ended {
        Ended::Run(run) if run.dry_run => return None,
        Ended::Run(run) => {
            let waits = run.stop_reason == Some(StopReason::AwaitingApproval);
            json!({
                "event": if waits { "run_waiting" } else { "run_ended" },
                "project": project,
                "id": run.id,
                "title": title(&run.requirement),
                "stop_reason": run.stop_reason,
                "cause": run.cause,
                "converged": run.converged,
                "detail": run.detail,
                "branch": run.branch,
                "usage": run.usage,
            })
        }
        Ended::Loop(it) if it.halt_reason.is_none() && it.question.is_none() => return None,
        Ended::Loop(it) => json!({
            "event": if it.halt_reason.is_some() { "loop_ended" } else { "loop_waiting" },
            "project": project,
            "name": it.name,
            "title": title(&it.goal),
            "halt_reason": it.halt_reason,
            "detail": it.detail,
            "question": it.question,
            "branch": it.branch,
            "best_score": it.best_score,
            "usage": it.usage,
        }),
    })
}
