//! The candidates of a set, side by side: who won, why, and where they disagree.

use loope_invoke::record::{Candidate, Record};

use super::{mark, more_lines, number_of, time};
use crate::terminal::{ATTENTION, Line, Page};

const DISAGREEMENTS: usize = 5;

/// Nothing for a run that is on its own.
pub(crate) fn section(page: &mut Page, record: &Record) {
    if record.candidates.is_empty() {
        return;
    }
    page.heading("Candidates");
    page.table(2, record.candidates.iter().map(row).collect());
    let Some(set) = record.set_outcome() else { return };
    page.item(Line::new().plain("  "), &set.sentence());
    let together = format!("{} · {}", time::span(set.elapsed_ms), super::spend(&set.usage));
    page.line(Line::new().dim("  together: ").dim(together));

    if !set.disagreements.is_empty() {
        page.heading("Where they disagree");
    }
    for disagreement in set.disagreements.iter().take(DISAGREEMENTS) {
        page.item(Line::new().styled(ATTENTION, "  ≠ "), &disagreement.sentence());
    }
    let more = set.disagreements.len().saturating_sub(DISAGREEMENTS);
    more_lines(page, more, &format!("loope show {} --json", number_of(&set.lead)));
}

fn row(candidate: &Candidate) -> Vec<Line> {
    let is_stuck = candidate.stop_reason.is_some_and(|reason| reason.is_stuck());
    let holds = (candidate.chosen || is_stuck).then_some(candidate.chosen);
    vec![
        mark(holds).plain(" ").bold(number_of(&candidate.id)),
        Line::new().plain(&candidate.agent),
        Line::new().plain(candidate.usage.cost_cell()),
        Line::new().plain(candidate.outcome()),
    ]
}
