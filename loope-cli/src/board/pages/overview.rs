//! The columns.

use std::cmp::Reverse;
use std::sync::PoisonError;

use loope_invoke::loops::{LoopRecord, LoopStatus};
use loope_invoke::record::{Phase, Record, StepStatus};
use loope_invoke::text::{headline, one_line, title};
use maud::{Markup, html};

use super::{Section, badge, cost, file, tone};
use crate::board::{Board, Fields, Result};
use crate::view::{number, time};

const COLUMNS: [(Phase, &str); 7] = [
    (Phase::Design, "Design"),
    (Phase::Implement, "Implement"),
    (Phase::Check, "Check"),
    (Phase::Review, "Review"),
    (Phase::NeedsYou, "Needs you"),
    (Phase::Done, "Done"),
    (Phase::Stopped, "Stopped"),
];
const SHOWN_FOR_MS: u64 = 7 * 24 * 3_600_000;
const CARDS_AT_ONCE: u64 = 100;

struct Card {
    /// The path of its page.
    path: [String; 2],
    label: String,
    title: String,
    /// What it is doing, or how it ended, as a tone and a few words.
    state: Option<(&'static str, String)>,
    activity: String,
    agent: String,
    elapsed_ms: u64,
    cost: String,
}

impl Board {
    pub(in crate::board) fn overview(&self, query: &Fields) -> Result<Markup> {
        let search = query.get("q").unwrap_or_default();
        let words: Vec<_> = search.split_whitespace().map(str::to_lowercase).collect();
        let matches = |texts: &[&str]| {
            words.iter().all(|word| texts.iter().any(|text| text.to_lowercase().contains(word)))
        };
        let most = query.number("most").unwrap_or(CARDS_AT_ONCE);

        let mut problems = Vec::new();
        let all = self
            .runs
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .refresh()
            .map_err(loope_invoke::Error::from)?;
        let mut runs: Vec<_> = all
            .into_iter()
            .filter_map(|run| run.map_err(|e| problems.push(e.to_string())).ok())
            .collect();
        let status = |name: &String| self.project.find_loop(name)?.status();
        let loops = self.project.loops()?;
        let mut loops: Vec<_> = loops
            .iter()
            .filter_map(|name| status(name).map_err(|e| problems.push(e.to_string())).ok())
            .collect();
        let is_empty = runs.is_empty() && loops.is_empty();

        loops.retain(|it| matches(&[&it.name, &it.goal, it.status.as_str()]));
        runs.retain(|it| {
            matches(&[
                &it.id,
                &it.requirement,
                &it.agent,
                headline(it),
                it.branch.as_deref().unwrap_or_default(),
            ])
        });
        let is_over = |run: &Record| matches!(run.phase, Phase::Done | Phase::Stopped);
        let (matching, oldest) = (runs.len(), time::now_ms().saturating_sub(SHOWN_FOR_MS));
        runs.retain(|run| !search.is_empty() || !is_over(run) || run.updated_at_ms >= oldest);
        runs.sort_by_key(|run| Reverse(if is_over(run) { run.updated_at_ms } else { 0 }));
        let waiting = runs
            .iter()
            .map(|run| run.phase)
            .chain(loops.iter().map(|it| it.phase))
            .filter(|&phase| phase == Phase::NeedsYou)
            .count();

        let more = self.url(&[], &[("q", search), ("most", &most.saturating_mul(4).to_string())]);
        let column = |phase: Phase, name: &str| {
            let (loops, runs) = (
                loops.iter().filter(|it| it.phase == phase),
                runs.iter().filter(|it| it.phase == phase),
            );
            let count = (loops.clone().count() + runs.clone().count()) as u64;
            let cards = loops
                .map(|it| self.loop_card(it))
                .chain(runs.map(|run| self.run_card(run)))
                .take(most as usize);
            html! {
                section.column.(tone(phase)).vacant[count == 0] id={ "column-" (phase) } aria-label=(name) {
                    h2 { (name) span.count { (count) } }
                    div.cards id={ "cards-" (phase) } {
                        @for card in cards { (self.card(&card)) }
                        @if count > most { a.more href=(more) { (count - most) " more" } }
                    }
                }
            }
        };
        let content = html! {
            div #notes.notes {
                @for problem in problems.iter().take(5) { p.problem { (self.project.mask(problem)) } }
                @if !search.is_empty() {
                    p { (runs.len() + loops.len()) " found for “" (search) "”. " a href=(self.url(&[], &[])) { "Show the board" } }
                } @else if matching > runs.len() {
                    p { "Finished over 7 days ago, and found by search: " (matching - runs.len()) }
                }
            }
            @if is_empty {
                div #welcome.empty {
                    h1 { "Nothing has run here yet" }
                    p { "Start something in this project, and it appears here as it works." }
                    pre { "loope run --verify-cmd \"cargo test\" \"Add a --verbose flag\"" }
                    pre { "loope loop create tidy --template self-improvement\nloope loop run tidy" }
                }
            } @else {
                div #board.board { @for (phase, name) in COLUMNS { (column(phase, name)) } }
            }
        };
        let title = if waiting > 0 { format!("({waiting}) Board") } else { "Board".into() };
        Ok(self.frame(&title, Section::Board { search }, content))
    }

    fn card(&self, card: &Card) -> Markup {
        let [kind, id] = &card.path;
        html! {
            a.card id={ (kind) "-" (id) } href=(self.url(&[kind, id], &[])) {
                div.head { span.label { (card.label) } @if let Some((tone, words)) = &card.state { (badge(tone, words)) } }
                div.title { (card.title) }
                div.activity { (one_line(&card.activity, 160)) }
                div.foot { span { (card.agent) } span { (time::span(card.elapsed_ms.div_ceil(1000).saturating_mul(1000))) } @if !card.cost.is_empty() { span { (card.cost) } } }
            }
        }
    }

    fn run_card(&self, run: &Record) -> Card {
        let (state, activity, working_for) = match run.stop_reason {
            None => {
                let state =
                    (run.iterations > 1).then(|| ("busy", format!("turn {}", run.iterations)));
                (state, self.activity(run), time::now_ms().saturating_sub(run.updated_at_ms))
            }
            Some(_) => {
                let state = match &run.waiting {
                    Some(request) => ("attention", request.point.to_string()),
                    None if run.dry_run => ("plain", "dry run".into()),
                    None if run.converged && !run.checked => ("attention", "not tested".into()),
                    None => (tone(run.phase), headline(run).to_lowercase()),
                };
                let proven = run.converged && run.checked;
                (
                    Some(state),
                    if proven {
                        format!("Checked and reviewed: {}", run.stat)
                    } else {
                        run.detail.clone()
                    },
                    0,
                )
            }
        };
        Card {
            path: ["runs".into(), run.id.clone()],
            label: number(run).into(),
            title: title(&run.requirement),
            state,
            activity,
            agent: run.agent.clone(),
            elapsed_ms: run.elapsed_ms.saturating_add(working_for),
            cost: cost(&run.usage),
        }
    }

    /// What a working run did last.
    pub(super) fn activity(&self, run: &Record) -> String {
        let Some(step) = run.steps.iter().rfind(|step| step.status == StepStatus::Running) else {
            return run.wake_at_ms.map_or("Preparing, or running gates".into(), |at| {
                format!("Waiting until {}", time::clock(at))
            });
        };
        let events = self.project.open_run_file(&run.id, &format!("{}/events.jsonl", step.dir));
        let latest = events.ok().flatten().and_then(file::latest_event);
        latest.or(step.command.clone()).unwrap_or(format!("The {} is starting", step.role))
    }

    fn loop_card(&self, record: &LoopRecord) -> Card {
        let latest = record
            .history
            .last()
            .map(|tick| format!("Tick {} {}: {}", tick.tick, tick.outcome, tick.reason));
        let state = match record.status {
            LoopStatus::Running => ("busy", format!("tick {}", record.iteration_count + 1)),
            _ => super::loops::state(record),
        };
        Card {
            path: ["loops".into(), record.name.clone()],
            label: format!("↻ {}", record.name),
            title: title(&record.goal),
            state: Some(state),
            activity: record
                .question
                .clone()
                .or_else(|| self.tick_activity(record))
                .or(latest)
                .unwrap_or("No tick yet".into()),
            agent: record.agent.clone(),
            elapsed_ms: record.elapsed_ms,
            cost: cost(&record.usage),
        }
    }

    /// What the agent of the tick in flight did last.
    fn tick_activity(&self, record: &LoopRecord) -> Option<String> {
        let roles: &[&str] = match record.phase {
            Phase::Implement => &["implement"],
            Phase::Review => &["orchestrate", "verify"],
            _ => return None,
        };
        let (found, tick) =
            (self.project.find_loop(&record.name).ok()?, record.iteration_count + 1);
        let events = |role| found.open_output(&format!("tick{tick}-{role}-events.jsonl")).ok()?;
        roles.iter().find_map(events).and_then(file::latest_event)
    }
}
