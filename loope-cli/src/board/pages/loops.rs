//! A loop's page: its score by tick, above the outputs that are retained.

use loope_invoke::loops::{HaltReason, LoopRecord, LoopStatus, LoopStep, ScorePoint, TickOutcome};
use loope_invoke::retention::tick_index;
use loope_invoke::text::{one_line, title};
use maud::{Markup, html};

use super::{Section, badge, button, figures, file, prose, spend, tone};
use crate::board::{Board, Fields, Result};
use crate::view::time;

const TICKS_LISTED: usize = 50;
/// The chart's own units, and the margins around its plot.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 230.0;
const LEFT: f64 = 64.0;
const MARGIN: f64 = 24.0;

/// A loop's status as a tone and a few words.
pub(super) fn state(record: &LoopRecord) -> (&'static str, String) {
    match (record.status, record.halt_reason) {
        (LoopStatus::Running, _) if record.paused => ("busy", "pausing".into()),
        (LoopStatus::Idle | LoopStatus::Paused, _) => ("plain", record.status.to_string()),
        (LoopStatus::AwaitingApproval, _) => ("attention", "question".into()),
        (status, reason) => {
            (tone(record.phase), reason.map_or(status.to_string(), |reason| reason.to_string()))
        }
    }
}

impl Board {
    pub(in crate::board) fn loop_page(&self, name: &str, query: &Fields) -> Result<Markup> {
        let found = self.project.find_loop(name)?;
        let (record, outputs) = (found.status()?, found.outputs()?);
        let chosen = outputs.iter().find(|output| Some(output.as_str()) == query.get("file"));
        let chosen =
            chosen.or(outputs.iter().find(|output| output.ends_with(".diff"))).or(outputs.first());
        let link = |file: &str, page: u64| {
            self.url(&["loops", name], &[("file", file), ("page", &page.to_string())]) + "#work"
        };
        let groups = outputs.chunk_by(|a, b| tick_index(a) == tick_index(b)).take(TICKS_LISTED);
        let (tone, words) = state(&record);
        let limit = if record.max_iterations > 0 {
            format!(" of {}", record.max_iterations)
        } else {
            String::new()
        };
        let content = html! {
            div.page {
                header.heading {
                    div.label { "↻ " (name) }
                    h1 { (title(&record.goal)) }
                    p.outcome { (badge(tone, &words)) span { @if record.halt_reason == Some(HaltReason::Failures) { (one_line(&record.detail, 400)) } @else if !record.focus.is_empty() { "Next: " (one_line(&record.focus, 400)) } } }
                    (figures(&[
                        ("Branch", record.branch.clone().unwrap_or_default()),
                        ("Best score", record.best_score.map(short).unwrap_or_default()),
                        ("Ticks", format!("{}{limit}", record.iteration_count)),
                        ("Kept", record.kept_count.to_string()),
                        ("Time", time::span(record.elapsed_ms)),
                        ("Spend", spend(&record.usage)),
                    ]))
                }
                div #actions { (self.loop_actions(&record)) }
                section #scores.panel {
                    h2 {
                        "Score by tick" span.muted { @if record.minimize { "lower is better" } @else { "higher is better" } }
                        span.legend { span.good { "● kept" } span.muted { "○ reverted" } }
                    }
                    (chart(&record.scores))
                }
                details #history.panel {
                    summary { "The latest ticks" @if let Some(tick) = record.history.last() { " " span.muted { (tick.tick) " was " (tick.outcome) ": " (one_line(&tick.reason, 100)) } } }
                    ul.rows {
                        @for tick in record.history.iter().rev() {
                            li id={ "tick-" (tick.tick) } {
                                span.label { (tick.tick) }
                                div { (one_line(&tick.summary, 2_000)) " " span.muted { (one_line(&tick.reason, 2_000)) } }
                                (badge(match tick.outcome { TickOutcome::Kept => "good", TickOutcome::Failed => "bad", _ => "plain" }, tick.outcome.as_str()))
                            }
                        }
                    }
                }
                div #work.split {
                    nav #outputs.panel.list aria-label="Retained outputs" {
                        @for group in groups {
                            @let tick = tick_index(&group[0]).unwrap_or(0);
                            details id={ "outputs-" (tick) } open[chosen.is_some_and(|chosen| group.contains(chosen))] {
                                summary { "Tick " (tick) }
                                @for output in group {
                                    a id=(output) href=(link(output, 1)) data-stay aria-current=[(Some(output) == chosen).then_some("true")] {
                                        span.name { (output.split_once('-').map_or("", |(_, rest)| rest)) }
                                    }
                                }
                            }
                        }
                    }
                    section #detail.panel {
                        @match chosen {
                            Some(output) => {
                                h2 { (output) }
                                div id={ "file-" (output) } {
                                    (file::view(output, found.open_output(output)?, query.number("page").unwrap_or(1), &|page| link(output, page))?)
                                }
                            }
                            None => p.muted.padded { "No outputs yet. Take a tick with " code { "loope loop tick " (name) } },
                        }
                    }
                }
            }
        };
        Ok(self.frame(name, Section::Other, content))
    }

    fn loop_actions(&self, record: &LoopRecord) -> Markup {
        let action = |action: &str| self.url(&["loops", &record.name, action], &[]);
        html! {
            @for (step, _) in record.next_steps() { @match step {
                LoopStep::Watch if !record.paused => (button("pause", &action("pause"), "Pause")),
                LoopStep::Answer => section #approval.panel.approval {
                    h2 { "The loop asks" }
                    (prose(record.question.as_deref().unwrap_or_default()))
                    form #answer method="post" action=(action("approve")) {
                        input type="hidden" name="seen" value=(record.iteration_count);
                        label for="message" { "Your answer" }
                        textarea #message name="message" rows="2" {}
                        div.buttons { button.primary { "Approve and go on" } }
                    }
                },
                LoopStep::RaiseLimit => p.muted {
                    "To go on, raise its limit in " code { ".loope/loops/" (record.name) "/loop.json" }
                },
                LoopStep::Run => (button("resume", &action("resume"), "Run")),
                LoopStep::Watch | LoopStep::Resume => (button("resume", &action("resume"), "Resume")),
                _ => {}
            } }
        }
    }
}

