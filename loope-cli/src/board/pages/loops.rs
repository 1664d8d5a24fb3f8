//! A loop's page: its score by tick, above the outputs that are retained.

use loope_invoke::loops::{HaltReason, LoopRecord, LoopStatus, LoopStep, TickOutcome};
use loope_invoke::record::Phase;
use loope_invoke::retention::tick_index;
use loope_invoke::text::{one_line, title};
use maud::{Markup, html};

use super::chart::chart;
use super::diff::Marks;
use super::{Badge, Section, badge, button, figures, file, message_box, prose, spend, tone, whole};
use crate::board::{Board, Fields, Problem, Result};
use crate::view::time;

const TICKS_LISTED: usize = 50;

/// What a loop is doing, or why it is not.
pub(super) fn state(record: &LoopRecord) -> Badge {
    let has_failed = record.history.iter().all(|it| it.outcome == TickOutcome::Failed);
    match (record.status, record.halt_reason) {
        (LoopStatus::Running, _) if record.paused => ("busy", "pausing".into()),
        (LoopStatus::Running, _) => match record.rests_until_ms {
            Some(at_ms) => ("plain", format!("resting until {}", time::clock(at_ms))),
            None => ("busy", format!("tick {}", record.iteration_count + 1)),
        },
        (LoopStatus::AwaitingApproval, _) => ("attention", "question".into()),
        (_, Some(HaltReason::MaxIterations | HaltReason::Plateau))
            if record.phase == Phase::Stopped =>
        {
            ("bad", if has_failed { "every tick failed" } else { "nothing kept" }.into())
        }
        (_, Some(reason)) => (tone(record.phase), reason.as_str().replace('_', " ")),
        (status, None) => ("plain", status.to_string()),
    }
}

impl Board {
    pub(in crate::board) fn loop_page(&self, name: &str, query: &Fields) -> Result<Markup> {
        let found = self.project.find_loop(name)?;
        let (record, outputs) = match found.status() {
            Ok(record) => (record, found.outputs()?),
            Err(error) => return Ok(self.unreadable_loop_page(name, Problem::from(error))),
        };
        let usual = outputs.iter().find(|output| output.ends_with(".diff")).or(outputs.first());
        let chosen = query.get("file").map_or(usual, |file| outputs.iter().find(|it| *it == file));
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
                    p.outcome { (badge(tone, &words)) span { @if record.halt_reason.is_some() { (one_line(&record.detail, 400)) } @else if !record.focus.is_empty() { "Next: " (one_line(&record.focus, 400)) } } }
                    (figures(&[
                        ("Branch", record.branch.clone().unwrap_or_default()),
                        ("Best score", record.best_score.map(|score| score.to_string()).unwrap_or_default()),
                        ("Ticks", format!("{}{limit}", record.iteration_count)),
                        ("Kept", record.kept_count.to_string()),
                        ("Time", time::span(record.elapsed_ms)),
                        ("Spend", spend(&record.usage)),
                    ]))
                }
                div #actions { (self.late_failure(name)) (self.loop_actions(&record)) }
                (whole("goal", &record.goal))
                section #scores.panel {
                    h2 {
                        "Score by tick" span.muted { @if record.minimize { "lower is better" } @else { "higher is better" } }
                        span.legend { span.good { "● kept" } span.muted { "○ reverted" } span.muted { "× no score" } }
                    }
                    (chart(&record))
                }
                details #history.panel {
                    summary { "The latest ticks" @if let Some(tick) = record.history.last() { " " span.muted { "tick " (tick.tick) " " (tick.outcome) ": " (one_line(&tick.reason, 100)) } } }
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
                                    (file::view(output, found.open_output(output)?, (query.number("page").unwrap_or(1), &|page| link(output, page)), &Marks::default())?)
                                }
                            }
                            None if query.get("file").is_some() => p.muted.padded { "That file is no longer kept. The loop's retention removes the outputs of older ticks." },
                            None => p.muted.padded { "No outputs yet. Take a tick with " code { "loope loop tick " (name) } },
                        }
                    }
                }
            }
        };
        Ok(self.frame(name, Section::Other, content))
    }

    fn unreadable_loop_page(&self, name: &str, Problem(why): Problem) -> Markup {
        let content = html! {
            div.page { header.heading { div.label { "↻ " (name) } h1 { "Its files cannot be read" } } div.problem { (prose(&self.project.mask(&why))) } }
        };
        self.frame(name, Section::Other, content)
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
                        (message_box("Your answer"))
                        div.buttons { button.primary { @if record.paused { "Answer, and stay paused" } @else { "Answer and go on" } } }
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
