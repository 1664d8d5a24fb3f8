//! What Loope writes in a pull request: its first title, and the text of its section.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::record::report::{markdown, title};
use crate::record::{Issue, Record, RunKind};
use crate::text::{code_span, head, inert_markdown, stated_closings};

/// GitHub takes 65,536 characters.
const LONGEST_BODY: usize = 60_000;

type Mask<'a> = &'a dyn Fn(&str) -> String;

/// The runs that a pull request tells of, without any secret.
pub(super) struct Contents {
    /// Oldest first.
    runs: Vec<Record>,
    /// The landing that proved their work on top of other commits, if it was replayed.
    landing: Option<Record>,
}

impl Contents {
    pub(super) fn of(runs: &[Record], landing: Option<&Record>, mask: Mask) -> Self {
        let runs = runs.iter().map(|run| masked(run, mask)).collect();
        // It has landed only in this request, so "Landed" would mislead.
        let landing = landing.map(|landing| Record { landed: None, ..masked(landing, mask) });
        Self { runs, landing }
    }

    pub(super) fn first_run(&self) -> Option<&Record> {
        self.runs.first()
    }

    pub(super) fn title(&self) -> String {
        let plan = self.runs.iter().find(|run| run.is_whole_plan()).map(|run| &run.requirement);
        let first = self.runs.first().map(|run| run.summary.as_ref().unwrap_or(&run.requirement));
        plan.or(first).map(|text| inert_markdown(&title(text))).unwrap_or_default()
    }

    /// The text of Loope's section, in a body whose other parts have `taken` bytes.
    pub(super) fn text(&self, taken: usize) -> String {
        let all: Vec<_> = self.runs.iter().chain(&self.landing).collect();
        let room = LONGEST_BODY.saturating_sub(taken) / all.len().max(1);
        let mut parts = self.own_lines();
        parts.extend(all.iter().map(|run| inert_markdown(report(run, room).trim_end())));
        parts.join("\n\n")
    }

    /// What Loope itself says above the reports. GitHub acts on these lines, so they must not have
    /// an agent's words.
    fn own_lines(&self) -> Vec<String> {
        let issues = self.runs.iter().filter_map(|run| run.issue.as_ref());
        let typed = self.runs.iter().filter(|run| has_the_users_words(run));
        let stated = typed.flat_map(|run| stated_closings(&run.requirement));
        let mut lines = Vec::from_iter(BTreeSet::from_iter(issues.map(closing_line).chain(stated)));
        if let Some(landing) = &self.landing
            && let Some(lands) = &landing.lands
        {
            lines.push(format!(
                "The latest work was replayed on {}. Run {} has proven it there; its report is last.",
                code_span(&lands.branch),
                code_span(&landing.id)
            ));
        }
        lines
    }

    /// Earlier releases wrote the reports with no marks around them. This takes out those that are
    /// still in `body` to the letter.
    pub(super) fn without_its_reports(&self, body: &str) -> String {
        let mut body = body.to_owned();
        for run in &self.runs {
            let report = report(run, LONGEST_BODY);
            let report = report.trim_end();
            body = body.replacen(report, "", 1).replacen(&report.replace('\n', "\r\n"), "", 1);
        }
        body
    }
}

/// An issue's text is another person's, and a batch's task may be an agent's or another tracker's.
fn has_the_users_words(run: &Record) -> bool {
    let is_from_an_issue = run.issue.is_some() && run.after.is_none();
    run.kind == RunKind::Run && run.task.is_none() && !is_from_an_issue
}

/// Has GitHub close `issue` when the request is merged into the default branch.
pub(super) fn closing_line(issue: &Issue) -> String {
    format!("Closes {}", issue.reference)
}

/// Whether `body` is one that an earlier release wrote for work that had not converged.
pub(super) fn opened_as_a_draft(body: &str) -> bool {
    body.contains("\n- Run: `") && !body.contains("**Converged**") && !body.contains("**Landed**")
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
    let sections = fitting.rsplit_once("\n## ").or(fitting.split_once("\n```"));
    sections.map_or(fitting, |(sections, _)| sections).to_owned() + &note
}
