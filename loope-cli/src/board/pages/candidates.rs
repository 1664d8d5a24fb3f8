//! The candidates of a set, side by side: who won, why, and the tests that tell them apart.

use loope_invoke::record::{Candidate, Disagreement, Record};
use loope_invoke::text::{one_line, printable};
use maud::{Markup, html};

use super::{Badge, badge, cost, spend};
use crate::board::Board;
use crate::view::{number_of, time};

/// What the run is in its set, if it has one.
pub(super) fn standing(run: &Record) -> Option<Badge> {
    let number = run.set.as_ref()?.number;
    Some(match run.winner() {
        Some(_) if run.has_lost() => ("plain", "not chosen".into()),
        Some(_) => ("good", "chosen".into()),
        None => ("plain", format!("candidate {number}")),
    })
}

impl Board {
    /// Nothing for a run that is on its own.
    pub(super) fn candidates(&self, run: &Record) -> Markup {
        let set = run.set_outcome();
        let disagreements = set.map_or(&[][..], |set| &set.disagreements);
        html! {
            @if !run.candidates.is_empty() {
                section #candidates.panel.wide {
                    h2 {
                        "Candidates"
                        @if let Some(set) = set { span.muted { "together " (time::span(set.elapsed_ms)) ", " (spend(&set.usage)) } }
                    }
                    @if let Some(set) = set { p #why.padded { (one_line(&set.sentence(), 2_000)) } }
                    div.rivals { @for candidate in &run.candidates { (self.candidate(candidate, run)) } }
                    @if !disagreements.is_empty() {
                        h2 { "Where they disagree" span.muted { "the requirement may leave this open" } }
                        ul #disagreements.rows { @for it in disagreements { (disagreement(it)) } }
                    }
                }
            }
        }
    }

    /// `shown` is the run whose page this is.
    fn candidate(&self, candidate: &Candidate, shown: &Record) -> Markup {
        let id = &candidate.id;
        let stat = self.project.record(id).ok().map(|run| run.stat).filter(|stat| stat.files > 0);
        let tone = match candidate.stop_reason {
            _ if candidate.chosen => "good",
            None => "busy",
            Some(reason) if reason.is_stuck() => "bad",
            Some(_) => "plain",
        };
        html! {
            a.card id={ "candidate-" (id) } href=(self.url(&["runs", id], &[])) aria-current=[(*id == shown.id).then_some("page")] {
                div.head { span.label { (number_of(id)) } (badge(tone, candidate.ending())) }
                div.title { (one_line(&candidate.agent, 100)) }
                div.activity { (candidate.votes_against().unwrap_or_else(|| one_line(&candidate.detail, 160))) }
                div.foot { span { @if let Some(stat) = stat { (stat) } } span { (cost(&candidate.usage)) } }
            }
        }
    }
}

fn disagreement(disagreement: &Disagreement) -> Markup {
    let sentence = disagreement.sentence();
    // The sentence has the test's name between its only two backticks.
    let (test, rest) = sentence.trim_start_matches('`').split_once('`').unwrap_or(("", &sentence));
    html! { li { span.mark.attention { "≠" } div { code { (printable(test)) } (rest) } } }
}
