//! The columns.

use std::cmp::Reverse;
use std::sync::PoisonError;

use loope_invoke::record::{Phase, Record};
use loope_invoke::text::headline;
use maud::{Markup, html};

use super::cards::{Card, badges, batch_card, unreadable_loop_card};
use super::{Section, tone};
use crate::board::{Board, Fields, Result};
use crate::view::time;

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
const CARDS_AT_ONCE: u64 = 50;

/// The words of a search, each of which has to be somewhere.
struct Search(Vec<String>);

impl Search {
    fn finds(&self, texts: &[&str]) -> bool {
        self.0.iter().all(|word| texts.iter().any(|text| text.to_lowercase().contains(word)))
    }

    fn finds_run(&self, run: &Record) -> bool {
        self.0.is_empty() || {
            let (badges, branch) = (badges(run), run.branch.as_deref().unwrap_or_default());
            let own =
                [&run.id, &run.requirement, &run.agent, run.kind.as_str(), headline(run), branch];
            self.finds(&Vec::from_iter(
                own.into_iter()
                    .chain(run.agents.iter().map(|it| &**it))
                    .chain(badges.iter().map(|(_, words)| &**words)),
            ))
        }
    }
}

impl Board {
    /// The loops and batches that `search` finds, each with its column.
    fn other_cards(&self, search: &Search, oldest_ms: u64) -> Result<Vec<(Phase, Card)>> {
        let mut cards = Vec::new();
        let mut add = |phase, card: Card, more: &[&str]| {
            if search.finds(&[&card.words(), more].concat()) {
                cards.push((phase, card));
            }
        };
        for name in self.project.loops()? {
            match self.project.find_loop(&name).and_then(|found| found.status()) {
                Ok(it) => {
                    let more =
                        [&it.goal, it.status.as_str(), it.branch.as_deref().unwrap_or_default()];
                    add(it.phase, self.loop_card(&it), &more);
                }
                Err(error) => add(
                    Phase::Stopped,
                    unreadable_loop_card(&name, self.project.mask(&error.to_string())),
                    &[],
                ),
            }
        }
        let batches =
            self.project.batches()?.into_iter().flat_map(|name| self.project.batch_status(&name));
        for batch in batches.filter(|it| it.is_live || it.updated_at_ms >= oldest_ms) {
            let (phase, card) = batch_card(&batch);
            add(phase, card, &[]);
        }
        Ok(cards)
    }

    pub(in crate::board) fn overview(&self, query: &Fields) -> Result<Markup> {
        let typed = query.get("q").unwrap_or_default();
        let search = Search(typed.split_whitespace().map(str::to_lowercase).collect());
        let most = query.number("most").unwrap_or(CARDS_AT_ONCE);
        let oldest_ms =
            if typed.is_empty() { time::now_ms().saturating_sub(SHOWN_FOR_MS) } else { 0 };

        let mut problems = Vec::new();
        let all = self.runs.lock().unwrap_or_else(PoisonError::into_inner).refresh();
        let all = all.map_err(loope_invoke::Error::from)?.into_iter();
        let mut runs: Vec<_> =
            all.filter_map(|run| run.map_err(|e| problems.push(e.to_string())).ok()).collect();
        let others = self.other_cards(&search, oldest_ms)?;
        let is_empty = runs.is_empty() && others.is_empty() && typed.is_empty();

        runs.retain(|run| search.finds_run(run));
        let is_over = |run: &Record| matches!(run.phase, Phase::Done | Phase::Stopped);
        let matching = runs.len();
        runs.retain(|run| !is_over(run) || run.updated_at_ms >= oldest_ms);
        runs.sort_by_key(|run| Reverse(if is_over(run) { run.updated_at_ms } else { 0 }));
        let phases =
            || runs.iter().map(|run| run.phase).chain(others.iter().map(|(phase, _)| *phase));
        let count_in = |phase| phases().filter(|it| *it == phase).count() as u64;

        let more = self.url(&[], &[("q", typed), ("most", &most.saturating_mul(4).to_string())]);
        let column = |phase: Phase, name: &str| {
            let others =
                others.iter().filter(|(own, _)| *own == phase).map(|(_, card)| self.card(card));
            let runs = runs
                .iter()
                .filter(|run| run.phase == phase)
                .map(|run| self.card(&self.run_card(run)));
            let count = count_in(phase);
            html! {
                section.column.(tone(phase)).vacant[count == 0] id={ "column-" (phase) } aria-label=(name) {
                    h2 { (name) span.count { (count) } }
                    div.cards id={ "cards-" (phase) } {
                        @for card in others.chain(runs).take(most as usize) { (card) }
                        @if count > most { a.more href=(more) { (count - most) " more" } }
                    }
                }
            }
        };
        let content = html! {
            div #notes.notes {
                @for problem in problems.iter().take(5) { p.problem { (self.project.mask(problem)) } }
                @if !typed.is_empty() {
                    p { (phases().count()) " found for “" (typed) "”. " a href=(self.url(&[], &[])) { "Show the board" } }
                } @else if matching > runs.len() {
                    p { "Finished over 7 days ago, and found by search: " (matching - runs.len()) }
                }
            }
            @if is_empty {
                div #welcome.empty {
                    h1 { "Nothing has run here yet" }
                    p { a href=(self.url(&["new"], &[])) { "Start a run" } " here or in a terminal, and it appears as it works." }
                    pre { "loope run --verify-cmd \"cargo test\" \"Add a --verbose flag\"" }
                    pre { "loope loop create tidy --template self-improvement\nloope loop run tidy" }
                }
            } @else {
                div #board.board.found[!typed.is_empty()] { @for (phase, name) in COLUMNS { (column(phase, name)) } }
            }
        };
        let title = match count_in(Phase::NeedsYou) {
            0 => "Board".into(),
            waiting => format!("({waiting}) Board"),
        };
        Ok(self.frame(&title, Section::Board { search: typed }, content))
    }
}
