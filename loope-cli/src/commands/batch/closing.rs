//! How a batch went, and what to type next.

use std::path::Path;

use loope_invoke::batch::{BatchRecord, TaskRecord};
use loope_invoke::record::{Record, StopReason};
use loope_invoke::text::shell_quote;

use crate::app::{App, short_path};
use crate::terminal::{BAD, GOOD, Line, Page};
use crate::view::next::{self, Suggestion};
use crate::view::{count, number, outcome, time};

pub(super) fn write(page: &mut Page, app: &App, batch: &BatchRecord) {
    if batch.tasks.is_empty() {
        return page.line(Line::new().plain("This shard has no tasks."));
    }
    let header = ["TASK", "OUTCOME", "RUN", "TIME", "COST", "REQUIREMENT"];
    let header = header.map(|name| Line::new().dim(name)).into();
    page.table(0, [header].into_iter().chain(batch.tasks.iter().map(row)).collect());
    page.gap();
    troubles(page, batch);
    page.gap();

    let tally = |holds: fn(&TaskRecord) -> bool| batch.tasks.iter().filter(|t| holds(t)).count();
    let converged = tally(TaskRecord::converged);
    let mut facts = vec![time::span(batch.elapsed_ms), batch.usage.to_string()];
    for (n, what) in [
        (tally(|task| task.skipped && task.converged()), "converged earlier"),
        (tally(|task| task.pushed.is_some()), "pushed"),
    ] {
        facts.extend((n > 0).then(|| format!("{n} {what}")));
    }
    let style = if batch.exit_code() == 0 { GOOD } else { BAD };
    let headline = format!("{converged} of {} converged", count(batch.tasks.len(), "task"));
    page.line(Line::new().styled(style.bold(), headline));
    page.line(Line::new().dim("  ").dim(facts.join(" · ")));
    page.line(Line::new().dim("  report ").plain(short_path(Path::new(&batch.report))));
    next::print(page, suggestions(app, batch));
}

fn row(task: &TaskRecord) -> Vec<Line> {
    let cell =
        |text: fn(&Record) -> String| Line::new().plain(task.run.as_ref().map_or("".into(), text));
    vec![
        Line::new().bold(&task.id),
        outcome::of_task(task),
        cell(|run| number(run).into()),
        cell(|run| time::span(run.elapsed_ms)),
        cell(|run| run.usage.cost_text().trim_start_matches("cost ").into()),
        Line::new().plain(&task.title),
    ]
}

/// Each reason once, with the tasks that it holds for.
fn troubles(page: &mut Page, batch: &BatchRecord) {
    let mut reasons: Vec<(&str, Vec<String>)> = Vec::new();
    for (task, why) in batch.tasks.iter().filter_map(|task| Some((task, task.trouble()?))) {
        match reasons.iter_mut().find(|(known, _)| *known == why) {
            Some((_, ids)) => ids.push(task.id.clone()),
            None => reasons.push((why, vec![task.id.clone()])),
        }
    }
    for (why, ids) in reasons {
        let whose = loope_invoke::text::listed(&ids);
        page.item(Line::new().styled(BAD, "✗ "), &format!("{whose}: {why}"));
    }
}

fn suggestions(app: &App, batch: &BatchRecord) -> Vec<Suggestion> {
    let runs = || batch.tasks.iter().filter_map(|task| task.run.as_ref());
    let mut next = Vec::new();
    if let Some(raise) = batch.raise() {
        next.push((again(app, &next::flag(&raise)), "go on with a higher cap".into()));
    } else if batch.interrupted && batch.exit_code() != 0 {
        next.push((again(app, ""), "go on from where it stopped".into()));
    } else if batch.exit_code() != 0 {
        let failed = runs().find(|run| !run.converged);
        let purpose = match failed.and_then(|run| run.stop_reason) {
            Some(StopReason::AwaitingApproval) => "see what it waits for",
            _ => "see why it stopped",
        };
        let show = failed.map(|run| app.command(&format!("show {}", number(run))));
        next.extend(show.map(|command| (command, purpose.into())));
        next.push((again(app, ""), "try the rest again".into()));
    }
    if let Some(run) = runs().find(|run| run.converged) {
        next.extend(next::after(app, run).into_iter().take(2));
    }
    next
}

/// This command as it was typed, with `flags` added.
fn again(app: &App, flags: &str) -> String {
    let mut words: Vec<_> =
        std::env::args_os().skip(1).map(|word| shell_quote(&word.to_string_lossy())).collect();
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, flags.split_whitespace().map(Into::into));
    app.mask(&format!("loope {}", words.join(" ")))
}
