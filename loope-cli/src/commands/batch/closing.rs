//! How a batch went, and what to type next.

use std::ffi::OsString;
use std::path::Path;

use loope_invoke::batch::{BatchRecord, LeftOut, TaskRecord};
use loope_invoke::record::{Record, StopReason};
use loope_invoke::text::shell_quote;

use crate::app::{App, short_path};
use crate::terminal::{BAD, GOOD, Line, Page};
use crate::view::next::{self, Suggestion};
use crate::view::{count, number, outcome, time};

const MOST_LEFT_OUT: usize = 30;

pub(super) fn write(page: &mut Page, app: &App, batch: &BatchRecord, typed: Option<Vec<OsString>>) {
    if batch.rows().next().is_none() {
        return page.line(Line::new().plain("There is no task to do here."));
    }
    let header = ["TASK", "AFTER", "OUTCOME", "RUN", "TIME", "COST", "REQUIREMENT"];
    let header = header.map(|name| Line::new().dim(name)).into();
    let mut rows: Vec<Vec<_>> = [header].into_iter().chain(batch.rows().map(row)).collect();
    if batch.tasks.iter().all(|task| task.after.is_empty()) {
        rows.iter_mut().for_each(|row| drop(row.remove(1)));
    }
    page.table(0, rows);
    left_out(page, &batch.left_out);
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
    let pushed =
        batch.rows().find(|task| task.landed.is_some()).and_then(|task| task.pushed.as_ref());
    facts.extend(pushed.map(|branch| format!("on the remote as {branch}")));
    let style = if batch.exit_code() == 0 { GOOD } else { BAD };
    let (all, landed) = (count(batch.tasks.len(), "task"), tally(|task| task.landed.is_some()));
    let is_dry = tally(|task| task.run.as_ref().is_some_and(|run| run.dry_run)) > 0;
    let headline = match &batch.branch {
        Some(branch) if is_dry => {
            format!("{} would land on {branch}", count(batch.tasks.len() - landed, "task"))
        }
        Some(branch) if batch.tasks.is_empty() => {
            format!("No task is open; the work is on {branch}")
        }
        Some(branch) => format!("{landed} of {all} landed on {branch}"),
        None => format!("{converged} of {all} converged"),
    };
    page.line(Line::new().styled(style.bold(), headline));
    page.line(Line::new().dim("  ").dim(facts.join(" · ")));
    page.line(Line::new().dim("  report ").plain(short_path(Path::new(&batch.report))));
    next::print(page, suggestions(app, batch, typed));
}

fn row(task: &TaskRecord) -> Vec<Line> {
    let cell =
        |text: fn(&Record) -> String| Line::new().plain(task.run.as_ref().map_or("".into(), text));
    vec![
        Line::new().bold(&task.id),
        Line::new().plain(task.after.join(" ")).clipped(24),
        outcome::of_task(task),
        cell(|run| number(run).into()),
        cell(|run| time::span(run.elapsed_ms)),
        cell(|run| run.usage.cost_text().trim_start_matches("cost ").into()),
        Line::new().plain(&task.title),
    ]
}

fn left_out(page: &mut Page, all: &[LeftOut]) {
    let (done, others): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.is_done());
    if !all.is_empty() {
        page.heading("Left out");
    }
    for LeftOut { title, why, .. } in others.iter().take(MOST_LEFT_OUT) {
        page.item(Line::new().dim("  · "), &format!("{title} ({why})"));
    }
    if let more @ 1.. = others.len().saturating_sub(MOST_LEFT_OUT) {
        page.item(Line::new().dim("  · "), &format!("{more} more, which the report lists"));
    }
    if !done.is_empty() {
        let titles = Vec::from_iter(done.iter().map(|it| it.title.clone()));
        page.item(
            Line::new().dim("  · "),
            &format!("{} (done)", loope_invoke::text::listed(&titles)),
        );
    }
}

/// Each reason once, with the tasks that it holds for.
fn troubles(page: &mut Page, batch: &BatchRecord) {
    let mut reasons: Vec<(&str, Vec<String>)> = Vec::new();
    for (task, why) in batch.rows().filter_map(|task| Some((task, task.trouble()?))) {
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

fn suggestions(app: &App, batch: &BatchRecord, typed: Option<Vec<OsString>>) -> Vec<Suggestion> {
    let runs = || batch.rows().flat_map(|task| task.run.iter().chain(&task.unproven));
    let again =
        |flags: &str, purpose: &str| Some((again(app, typed.as_ref()?, flags), purpose.into()));
    let mut next = Vec::new();
    if let Some(raise) = batch.raise() {
        next.extend(again(&next::flag(&raise), "go on with a higher cap"));
    } else if batch.interrupted && batch.exit_code() != 0 {
        next.extend(again("", "go on from where it stopped"));
    } else if batch.exit_code() != 0 {
        let failed = runs().find(|run| !run.converged);
        let purpose = match failed.and_then(|run| run.stop_reason) {
            Some(StopReason::AwaitingApproval) => "see what it waits for",
            Some(StopReason::NoChange) if batch.branch.is_some() => {
                "see why; if it needs no change, tick it in the plan"
            }
            _ => "see why it stopped",
        };
        let show = failed.map(|run| app.command(&format!("show {}", number(run))));
        next.extend(show.map(|command| (command, purpose.into())));
        // Running the batch again would not get these any further.
        let is_stuck =
            |run: &&Record| run.waiting.is_some() || run.lands.is_some() || run.is_whole_plan();
        if let Some(run) = failed.filter(is_stuck) {
            let goes_on = |(command, _): &Suggestion| {
                ["loope approve", "loope resume"].iter().any(|it| command.starts_with(it))
            };
            next.extend(next::after(app, run).into_iter().find(goes_on));
        }
        let is_last = failed.is_some_and(|run| run.is_whole_plan() && run.waiting.is_none());
        next.extend(again(
            "",
            if is_last { "then land what that has mended" } else { "go on with the rest" },
        ));
    }
    let (is_a_plan, mut converged) = (batch.branch.is_some(), runs().filter(|run| run.converged));
    if let Some(run) = converged.find(|run| !is_a_plan || run.is_whole_plan()) {
        next.extend(next::after(app, run).into_iter().take(if is_a_plan { 3 } else { 2 }));
    }
    next
}

/// The command as it was `typed`, with `flags` added.
fn again(app: &App, typed: &[OsString], flags: &str) -> String {
    let mut words: Vec<_> = typed.iter().map(|word| shell_quote(&word.to_string_lossy())).collect();
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, flags.split_whitespace().map(Into::into));
    app.mask(&format!("loope {}", words.join(" ")))
}
