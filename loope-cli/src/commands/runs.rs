use std::process::ExitCode;

use clap::Args;
use loope_invoke::record::{Record, RunKind};
use loope_invoke::text::{headline, title};

use crate::app::App;
use crate::failure::Result;
use crate::terminal::{self, COMMAND, Line, Page, Stream};
use crate::view::{number, outcome, time};

const LATEST: usize = 20;

#[derive(Args, Debug)]
pub(crate) struct Runs {
    /// List every run, not only the latest 20 that are not archived
    #[arg(long, short)]
    all: bool,
    /// Print every run's record, less its steps, as JSON
    #[arg(long)]
    json: bool,
}

impl Runs {
    pub(super) fn execute(self, app: &App) -> Result {
        let project = app.project()?;
        let mut listing =
            if self.all || self.json { project.runs()? } else { project.latest_runs(LATEST)? };
        listing.problems.iter().for_each(|problem| terminal::warn(&app.mask(problem)));
        let working = listing.records.iter_mut().filter(|record| record.stop_reason.is_none());
        working.for_each(|record| *record = project.up_to_date(record.clone()));
        let records = &listing.records;
        if self.json {
            terminal::print_listing(records)?;
        } else if records.is_empty() && listing.older == 0 {
            let first = app.command("run \"what you want done\"");
            Stream::Err.line(&Line::new().plain("No runs yet. Start one: ").styled(COMMAND, first));
        } else {
            let header = ["RUN", "OUTCOME", "STARTED", "TIME", "COST", "REQUIREMENT"];
            let header = header.map(|name| Line::new().dim(name)).into();
            let mut page = Page::new(Stream::Out);
            page.table(0, [header].into_iter().chain(records.iter().map(row)).collect());
            if listing.older > 0 {
                let more = Line::new().dim(format!("and {} more: ", listing.older));
                page.line(more.styled(COMMAND, app.command("runs --all")));
            }
            page.print();
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn row(record: &Record) -> Vec<Line> {
    let edits = (record.stat.files > 0)
        .then(|| record.stat.to_string())
        .filter(|_| record.stop_reason.is_none());
    let doing = [edits, record.activity.clone()].into_iter().flatten().map(|it| format!(" · {it}"));
    let doing: String = doing.collect();
    let caveat = match record.converged {
        _ if record.kind == RunKind::Landing => " (landing)",
        _ if record.kind == RunKind::Recheck => " (recheck)",
        _ if record.kind == RunKind::Review => " (review)",
        _ if record.dry_run => " (dry run)",
        _ if record.has_lost() => " (not chosen)",
        true if !record.checked => " (untested)",
        true if !record.untested_files.is_empty() => " (partly tested)",
        true if record.winner().is_some() => " (chosen)",
        _ if record.set.is_some() => " (candidate)",
        _ => "",
    };
    vec![
        Line::new().bold(number(record)),
        Line::new().styled(outcome::style(record), headline(record)).dim(caveat),
        Line::new().plain(time::date(record.started_at_ms)),
        Line::new().plain(time::span(record.elapsed_ms)),
        Line::new().plain(record.usage.cost_cell()),
        Line::new().plain(title(&record.requirement)).dim(doing),
    ]
}
