//! How runs look on a terminal.

pub(crate) mod candidates;
pub(crate) mod command;
pub(crate) mod findings;
pub(crate) mod handover;
pub(crate) mod knowledge;
pub(crate) mod loops;
pub(crate) mod next;
pub(crate) mod outcome;
pub(crate) mod step;
pub(crate) mod time;

use loope_invoke::Usage;
use loope_invoke::record::Record;

use crate::terminal::{BAD, GOOD, Line, Page};

/// The shortest name for a run: its number.
pub(crate) fn number(record: &Record) -> &str {
    number_of(&record.id)
}

/// The same from the run's id.
pub(crate) fn number_of(id: &str) -> &str {
    id.split('-').next().unwrap_or(id)
}

/// `1 file`, `2 files`.
pub(crate) fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// A tick, a cross, or a dot for what is neither.
pub(crate) fn mark(holds: Option<bool>) -> Line {
    match holds {
        Some(true) => Line::new().styled(GOOD, "✓"),
        Some(false) => Line::new().styled(BAD, "✗"),
        None => Line::new().dim("·"),
    }
}

/// The lines under a run's or loop's outcome: its `facts`, time and spend, then its branch.
fn totals(
    page: &mut Page,
    mut facts: Vec<String>,
    elapsed_ms: u64,
    usage: &Usage,
    branch: Option<&str>,
) {
    facts.extend([time::span(elapsed_ms), spend(usage)]);
    page.line(Line::new().dim("  ").dim(facts.join(" · ")));
    if let Some(branch) = branch {
        page.line(Line::new().dim("  on branch ").plain(branch));
    }
}

fn spend(usage: &Usage) -> String {
    if usage.total_tokens() > 0 { usage.to_string() } else { usage.cost_text() }
}

/// Says that `more` lines are not shown, and which `command` has them.
fn more_lines(page: &mut Page, more: usize, command: &str) {
    if more > 0 {
        page.item(Line::new().dim("  … "), &format!("{more} more of its lines: `{command}`"));
    }
}
