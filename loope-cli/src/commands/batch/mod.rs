//! `loope batch`: many requirements side by side.

mod closing;
mod preview;
mod tasks;

use std::env;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use loope_invoke::batch::{BatchRecord, Shard};
use loope_invoke::read_text;
use serde::Serialize;

use super::detach::{self, Detach};
use crate::app::App;
use crate::detach::WORKER_FLAG;
use crate::failure::Result;
use crate::feed::Feed;
use crate::flags::{Flags, OfRun, Output};
use crate::terminal::{self, Page, Stream};
use crate::{open_files, signals};

pub(super) const HELP: &str = "\
--max-cost, --max-tokens and --max-time bound the whole batch; other settings apply to each task.
Running it again skips the tasks that converged and resumes those that were cut off.
--dry-run shows how the file is read, and starts and stores nothing.

Exit codes: 0 all converged, 1 some did not, 2 wrong usage, 130 interrupted.";

#[derive(Args, Debug)]
// Both are refused, with the reason.
#[command(mut_arg("in_place", |arg| arg.hide(true)), mut_arg("branch", |arg| arg.hide(true)))]
pub(crate) struct Batch {
    /// A Markdown plan or list, JSON Lines, prd.json, tasks.json, or a folder of Markdown files;
    /// `-` reads stdin
    #[arg(required_unless_present = "issues")]
    file: Option<PathBuf>,
    /// Take each open GitHub issue with this label as a task, unless it has been worked on
    #[arg(long, value_name = "LABEL", conflicts_with_all = ["file", "into", "tag"])]
    issues: Option<String>,
    /// Land each task on this branch [default, if tasks come after each other: loope/FILE]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Which tag of a Task Master file to take [default: the only one with open tasks]
    #[arg(long, value_name = "TAG")]
    tag: Option<String>,
    /// How many tasks run at once
    #[arg(long, short, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    /// Take only share K of N even shares of the tasks
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Publish each result's branch on this git remote
    #[arg(long, value_name = "REMOTE", group = "publish")]
    push: Option<String>,
    /// Open a pull request for each result as it ends; for a plan, one for the whole
    #[arg(long, group = "publish")]
    pr: bool,
    /// With --push or --pr, skip your pre-push hook
    #[arg(long, requires = "publish")]
    no_verify: bool,
    #[command(flatten)]
    settings: Flags<OfRun>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    detach: Detach,
}

impl Batch {
    pub(super) fn execute(self, app: &App) -> Result {
        let project = app.project()?;
        let file = self.file.unwrap_or_default();
        let piped = if file == Path::new("-") { Some(piped_tasks(app)?) } else { None };
        if self.detach.needs_a_worker(app) {
            return detach::start(app, piped.as_deref(), self.output);
        }
        let batch = match (self.issues, piped) {
            (Some(label), _) => project.batch_of_issues(label),
            (None, Some(text)) => project.batch_of_text("stdin", text),
            (None, None) => project.batch(file),
        };
        let mut batch = batch.flags(self.settings.layer).jobs(self.jobs.into());
        if let Some(shard) = self.shard {
            batch = batch.shard(shard);
        }
        if let Some(remote) = self.push {
            batch = batch.push(remote);
        }
        if self.pr {
            batch = batch.pull_requests();
        }
        if let Some(branch) = self.into {
            batch = batch.land_on(branch);
        }
        if let Some(tag) = self.tag {
            batch = batch.tag(tag);
        }
        open_files::allow(batch.open_files());
        let feed = Feed::of_work(app, &signals::watch()?, self.output.quiet)?;
        let record = batch.run(&feed.controls().no_verify(self.no_verify))?;
        drop(feed);
        let typed = env::args_os().skip(1).skip_while(|word| word == WORKER_FLAG);
        report(app, &record, self.output, Some(typed.collect()))
    }
}

fn piped_tasks(app: &App) -> Result<String> {
    match app.starter().and_then(|starter| starter.input()) {
        Some(text) => Ok(text.into()),
        None => Ok(read_text(&mut io::stdin().lock(), "stdin")?),
    }
}

#[derive(Serialize)]
struct Shown<'a> {
    working: bool,
    #[serde(flatten)]
    record: &'a BatchRecord,
}

/// Shows the batch called `name` as it stands.
pub(super) fn show(app: &App, name: &str, as_json: bool) -> Result {
    let status = app.project()?.batch_status(name)?;
    if as_json {
        terminal::print_json(&Shown { working: status.is_live, record: &status.record })?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut page = Page::new(Stream::Out);
    if status.is_live {
        closing::write_so_far(&mut page, app, &status.record);
    } else {
        closing::write(&mut page, app, &status.record, None);
    }
    page.print();
    Ok(ExitCode::SUCCESS)
}

/// `typed` is the command that runs the batch, where that is known.
pub(super) fn report(
    app: &App,
    record: &BatchRecord,
    output: Output,
    typed: Option<Vec<OsString>>,
) -> Result {
    if !output.quiet {
        Stream::Err.write("\n");
    }
    if output.json {
        terminal::print_json(record)?;
    }
    let mut page = Page::new(if output.json { Stream::Err } else { Stream::Out });
    if record.dry_run {
        preview::write(&mut page, record);
    } else {
        closing::write(&mut page, app, record, typed.as_deref());
    }
    page.print();
    Ok(ExitCode::from(record.exit_code()))
}
