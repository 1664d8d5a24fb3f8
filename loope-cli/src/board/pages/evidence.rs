//! Why to believe a run's outcome: its summary, its tests by name, its evidence and its findings.

use std::io::{BufRead, BufReader, Read};

use loope_invoke::record::{
    Finding, FindingState, MissedMutant, ProofKind, Record, Severity, Tests,
};
use loope_invoke::text::{one_line, printable, strip_colours};
use maud::{Markup, html};

use super::{badge, prose, whole};
use crate::board::Board;

/// Of each list of tests.
const SHOWN_AT_FIRST: usize = 8;
const LARGEST_SEARCHED: u64 = 32 << 20;
const LINES_AFTER: usize = 30;
const MOST_LINES: usize = 300;

impl Board {
    pub(super) fn proof(&self, run: &Record) -> Markup {
        html! {
            @if let Some(summary) = &run.summary {
                section #claim.panel.wide { h2 { "Summary" span.muted { "by the implementer; the proof is below" } } (prose(summary)) }
            }
            @if let Some(tests) = &run.tests { (self.tests(run, tests)) }
            section #evidence.panel {
                h2 { "Evidence" }
                @if run.evidence.items.is_empty() { p.muted.padded { "Nothing has been checked or judged yet." } }
                ul.rows {
                    @for proof in &run.evidence.items {
                        li {
                            @match proof.holds {
                                Some(true) => span.mark.good role="img" aria-label="for" { "✓" },
                                Some(false) => span.mark.bad role="img" aria-label="against" { "✗" },
                                None => span.mark.muted role="img" aria-label="neither" { "·" },
                            }
                            div {
                                @match proof.step {
                                    Some(step) => a href=(self.step_url(run, step, &[])) data-stay { (one_line(&proof.name, 300)) },
                                    None => span { (one_line(&proof.name, 300)) },
                                }
                                " " span.muted { (one_line(&proof.detail, 2_000)) }
                                @if !proof.output.is_empty() { div.output.code tabindex="0" { (prose(&proof.output)) } }
                            }
                        }
                    }
                }
            }
            section #findings.panel {
                h2 { "Findings" span.count { (run.findings.len()) } }
                @if run.findings.is_empty() { p.muted.padded { "No review has found anything." } }
                ul.rows { @for finding in &run.findings { (finding_row(finding, "finding")) } }
                @if !run.notes.is_empty() {
                    h2 #notes { "Notes" }
                    ul.rows { @for note in &run.notes { li { div { (one_line(note, 2_000)) } } } }
                }
            }
            (whole("requirement", &run.requirement))
        }
    }

    fn tests(&self, run: &Record, tests: &Tests) -> Markup {
        let lists = [
            ("broken", "bad", &tests.broken),
            ("missing", "bad", &tests.missing),
            ("fixed", "good", &tests.fixed),
            ("new", "good", &tests.new),
            ("known", "attention", &tests.known),
            ("confined", "attention", &tests.stopped_by_sandbox),
            ("flaky", "attention", &tests.flaky),
        ];
        let links = |ids: &[String]| {
            html! {
                @for id in ids { a.code href=(self.step_url(run, 0, &[("test", id)])) data-stay { (one_line(id, 300)) } }
            }
        };
        html! {
            section #tests.panel.wide {
                h2 { "Tests by name" span.muted { (tests.passed) " passing" @if tests.unlisted > 0 { "; " (tests.unlisted) " more belong in these lists" } } }
                ul.rows {
                    @for (name, tone, ids) in lists.into_iter().filter(|(.., ids)| !ids.is_empty()) {
                        @let (first, rest) = ids.split_at(ids.len().min(SHOWN_AT_FIRST));
                        li id={ "tests-" (name) } {
                            (badge(tone, &format!("{} {name}", ids.len())))
                            div.names { (links(first)) @if !rest.is_empty() { details { summary { (rest.len()) " more" } div.names { (links(rest)) } } } }
                        }
                    }
                }
            }
        }
    }

    /// What the checks printed about the test `id`, with the work, its original tests, and the base.
    pub(super) fn test_output(&self, run: &Record, id: &str) -> Markup {
        let name = id.rsplit("::").next().unwrap_or(id);
        let sources = run.evidence.items.iter().filter_map(|proof| {
            let step = run
                .steps
                .iter()
                .find(|step| proof.kind == ProofKind::Check && Some(step.id) == proof.step);
            let log = step.and_then(|step| {
                self.project.open_run_file(&run.id, &format!("{}/output.log", step.dir)).ok()?
            });
            let lines =
                log.map_or_else(|| around(name, proof.output.as_bytes()), |log| around(name, log));
            (step.is_some() || !lines.is_empty()).then_some((proof, lines))
        });
        let log = |nth| format!("baseline/check-{nth}-output.log");
        let logs = (1..).map_while(|nth| self.project.open_run_file(&run.id, &log(nth)).ok()?);
        let on_the_base = logs.map(|log| around(name, log)).filter(|lines| !lines.is_empty());
        let marked = |lines: Vec<String>| {
            html! {
                pre.text { @for line in lines { @if names(&line, name) { mark { (line) } } @else { (line) } "\n" } }
            }
        };
        html! {
            h2 { (one_line(id, 300)) }
            @for (proof, lines) in sources {
                p.padded {
                    @if lines.is_empty() { "It is not named in " } @else { "From " }
                    @match proof.step {
                        Some(step) => a href=(self.step_url(run, step, &[])) data-stay { "the output of " (one_line(&proof.name, 100)) },
                        None => { "the run with the " (proof.name) },
                    }
                }
                @if lines.is_empty() { p.muted.padded { "Its result came from the runner itself, which may print nothing of a test that passes." } }
                @else { (marked(lines)) }
            }
            @for lines in on_the_base { p.padded { "On the base, before the work" } (marked(lines)) }
        }
    }
}

