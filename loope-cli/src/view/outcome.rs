//! What happened to a run, and why.

use clap::builder::styling::Style;
use loope_invoke::batch::TaskRecord;
use loope_invoke::record::{ProofKind, Record, StepRecord, StepStatus, StopReason};
use loope_invoke::text::headline;
use loope_invoke::{Project, Role};

use super::{count, mark, more_lines, step, time};
use crate::terminal::{ATTENTION, BAD, COMMAND, GOOD, Line, Page};

const FAILURE_LINES: usize = 10;
const DIFF_LINES: usize = 40;

pub(crate) fn style(record: &Record) -> Style {
    match record.stop_reason {
        None => COMMAND,
        Some(_) if record.discarded.is_some() => Style::new().dimmed(),
        Some(StopReason::Converged | StopReason::Designed) => GOOD,
        Some(StopReason::AwaitingApproval | StopReason::Interrupted) => ATTENTION,
        Some(_) => BAD,
    }
}

pub(crate) fn of_task(task: &TaskRecord) -> Line {
    if task.earlier.is_some() {
        return Line::new().plain(task.headline());
    }
    let caveat = match &task.run {
        Some(run) if run.dry_run => " (dry run)",
        Some(run) if run.converged && !run.checked => " (untested)",
        Some(run) if run.converged && !run.untested_files.is_empty() => " (partly tested)",
        _ => "",
    };
    let style = match &task.run {
        _ if task.landed.is_some() || task.finished.is_some() => GOOD,
        Some(run) if run.converged && run.plan.is_some() && !task.succeeded() => BAD,
        run => run.as_ref().map_or(ATTENTION, style),
    };
    Line::new().styled(style, task.headline()).dim(caveat)
}

/// The outcome, its reason, and what it took.
pub(crate) fn summary(page: &mut Page, record: &Record) {
    let why = match (record.stop_reason, record.wake_at_ms) {
        (Some(_), _) => record.detail.clone(),
        (None, Some(at_ms)) => format!("waiting until {}", time::clock(at_ms)),
        (None, None) => format!("in its {} phase", record.phase),
    };
    page.item(Line::new().styled(style(record).bold(), headline(record)).plain(": "), &why);
    let mut facts = Vec::new();
    facts.extend((record.stat.files > 0).then(|| record.stat.to_string()));
    facts.extend((record.iterations > 0).then(|| count(record.iterations as usize, "iteration")));
    super::totals(page, facts, record.elapsed_ms, &record.usage, record.branch.as_deref());
    if let Some(landed) = &record.landed {
        page.line(
            Line::new()
                .dim("  landed on ")
                .plain(&landed.branch)
                .dim(format!(" as {:.12}", landed.commit)),
        );
    }
    if let Some(issue) = &record.issue {
        page.line(Line::new().dim("  issue ").plain(&issue.url));
    }
    if let Some(url) = record.pull_request.as_ref().and_then(|request| request.url.as_ref()) {
        page.line(Line::new().dim("  pull request ").plain(url));
    }
    if let Some(activity) = &record.activity {
        page.clipped(Line::new().dim("  last seen: ").plain(activity));
    }
    if record.waits_on_its_issue() {
        text_to_approve(page, record);
    }
    let diff = record.waiting.as_ref().map_or("", |request| &request.diff);
    if !diff.is_empty() {
        page.heading("Changes to the tests");
        let mut lines =
            diff.lines().filter(|line| !["diff ", "index "].iter().any(|it| line.starts_with(it)));
        for line in lines.by_ref().take(DIFF_LINES) {
            page.clipped(Line::new().dim("  │ ").plain(line));
        }
        more_lines(page, lines.count(), &format!("loope diff {}", record.id));
    }
}

/// No line is cut or left out, since an approval is for all of it.
fn text_to_approve(page: &mut Page, record: &Record) {
    let lines = count(record.requirement.lines().count(), "line");
    page.heading(&format!("What the agents would be given ({lines})"));
    for line in record.requirement.lines() {
        page.item(Line::new().dim("  │ "), line);
    }
}

/// The implementer's summary, and its reason for changing tests.
pub(crate) fn claims(page: &mut Page, record: &Record) {
    let reason =
        record.waiting.as_ref().map(|request| &request.said).filter(|said| !said.is_empty());
    for (heading, text) in [
        ("The implementer's summary", record.summary.as_ref()),
        ("The implementer's explanation", reason),
    ] {
        if let Some(text) = text {
            page.heading(heading);
            let mut lines = text.lines().filter(|line| !line.trim().is_empty());
            for line in lines.by_ref().take(DIFF_LINES) {
                page.item(Line::new().dim("  │ "), line);
            }
            more_lines(page, lines.count(), &format!("loope show {} --json", record.id));
        }
    }
}

pub(crate) fn evidence(page: &mut Page, record: &Record) {
    if !record.evidence.items.is_empty() {
        page.heading("Evidence");
    }
    for proof in &record.evidence.items {
        let label = Line::new().plain("  ").then(mark(proof.holds)).plain(" ");
        page.item(label, &format!("{}: {}", proof.name, proof.detail));
    }
}

/// The checks that failed after the last turn, each with the end of its output.
pub(crate) fn failing_checks(page: &mut Page, project: &Project, record: &Record) {
    let last_turn = record.steps.iter().filter(|step| step.iteration == record.iterations);
    // `resume --reload` may have replaced a check since.
    let is_current = |step: &&StepRecord| {
        record.evidence.items.iter().any(|it| Some(&it.name) == step.command.as_ref())
    };
    for check in last_turn
        .filter(is_current)
        .filter(|s| s.role == Role::Check && s.status == StepStatus::Failed)
    {
        page.heading("Failing check");
        let command = check.command.as_deref().unwrap_or_default();
        let ending = Some(&check.reason).filter(|reason| !reason.is_empty());
        let ending = ending.map(|reason| format!(" ({reason})")).unwrap_or_default();
        page.item(Line::new().dim("  $ "), &format!("{command}{ending}"));
        for line in step::output_end(project, &record.id, check, FAILURE_LINES) {
            page.clipped(Line::new().dim("  │ ").plain(line));
        }
    }
    failing_in_a_clone(page, record);
}

/// Such a check is no step, so the evidence has its output.
fn failing_in_a_clone(page: &mut Page, record: &Record) {
    let checks = record.evidence.items.iter().filter(|proof| proof.kind == ProofKind::Check);
    for check in checks.filter(|check| check.holds == Some(false) && check.step.is_none()) {
        page.heading("Failing in a fresh clone");
        page.item(Line::new().dim("  $ "), &check.name);
        for line in step::last_lines(&check.output, FAILURE_LINES) {
            page.clipped(Line::new().dim("  │ ").plain(line));
        }
    }
}
