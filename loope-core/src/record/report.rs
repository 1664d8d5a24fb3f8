//! `report.md`: the page to read in the morning and paste into a pull request.

use std::fmt::Write;
use std::time::Duration;

use super::candidate::short_name;
use super::{Finding, FindingState, Point, ProofKind, Record, Severity, StopReason, Tests};
use crate::text::{code_span, duration_text, fenced, head, markdown_inline, one_line, printable};

const LONGEST_REQUIREMENT: usize = 4_000;
const LONGEST_OUTPUT: usize = 4_000;
const MOST_TESTS: usize = 20;

/// The first line of a requirement that has words, for titles and commit subjects. Front matter,
/// comments and fences are passed over.
pub fn title(requirement: &str) -> String {
    let text = requirement.trim_start_matches('\u{feff}').trim_start();
    let after = |(open, close): (&str, &str)| {
        let inside =
            text.strip_prefix(open).filter(|it| open == "<!--" || it.starts_with(['\n', '\r']))?;
        inside.split_once(close)
    };
    let parts = [("---", "\n---"), ("+++", "\n+++"), ("<!--", "-->")].into_iter().find_map(after);
    let (front, body) = parts.unwrap_or(("", text));
    let lines =
        body.lines().chain(front.lines()).map(|line| line.trim_start_matches(['#', ' ']).trim());
    let has_words = |line: &&str| line.contains(char::is_alphanumeric) && !line.starts_with("```");
    one_line(
        lines
            .clone()
            .find(has_words)
            .or(lines.clone().find(|it| !it.is_empty()))
            .unwrap_or_default(),
        72,
    )
}

/// The outcome in a few words.
pub fn headline(record: &Record) -> &'static str {
    match record.stop_reason {
        None => "Running",
        Some(_) if record.discarded.is_some() => "Discarded",
        Some(StopReason::Converged) if record.landed.is_some() => "Landed",
        Some(reason) => reason.headline(),
    }
}

pub fn markdown(record: &Record) -> String {
    let opening = record.summary.as_ref().unwrap_or(&record.requirement);
    let mut page = format!("# {}\n\n", markdown_inline(&title(opening)));
    if let Some(summary) = &record.summary {
        let paragraphs = summary.split("\n\n").skip(1).flat_map(|it| it.split("\n- "));
        page.extend(paragraphs.map(|paragraph| format!("> {}\n>\n", prose(paragraph))));
        page += "> *So says the implementer. The evidence is below.*\n\n";
    }
    // Writing to a `String` cannot fail.
    let _ = summary(&mut page, record)
        .and_then(|()| candidates(&mut page, record))
        .and_then(|()| evidence(&mut page, record))
        .and_then(|()| record.tests.as_ref().map_or(Ok(()), |it| tests(&mut page, it)))
        .and_then(|()| missed_mutants(&mut page, record))
        .and_then(|()| notes(&mut page, record))
        .and_then(|()| findings(&mut page, record))
        .and_then(|()| steps(&mut page, record));
    page
}

fn time(ms: u64) -> String {
    duration_text(Duration::from_millis(ms))
}

/// One inert line, in which `code` still shows as code.
fn prose(text: &str) -> String {
    let line = one_line(text, usize::MAX);
    let parts: Vec<_> = line.split('`').collect();
    let inner = parts.get(1..parts.len() - 1).unwrap_or_default();
    if parts.len() % 2 == 0 || inner.iter().any(|part| part.trim().is_empty()) {
        return markdown_inline(&line);
    }
    let render = |(nth, part): (usize, &&str)| {
        let space = |is_there: bool| if is_there { " " } else { "" };
        let (before, after) = (space(part.starts_with(' ')), space(part.ends_with(' ')));
        match nth % 2 {
            0 => format!("{before}{}{after}", markdown_inline(part)),
            _ => code_span(part),
        }
    };
    parts.iter().enumerate().map(render).collect()
}

/// The same for a table, where a bar ends a cell even inside code.
fn cell(text: &str) -> String {
    if text.contains('|') { markdown_inline(text) } else { prose(text) }
}

