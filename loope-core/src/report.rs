//! `report.md`: the page to read in the morning and paste into a pull request.

use std::fmt::Write;
use std::time::Duration;

use crate::record::{Finding, FindingState, ProofKind, Record, Severity, StopReason};
use crate::text::{code_span, duration_text, fenced, head, markdown_inline, one_line, printable};

const LONGEST_REQUIREMENT: usize = 4_000;

/// The first line of a requirement that has words, for titles and commit subjects.
pub fn title(requirement: &str) -> String {
    let lines = requirement.lines().map(|line| line.trim_start_matches(['#', ' ']).trim());
    one_line(lines.into_iter().find(|line| !line.is_empty()).unwrap_or_default(), 72)
}

/// The outcome in a few words.
pub fn headline(record: &Record) -> &'static str {
    match record.stop_reason {
        None => "Running",
        Some(StopReason::Converged) => "Converged",
        Some(StopReason::Designed) => "Designed",
        Some(StopReason::MaxIters) => "Out of iterations",
        Some(StopReason::Stalled) => "Stalled",
        Some(StopReason::NoChange) => "No change",
        Some(StopReason::StepFailed) => "Failed",
        Some(StopReason::TimedOut) => "Timed out",
        Some(StopReason::Budget) => "Over budget",
        Some(StopReason::Rejected) => "Rejected",
        Some(StopReason::AwaitingApproval) => "Waiting for you",
        Some(StopReason::Interrupted) => "Interrupted",
    }
}

pub fn markdown(record: &Record) -> String {
    let mut page = format!("# {}\n\n", markdown_inline(&title(&record.requirement)));
    // Writing to a `String` cannot fail.
    let _ = summary(&mut page, record)
        .and_then(|()| evidence(&mut page, record))
        .and_then(|()| findings(&mut page, record))
        .and_then(|()| steps(&mut page, record));
    page
}

fn time(ms: u64) -> String {
    duration_text(Duration::from_millis(ms))
}

fn summary(page: &mut String, record: &Record) -> std::fmt::Result {
    writeln!(page, "**{}**: {}\n", headline(record), markdown_inline(&record.detail))?;
    let base = if record.base_uncommitted { " (holds uncommitted work)" } else { "" };
    writeln!(page, "- Run: {}", code_span(&record.id))?;
    if let Some(branch) = &record.branch {
        writeln!(page, "- Branch: {}", code_span(branch))?;
    }
    writeln!(page, "- Tree: `{}` ({})", record.tree, record.stat)?;
    writeln!(page, "- Base: `{}`{base}", record.base)?;
    writeln!(page, "- Time: {}; iterations: {}", time(record.elapsed_ms), record.iterations)?;
    writeln!(page, "- Spend: {}", record.usage)?;
    let workspace = match record.warm {
        _ if record.in_place => "in place",
        Some(true) => "build caches were warm",
        Some(false) => "build caches were cold",
        None => "none was taken",
    };
    writeln!(page, "- Workspace: {workspace}")?;
    if title(&record.requirement) != record.requirement.trim() {
        let shown = head(&record.requirement, LONGEST_REQUIREMENT);
        let cut = if shown.len() < record.requirement.len() {
            "\nThe rest is in `run.json`.\n"
        } else {
            ""
        };
        write!(page, "\n## Requirement\n\n{}{cut}", fenced("text", &printable(shown)))?;
    }
    Ok(())
}

fn evidence(page: &mut String, record: &Record) -> std::fmt::Result {
    if !record.evidence.items.is_empty() {
        writeln!(page, "\n## Evidence\n\n| | Kind | What | Result |\n|---|---|---|---|")?;
    }
    for proof in &record.evidence.items {
        let mark = proof.holds.map_or("·", |holds| if holds { "✓" } else { "✗" });
        let name = match proof.kind {
            ProofKind::Check => code_span(&proof.name).replace('|', "\\|"),
            _ => markdown_inline(&proof.name),
        };
        writeln!(
            page,
            "| {mark} | {} | {name} | {} |",
            proof.kind,
            markdown_inline(&proof.detail)
        )?;
    }
    if !record.notes.is_empty() {
        writeln!(page, "\n## Worth knowing\n")?;
    }
    record.notes.iter().try_for_each(|note| writeln!(page, "- {}", markdown_inline(note)))
}

fn findings(page: &mut String, record: &Record) -> std::fmt::Result {
    let section = |finding: &Finding| match (finding.state, finding.severity) {
        (FindingState::Open, Severity::Defect) => "Still open",
        (FindingState::Resolved, _) => "Caught and fixed",
        (FindingState::Dismissed, _) => "Dismissed",
        (FindingState::Open, _) => "Reviewers' notes",
    };
    for heading in ["Still open", "Caught and fixed", "Dismissed", "Reviewers' notes"] {
        let members = record.findings.iter().filter(|finding| section(finding) == heading);
        for (index, finding) in members.enumerate() {
            if index == 0 {
                writeln!(page, "\n## {heading}\n")?;
            }
            let place = finding.place().map(|at| code_span(&at) + " ").unwrap_or_default();
            writeln!(page, "- **{}** {place}{}", finding.id, markdown_inline(&finding.text))?;
            if let Some(reason) = &finding.reason {
                writeln!(page, "  - Ruling: {}", markdown_inline(reason))?;
            }
        }
    }
    Ok(())
}

fn steps(page: &mut String, record: &Record) -> std::fmt::Result {
    if !record.steps.is_empty() {
        writeln!(page, "\n## Steps\n\n| # | Role | Agent | Status | Time | Spend |")?;
        writeln!(page, "|---|---|---|---|---|---|")?;
    }
    record.steps.iter().try_for_each(|step| {
        let spend = if step.attempts.is_empty() { String::new() } else { step.usage.to_string() };
        let (agent, time) = (markdown_inline(&step.agent), time(step.elapsed_ms));
        writeln!(
            page,
            "| {} | {} | {agent} | {} | {time} | {spend} |",
            step.id, step.role, step.status
        )
    })
}
