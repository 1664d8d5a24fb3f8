//! The title and body of a pull request.

use serde_json::Value;

use crate::record::Record;
use crate::record::report::{markdown, title};
use crate::text::head;

/// GitHub takes 65,536 characters.
const LONGEST_BODY: usize = 60_000;

type Mask<'a> = &'a dyn Fn(&str) -> String;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    pub title: String,
    pub body: String,
}

impl Description {
    /// For a pull request with the work of `runs`, oldest first. The body is their reports.
    pub(super) fn of(runs: &[Record], mask: Mask) -> Self {
        let runs: Vec<_> = runs.iter().map(|run| masked(run, mask)).collect();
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

/// A run may have been stored before one of its texts was known to be a secret. The report escapes
/// and cuts its texts, after which a secret would not be recognised, so they are masked first.
fn masked(run: &Record, mask: Mask) -> Record {
    let mut json = serde_json::to_value(run).unwrap_or_default();
    let mut rest = vec![&mut json];
    while let Some(value) = rest.pop() {
        match value {
            Value::String(text) => *text = mask(text),
            Value::Array(items) => rest.extend(items),
            Value::Object(fields) => rest.extend(fields.values_mut()),
            _ => {}
        }
    }
    serde_json::from_value(json)
        .unwrap_or_else(|_| Record { id: mask(&run.id), ..Record::default() })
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