/// A number with no more digits than the eye takes in.
fn short(number: f64) -> String {
    match number.abs() {
        size if size != 0.0 && !(1e-3..1e7).contains(&size) => format!("{number:.2e}"),
        _ => format!("{number:.4}").trim_end_matches('0').trim_end_matches('.').into(),
    }
}

fn chart(points: &[ScorePoint]) -> Markup {
    let Some((first, last)) = points.first().zip(points.last()) else {
        return html! { p.muted.padded { "No tick has been scored yet." } };
    };
    let scores = || points.iter().map(|point| point.score);
    let (low, high) = (scores().fold(f64::MAX, f64::min), scores().fold(f64::MIN, f64::max));
    let share = |value: f64, from: f64, to: f64| {
        Some((value - from) / (to - from)).filter(|share| share.is_finite()).unwrap_or(0.5)
    };
    let x = |tick: u64| {
        (LEFT + share(tick as f64, first.tick as f64, last.tick as f64) * (WIDTH - LEFT - MARGIN))
            .round()
    };
    let y = |score: f64| {
        (HEIGHT - 1.5 * MARGIN - share(score, low, high) * (HEIGHT - 2.5 * MARGIN)).round()
    };
    let steps =
        points.iter().filter(|point| point.kept).enumerate().map(|(nth, point)| match nth {
            0 => format!("M{} {}", x(point.tick), y(point.score)),
            _ => format!("H{}V{}", x(point.tick), y(point.score)),
        });
    let mut best: String = steps.collect();
    if !best.is_empty() {
        best += &format!("H{}", x(last.tick));
    }
    let radius = if points.len() > 120 { 2 } else { 4 };
    html! {
        svg.chart viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label="Score by tick" {
            @for score in [low, low.midpoint(high), high] {
                line.grid x1=(LEFT) x2=(WIDTH - MARGIN) y1=(y(score)) y2=(y(score)) {}
                text x=(LEFT - 12.0) y=(y(score) + 4.0) text-anchor="end" { (short(score)) }
            }
            @for point in points.iter().step_by(points.len().div_ceil(12)) {
                text x=(x(point.tick)) y=(HEIGHT - 10.0) text-anchor="middle" { @if point.tick == 0 { "base" } @else { (point.tick) } }
            }
            path.best d=(best) {}
            @for point in points {
                @let outcome = if point.kept { "kept" } else { "reverted" };
                circle.(outcome) cx=(x(point.tick)) cy=(y(point.score)) r=(radius) {
                    title { "Tick " (point.tick) ": " (point.score) ", " (outcome) }
                }
            }
        }
    }
}
