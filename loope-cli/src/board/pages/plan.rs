//! A batch's page: its tasks as a graph, and as a list.

use std::collections::HashMap;

use loope_invoke::batch::{BatchStatus, TaskRecord, TaskState};
use loope_invoke::record::Phase;
use loope_invoke::text::one_line;
use maud::{Markup, html};

use super::{Section, badge, figures, is_a_link, spend, tone};
use crate::board::{Board, Result};
use crate::view::count;

const MOST_DRAWN: usize = 200;
const MOST_LISTED: usize = 1_000;
/// A task's box, and the distance from one box to the next.
const BOX: (usize, usize) = (190, 46);
const STEP: (usize, usize) = (236, 58);

/// Where a task stands, as a tone and a few words.
fn state(task: &TaskRecord, batch: &BatchStatus) -> (&'static str, String) {
    match batch.state_of(task) {
        TaskState::Landed => ("good", "landed".into()),
        TaskState::Blocked => ("plain", format!("blocked by {}", task.blocked_by.join(", "))),
        TaskState::Working => ("busy", "working".into()),
        TaskState::Landing => ("busy", "landing".into()),
        TaskState::NotLanded => ("attention", "not landed".into()),
        TaskState::Stopped(phase) => (tone(phase), task.headline().to_lowercase()),
        TaskState::Queued => ("plain", "queued".into()),
        _ => ("plain", "not started".into()),
    }
}

/// Its column on the board, and how far it is.
pub(super) fn progress(batch: &BatchStatus) -> (Phase, String) {
    let record = &batch.record;
    let done = if record.branch.is_some() { "landed" } else { "converged" };
    (batch.phase(), format!("{} of {} {done}", record.tasks_done(), record.tasks.len()))
}

impl Board {
    pub(in crate::board) fn plan_page(&self, name: &str) -> Result<Markup> {
        let batch = self.project.batch_status(name)?;
        let record = &batch.record;
        let (phase, progress) = progress(&batch);
        let runs = record.rows().filter_map(|task| task.run.as_ref());
        let usage = if batch.is_live { runs.map(|run| run.usage).sum() } else { record.usage };
        let whole =
            record.review.iter().find_map(|review| review.run.as_ref()).filter(|run| run.converged);
        let content = html! {
            div.page {
                header.heading {
                    div.label { @if record.branch.is_some() { "A plan" } @else { "A batch" } }
                    h1 { (name) }
                    p.outcome {
                        (badge(tone(phase), &progress))
                        @if matches!(phase, Phase::Stopped | Phase::NeedsYou) {
                            span { @if phase == Phase::NeedsYou { "Answer what waits. " } "The rest goes on when " code { "loope batch" } " is run again." }
                        }
                        @if let Some(run) = whole { a href=(self.url(&["runs", &run.id], &[])) { "Read the whole change, and land it" } }
                    }
                    (figures(&[("Branch", record.branch.clone().unwrap_or_default()), ("Spend", spend(&usage))]))
                }
                @if record.tasks.len() <= MOST_DRAWN && record.tasks.iter().any(|task| !task.after.is_empty()) {
                    section #graph.panel { h2 { "Order" } div.graph tabindex="0" role="group" aria-label="The tasks as a graph" { (graph(&batch)) } }
                }
                section #tasks.panel {
                    h2 { (count(record.tasks.len(), "task")) }
                    ul.rows { @for task in record.rows().take(MOST_LISTED) { (self.task_row(task, &batch)) } }
                    @if record.tasks.len() > MOST_LISTED { p.muted.padded { "The batch's report has the rest." } }
                }
                @if !record.left_out.is_empty() {
                    section #left-out.panel {
                        h2 { "Left out" }
                        ul.rows { @for it in record.left_out.iter().take(MOST_LISTED) { li { div { (it.title) " " span.muted { (it.why) } } } } }
                        @if record.left_out.len() > MOST_LISTED { p.muted.padded { "and " (record.left_out.len() - MOST_LISTED) " more" } }
                    }
                }
            }
        };
        Ok(self.frame(name, Section::Other, content))
    }

    fn task_row(&self, task: &TaskRecord, batch: &BatchStatus) -> Markup {
        let (tone, words) = state(task, batch);
        let badge_says_it_all = matches!(
            batch.state_of(task),
            TaskState::Working | TaskState::Landing | TaskState::Blocked
        );
        let trouble = if badge_says_it_all { None } else { task.trouble() };
        html! {
            li id={ "task-" (task.id) } {
                span.label { (one_line(&task.id, 24)) }
                div {
                    @match &task.run {
                        Some(run) => a href=(self.url(&["runs", &run.id], &[])) { (loope_invoke::text::title(&run.requirement)) },
                        None => (task.title),
                    }
                    @if !task.after.is_empty() { " " span.muted { "after " (one_line(&task.after.join(", "), 200)) } }
                    @for url in task.pull_request.iter().filter(|url| is_a_link(url)) { " " a href=(url) rel="noreferrer" { "Its pull request" } }
                    @if let Some(why) = trouble { div.muted { (one_line(why, 400)) } }
                    @if let Some(proof) = &task.unproven { a href=(self.url(&["runs", &proof.id], &[])) { "Its landing" } }
                }
                (badge(tone, &words))
            }
        }
    }
}

/// Each task stands to the right of all that it comes after.
fn graph(batch: &BatchStatus) -> Markup {
    let tasks = &batch.record.tasks;
    let mut columns: HashMap<&str, usize> = HashMap::new();
    for _ in tasks {
        let before = columns.clone();
        for task in tasks {
            let after = task.after.iter().map(|id| columns.get(&**id).map_or(1, |it| it + 1));
            columns.insert(&task.id, after.max().unwrap_or(0));
        }
        if columns == before {
            break;
        }
    }
    let mut rows = HashMap::new();
    let mut corners = HashMap::new();
    for task in tasks {
        let column = columns[&*task.id];
        let row = rows.entry(column).or_insert(0);
        corners.insert(&*task.id, (column * STEP.0 + 1, *row * STEP.1 + 1));
        *row += 1;
    }
    let size = |side: fn(&(usize, usize)) -> usize| {
        corners.values().map(side).max().unwrap_or(0) + side(&BOX) + 1
    };
    html! {
        svg width=(size(|it| it.0)) height=(size(|it| it.1)) aria-hidden="true" {
            @for task in tasks {
                @let (x, y) = corners[&*task.id];
                @for (from_x, from_y) in task.after.iter().filter_map(|id| corners.get(&**id)) {
                    @let start = from_x + BOX.0;
                    @let bend = x.saturating_sub(24);
                    path d={ "M" (start) " " (from_y + BOX.1 / 2) "C" (start + 24) " " (from_y + BOX.1 / 2) " " (bend) " " (y + BOX.1 / 2) " " (x) " " (y + BOX.1 / 2) } {}
                }
            }
            @for task in tasks {
                @let (x, y) = corners[&*task.id];
                @let (tone, words) = state(task, batch);
                g.(tone) {
                    rect x=(x) y=(y) width=(BOX.0) height=(BOX.1) rx="8" {}
                    text x=(x + 10) y=(y + 19) { (one_line(&format!("{} {}", task.id, task.title), 24)) }
                    text.state x=(x + 10) y=(y + 36) { (one_line(&words, 28)) }
                }
            }
        }
    }
}
