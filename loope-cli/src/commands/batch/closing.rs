//! How a batch went, and what to type next.

use std::ffi::OsString;
use std::path::Path;

use loope_invoke::batch::{BatchRecord, BatchStep, TaskRecord};
use loope_invoke::record::Record;
use loope_invoke::text::{listed, shell_quote};

use super::tasks;
use crate::app::{App, short_path};
use crate::terminal::{BAD, GOOD, Line, Page};
use crate::view::next::{self, Suggestion};
use crate::view::{count, number, outcome, time};

const HEADINGS: [&str; 5] = ["OUTCOME", "RUN", "TIME", "COST", "REQUIREMENT"];

/// `typed` is the command that runs the batch, where that is known.
pub(super) fn write(page: &mut Page, app: &App, batch: &BatchRecord, typed: Option<&[OsString]>) {
    if batch.rows().next().is_none() {
        return page.line(Line::new().plain("There is no task to do here."));
    }
    tasks::table(page, batch, &HEADINGS, cells);
    pull_requests(page, batch);
    tasks::left_out(page, &batch.left_out);
    page.gap();
    troubles(page, batch);
    page.gap();

    let style = if batch.exit_code() == 0 { GOOD } else { BAD };
    page.line(Line::new().styled(style.bold(), headline(batch)));
    page.line(Line::new().dim("  ").dim(facts(batch).join(" · ")));
    if !batch.report.is_empty() {
        page.line(Line::new().dim("  report ").plain(short_path(Path::new(&batch.report))));
    }
    next::print(page, suggestions(app, batch, typed));
}

/// The same for a batch that is still working.
pub(super) fn write_so_far(page: &mut Page, app: &App, batch: &BatchRecord) {
    tasks::table(page, batch, &HEADINGS, cells);
    page.gap();
    page.line(Line::new().bold("Working: ").plain(headline(batch)).plain(" so far"));
    let watch = app.command(&format!("watch {}", shell_quote(&batch.id)));
    next::print(page, vec![(watch, "follow it to its end".into())]);
}

fn cells(task: &TaskRecord) -> Vec<Line> {
    let of_run =
        |text: fn(&Record) -> String| Line::new().plain(task.run.as_ref().map_or("".into(), text));
    vec![
        outcome::of_task(task),
        of_run(|run| number(run).into()),
        of_run(|run| time::span(run.set_outcome().map_or(run.elapsed_ms, |set| set.elapsed_ms))),
        of_run(|run| run.usage_of_all().cost_cell()),
        Line::new().plain(&task.title),
    ]
}

fn pull_requests(page: &mut Page, batch: &BatchRecord) {
    let row = |task: &TaskRecord| {
        Some(vec![Line::new().bold(&task.id), Line::new().plain(task.pull_request.as_ref()?)])
    };
    let rows: Vec<_> = batch.rows().filter_map(row).collect();
    if !rows.is_empty() {
        page.heading("Pull requests");
        page.table(2, rows);
    }
}

fn headline(batch: &BatchRecord) -> String {
    let in_hand: Vec<_> = batch.tasks.iter().filter(|task| task.earlier.is_none()).collect();
    let all = count(in_hand.len(), "task");
    let done = batch.tasks_done();
    match &batch.branch {
        Some(branch) if batch.tasks.is_empty() => {
            format!("No task is open; the work is on {branch}")
        }
        Some(branch) => format!("{done} of {all} landed on {branch}"),
        None if in_hand.is_empty() => "No issue is new".into(),
        None => {
            let converged = in_hand.iter().filter(|task| task.converged()).count();
            format!("{converged} of {all} converged")
        }
    }
}

fn facts(batch: &BatchRecord) -> Vec<String> {
    let mut facts = vec![time::span(batch.elapsed_ms), batch.usage.to_string()];
    let (left, in_hand): (Vec<_>, Vec<_>) = batch.tasks.iter().partition(|it| it.earlier.is_some());
    if !left.is_empty() {
        facts.push(format!("{} worked on before", count(left.len(), "issue")));
    }
    let earlier = in_hand.iter().filter(|task| task.skipped && task.converged()).count();
    if earlier > 0 {
        facts.push(format!("{earlier} converged earlier"));
    }
    let pushed = batch.tasks.iter().filter(|task| task.pushed.is_some()).count();
    if pushed > 0 {
        facts.push(format!("{pushed} pushed"));
    }
    let landed = batch.rows().find(|task| task.landed.is_some());
    if let Some(branch) = landed.and_then(|task| task.pushed.as_ref()) {
        facts.push(format!("on the remote as {branch}"));
    }
    facts
}

/// Each reason once, with the tasks that it holds for.
fn troubles(page: &mut Page, batch: &BatchRecord) {
    let mut reasons: Vec<(&str, Vec<String>)> = Vec::new();
    for task in batch.rows() {
        let Some(why) = task.trouble() else { continue };
        match reasons.iter_mut().find(|(known, _)| *known == why) {
            Some((_, ids)) => ids.push(task.id.clone()),
            None => reasons.push((why, vec![task.id.clone()])),
        }
    }
    let lines = reasons.into_iter().map(|(why, ids)| format!("{}: {why}", listed(&ids)));
    for line in lines.chain(batch.problem.clone()) {
        page.item(Line::new().styled(BAD, "✗ "), &line);
    }
}

fn suggestions(app: &App, batch: &BatchRecord, typed: Option<&[OsString]>) -> Vec<Suggestion> {
    let mut suggestions = Vec::new();
    for (step, purpose) in batch.next_steps() {
        let with = |flags: &str| Some((again(app, typed?, flags), purpose.into()));
        match step {
            BatchStep::RunAgain => suggestions.extend(with("")),
            BatchStep::RunAgainWith(raise) => suggestions.extend(with(&next::flag(&raise))),
            BatchStep::AcceptSecrets(commits) => {
                let accept = app.command(&format!("accept-secrets {}", commits.join(" ")));
                suggestions.push((accept, purpose.into()));
            }
            BatchStep::OfRun(run, step) => {
                suggestions.extend(next::commands(app, run, vec![(step, purpose)]));
            }
            _ => {}
        }
    }
    suggestions
}

/// The command as it was `typed`, with `flags` added.
fn again(app: &App, typed: &[OsString], flags: &str) -> String {
    let mut words: Vec<_> = typed.iter().map(|word| shell_quote(&word.to_string_lossy())).collect();
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, flags.split_whitespace().map(Into::into));
    let pipe = if typed.iter().any(|word| word == "-") { "... | " } else { "" };
    app.mask(&format!("{pipe}loope {}", words.join(" ")))
}