fn summary(page: &mut String, record: &Record) -> std::fmt::Result {
    let colon = if record.detail.is_empty() { "" } else { ": " };
    writeln!(page, "**{}**{colon}{}\n", headline(record), prose(&record.detail))?;
    if let Some(request) = &record.waiting {
        let answer = if request.point == Point::Question { " --message ANSWER" } else { "" };
        let approve = code_span(&format!("loope approve {}{answer}", record.id));
        let reject = code_span(&format!("loope reject {}", record.id));
        writeln!(page, "Go on with {approve}, or end it with {reject}.\n")?;
        if !request.said.is_empty() {
            writeln!(
                page,
                "The implementer says:\n\n{}",
                fenced("text", &printable(&request.said))
            )?;
        }
        if !request.diff.is_empty() {
            writeln!(page, "{}", fenced("diff", &printable(&request.diff)))?;
        }
    }
    let base = if record.base_uncommitted { " (holds uncommitted work)" } else { "" };
    writeln!(page, "- Run: {}", code_span(&record.id))?;
    if let Some(issue) = &record.issue {
        writeln!(page, "- Issue: {}", code_span(&issue.url))?;
    }
    if let Some(branch) = &record.branch {
        writeln!(page, "- Branch: {}", code_span(branch))?;
    }
    if let Some(landed) = &record.landed {
        writeln!(page, "- Landed: on {}, as `{}`", code_span(&landed.branch), landed.commit)?;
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
    if record.summary.is_some() || title(&record.requirement) != record.requirement.trim() {
        // Whoever is to approve a text has to see all of it.
        let room = if record.waits_on_its_issue() { usize::MAX } else { LONGEST_REQUIREMENT };
        let shown = head(&record.requirement, room);
        let cut = if shown.len() < record.requirement.len() {
            "\nThe rest is in `run.json`.\n"
        } else {
            ""
        };
        write!(page, "\n## Requirement\n\n{}{cut}", fenced("text", &printable(shown)))?;
    }
    Ok(())
}

fn candidates(page: &mut String, record: &Record) -> std::fmt::Result {
    let Some(set) = record.set_outcome() else { return Ok(()) };
    writeln!(page, "\n## Candidates\n\n{}\n", prose(&set.sentence()))?;
    writeln!(page, "| Run | Agent | Outcome | Branch | Spend |\n|---|---|---|---|---|")?;
    for candidate in &record.candidates {
        writeln!(
            page,
            "| {} | {} | {} | {} | {} |",
            short_name(&candidate.id),
            markdown_inline(&candidate.agent),
            candidate.outcome(),
            candidate.branch.iter().map(|it| cell(&format!("`{it}`"))).collect::<String>(),
            candidate.usage,
        )?;
    }
    writeln!(page, "\nTogether: {}, {}", time(set.elapsed_ms), set.usage)?;
    if !set.disagreements.is_empty() {
        writeln!(page, "\nWhere they disagree, the requirement may leave something open:\n")?;
    }
    set.disagreements.iter().try_for_each(|it| writeln!(page, "- {}", prose(&it.sentence())))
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
        writeln!(page, "| {mark} | {} | {name} | {} |", proof.kind, cell(&proof.detail))?;
    }
    for proof in record.evidence.items.iter().filter(|proof| !proof.output.trim().is_empty()) {
        let what = match proof.kind {
            ProofKind::Check => format!("{} fails", code_span(&proof.name)),
            _ => format!("the {} fail", markdown_inline(&proof.name)),
        };
        let shown = head(proof.output.trim_end(), LONGEST_OUTPUT);
        let cut = if shown.len() < proof.output.trim_end().len() { "\n[…]" } else { "" };
        write!(page, "\nHow {what}:\n\n{}", fenced("text", &(printable(shown).to_string() + cut)))?;
    }
    Ok(())
}

fn tests(page: &mut String, tests: &Tests) -> std::fmt::Result {
    let lists = [
        ("Broken", &tests.broken),
        ("Missing", &tests.missing),
        ("Failing on the base too", &tests.known),
        ("Stopped by the sandbox", &tests.stopped_by_sandbox),
        ("Flaky", &tests.flaky),
        ("Fixed", &tests.fixed),
        ("New", &tests.new),
    ];
    for (index, (kind, ids)) in lists.iter().filter(|(_, ids)| !ids.is_empty()).enumerate() {
        if index == 0 {
            writeln!(page, "\n## Tests\n")?;
        }
        let shown: Vec<_> = ids.iter().take(MOST_TESTS).map(|id| code_span(id)).collect();
        let more = if ids.len() > MOST_TESTS { "; `run.json` has more" } else { "" };
        writeln!(page, "- {kind}: {}{more}", shown.join(", "))?;
    }
    Ok(())
}

fn missed_mutants(page: &mut String, record: &Record) -> std::fmt::Result {
    for (index, missed) in record.mutants.iter().flat_map(|it| &it.missed).enumerate() {
        if index == 0 {
            writeln!(page, "\n## Faults that no test notices\n")?;
            writeln!(
                page,
                "Loope put each into the change for a moment. None is in the result.\n"
            )?;
        }
        let [place, from, to] = [&missed.place(), &missed.from, &missed.to].map(|it| code_span(it));
        let becomes = if missed.to.is_empty() { "dropped".into() } else { format!("as {to}") };
        writeln!(page, "- {place}: {from} {becomes}")?;
    }
    Ok(())
}

fn notes(page: &mut String, record: &Record) -> std::fmt::Result {
    let is_evidence = |note: &str| record.evidence.items.iter().any(|proof| proof.detail == note);
    for (index, note) in record.notes.iter().filter(|note| !is_evidence(note)).enumerate() {
        if index == 0 {
            writeln!(page, "\n## Worth knowing\n")?;
        }
        writeln!(page, "- {}", prose(note))?;
    }
    Ok(())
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
            writeln!(page, "- **{}** {place}{}", finding.id, prose(&finding.text))?;
            if let Some(reason) = &finding.reason {
                writeln!(page, "  - Ruling: {}", prose(reason))?;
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
        let stage = step.stage.as_ref().filter(|stage| *stage != "review");
        let stage = stage.map(|stage| format!(" ({})", markdown_inline(stage))).unwrap_or_default();
        writeln!(
            page,
            "| {} | {}{stage} | {agent} | {} | {time} | {spend} |",
            step.id, step.role, step.status
        )
    })
}

#[test]
fn code_stays_code_and_nothing_else_is_markup() {
    assert_eq!(prose("`make <x>` fails\n*badly*"), r"`make <x>` fails \*badly\*");
    assert_eq!(prose(r"\`a` <b>"), r"\\`a` &lt;b>");
    assert_eq!(prose("one ` <b>"), r"one \` &lt;b>");
    assert_eq!(prose("```x```"), r"\`\`\`x\`\`\`");
}

#[test]
fn a_title_has_words() {
    for start in [
        "",
        "---\r\nkind: task\r\n---\r\n\r\n# ",
        "<!-- a\nnote -->\n",
        "```text\n",
        "---\n",
        "***\n",
    ] {
        assert_eq!(title(&format!("{start}Add it\nMore")), "Add it", "{start}");
    }
}
