//! The title and body of a pull request.

use crate::record::Record;
use crate::record::report::{markdown, title};
use crate::text::head;

/// GitHub takes 65,536 characters.
const LONGEST_BODY: usize = 60_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    pub title: String,
    pub body: String,
}

impl Description {
    /// For a pull request with the work of `runs`, oldest first. The body is their reports.
    pub(super) fn of(runs: &[Record]) -> Self {
        let plan = runs.iter().find(|run| run.is_whole_plan()).map(|run| &run.requirement);
        let first = runs.first().map(|run| run.summary.as_ref().unwrap_or(&run.requirement));
        let room = LONGEST_BODY / runs.len().max(1);
        let reports: Vec<_> = runs.iter().map(|run| report(run, room)).collect();
        Self {
            title: plan.or(first).map(|text| title(text)).unwrap_or_default(),
            body: reports.join("\n"),
        }
    }
}

/// The run's report without its list of steps, in at most `room` bytes.
fn report(run: &Record, room: usize) -> String {
    let whole = markdown(&Record { steps: Vec::new(), ..run.clone() });
    if whole.len() <= room {
        return whole;
    }
    // It is cut at a heading, so that no code fence stays open.
    let note =
        format!("\n\nThe rest is too long for this page. It is in the report of run {}.\n", run.id);
    let fitting = head(&whole, room.saturating_sub(note.len()));
    fitting.rsplit_once("\n## ").map_or(fitting, |(sections, _)| sections).to_owned() + &note
}
