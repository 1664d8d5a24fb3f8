//! How standing loops look on a terminal.

use loope_invoke::Loop;
use loope_invoke::loops::{HaltReason, LoopRecord, LoopStatus, LoopStep, TickOutcome, TickRecord};
use loope_invoke::record::Phase;
use loope_invoke::text::shell_quote;

use crate::app::{App, short_path};
use crate::terminal::{ATTENTION, BAD, COMMAND, GOOD, Line, PLAIN, Page};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const LONGEST_SPARKLINE: usize = 60;

/// `running`, or `halted (plateau)`.
pub(crate) fn state(record: &LoopRecord) -> Line {
    let style = match (record.status, record.halt_reason) {
        (LoopStatus::Running, _) => COMMAND,
        (LoopStatus::Idle, _) => PLAIN,
        (_, Some(HaltReason::Failures)) => BAD,
        (_, Some(HaltReason::Budget) | None) => ATTENTION,
        _ if record.phase == Phase::Stopped => BAD,
        _ => GOOD,
    };
    let line = Line::new().styled(style.bold(), record.status.as_str().replace('_', " "));
    match record.halt_reason {
        Some(reason) => line.plain(format!(" ({reason})")),
        None if record.rests_until_ms.is_some() => line.plain(" (resting)"),
        None => line,
    }
}

/// Where it stands, why, and what it took.
pub(crate) fn summary(page: &mut Page, record: &LoopRecord) {
    let why = &record.detail;
    let label = Line::new().bold(&record.name).plain(" is ").then(state(record));
    page.item(label.plain(if why.is_empty() { "" } else { ": " }), why);
    let ticks = match (record.iteration_count, record.max_iterations) {
        (1, 0) => "1 tick".into(),
        (taken, 0) => format!("{taken} ticks"),
        (taken, most) => format!("{taken} of {most} ticks"),
    };
    let mut facts = vec![ticks, format!("{} kept", record.kept_count)];
    facts.extend(record.best_score.map(|best| format!("best score {best}")));
    super::totals(page, facts, record.elapsed_ms, &record.usage, record.branch.as_deref());
}

/// The goal, the latest ticks and, for a terminal of some `width`, the scores.
pub(crate) fn details(page: &mut Page, record: &LoopRecord, width: Option<usize>) {
    for (heading, text) in [("Goal", &record.goal), ("Next focus", &record.focus)] {
        if !text.is_empty() {
            page.heading(heading);
            page.item(Line::new().plain("  "), text);
        }
    }
    let scores: Vec<_> = record.scores.iter().map(|point| point.score).collect();
    if let (Some(width), [first, .., last]) = (width, &scores[..]) {
        page.heading(if record.minimize { "Scores (lower is better)" } else { "Scores" });
        let (first, last) = (format!("  {first} "), format!(" {last}"));
        let room = width.saturating_sub(first.len() + last.len()).clamp(2, LONGEST_SPARKLINE);
        page.line(Line::new().dim(first).styled(COMMAND, sparkline(&scores, room)).dim(last));
    }
    if !record.history.is_empty() {
        page.heading("Latest ticks");
    }
    for record in &record.history {
        page.clipped(Line::new().plain("  ").then(tick(record)).plain(&record.reason));
        if !record.summary.is_empty() {
            page.clipped(Line::new().dim("    ").dim(&record.summary));
        }
    }
}

/// `tick 3 kept: `, for its reason to follow.
pub(crate) fn tick(record: &TickRecord) -> Line {
    let style = match record.outcome {
        TickOutcome::Kept => GOOD,
        TickOutcome::Reverted => ATTENTION,
        _ => BAD,
    };
    Line::new().bold(format!("tick {} ", record.tick)).styled(style, record.outcome).plain(": ")
}

/// At most `room` bars, from the first score to the last.
fn sparkline(scores: &[f64], room: usize) -> String {
    let bars = scores.len().min(room);
    let at = |bar: usize| bar * (scores.len() - 1) / (bars - 1).max(1);
    // Halved, so that the distance between any two is finite.
    let shown: Vec<_> = (0..bars).map(|bar| scores[at(bar)] / 2.0).collect();
    let low = shown.iter().copied().fold(f64::MAX, f64::min);
    let span = shown.iter().copied().fold(f64::MIN, f64::max) - low;
    let height = |score: f64| if span > 0.0 { ((score - low) / span * 7.0).round() } else { 3.0 };
    shown.into_iter().map(|score| BARS[height(score) as usize]).collect()
}

pub(crate) fn definition_path(of: &Loop) -> String {
    short_path(&of.dir().join("loop.json"))
}

/// The commands to type now.
pub(crate) fn next(page: &mut Page, app: &App, of: &Loop, record: &LoopRecord) {
    let say = |verb: &str, flags: &str, purpose: &str| {
        (app.command(&format!("loop {verb} {}{flags}", record.name)), purpose.to_owned())
    };
    let edit =
        |purpose: &str| (format!("$EDITOR {}", shell_quote(&definition_path(of))), purpose.into());
    let command = |(step, purpose)| match step {
        LoopStep::Watch => Some(say("log", " --follow", purpose)),
        LoopStep::Answer => Some(say("approve", " --message \"...\"", purpose)),
        LoopStep::Run => Some(say("run", "", purpose)),
        LoopStep::RaiseLimit => Some(edit(purpose)),
        LoopStep::ReadLog => Some(say("log", "", purpose)),
        LoopStep::Resume => Some(say("resume", "", purpose)),
        _ => None,
    };
    let mut next: Vec<_> = record.next_steps().into_iter().filter_map(command).collect();
    if let Some(branch) = record.branch.as_ref().filter(|_| record.kept_count > 0) {
        let log = format!("log --patch {}", shell_quote(&format!("HEAD..{branch}")));
        next.push((app.git_command(&log), "read what was kept".into()));
    }
    super::next::print(page, next);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sparkline_spans_its_scores_and_fits_its_room() {
        assert_eq!(sparkline(&[1.0, 8.0, 2.0], 60), "▁█▂");
        assert_eq!(sparkline(&[5.0, 5.0], 60), "▄▄");
        assert_eq!(sparkline(&[f64::MIN, f64::MAX], 60), "▁█");
        assert_eq!(sparkline(&(0..500).map(f64::from).collect::<Vec<_>>(), 8), "▁▂▃▄▅▆▇█");
    }
}