/// Whether `line` has `name`, and not just as a part of another.
fn names(line: &str, name: &str) -> bool {
    let is_of_a_name = |c: char| c.is_alphanumeric() || c == '_';
    line.match_indices(name).any(|(at, _)| {
        !line[..at].ends_with(is_of_a_name) && !line[at + name.len()..].starts_with(is_of_a_name)
    })
}

/// The lines of `output` that have `name`, and those just after.
fn around(name: &str, output: impl Read) -> Vec<String> {
    let lines = BufReader::new(output.take(LARGEST_SEARCHED)).split(b'\n').map_while(Result::ok);
    let mut left = 0;
    let near = lines.filter_map(|line| {
        let line = String::from_utf8_lossy(&line);
        left = if names(&line, name) { LINES_AFTER } else { usize::saturating_sub(left, 1) };
        (left > 0).then(|| {
            printable(&loope_invoke::text::start_of(&strip_colours(&line), 2_000)).to_string()
        })
    });
    near.take(MOST_LINES).collect()
}

/// For the diff, below the line that it is about.
pub(super) fn missed_mutant_row(missed: &MissedMutant) -> Markup {
    html! {
        li.mutant {
            div {
                @if missed.to.is_empty() { "Every test passes without this line." }
                @else { "Every test passes with " code { (one_line(&missed.to, 400)) } " in its place." }
            }
            (badge("attention", "missed"))
        }
    }
}

/// `place` keeps its id apart from that of the same finding elsewhere on the page.
pub(super) fn finding_row(finding: &Finding, place: &str) -> Markup {
    let (tone, state) = match (finding.state, finding.severity) {
        (FindingState::Open, Severity::Defect) => ("bad", "open".into()),
        (FindingState::Open, _) => ("plain", "note".into()),
        (FindingState::Resolved, _) => ("good", "resolved".into()),
        (state, _) => ("plain", state.to_string()),
    };
    html! {
        li id={ (place) "-" (finding.id) } {
            span.label { (finding.id) }
            div {
                (prose(&finding.text))
                @if let Some(place) = finding.place() { code { (one_line(&place, 300)) } }
                @if let Some(reason) = &finding.reason { div.muted { (prose(reason)) } }
            }
            (badge(tone, &state))
        }
    }
}
