//! `loope batch`: many requirements side by side.

mod closing;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use loope_invoke::batch::{BatchRecord, Shard};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::app::App;
use crate::failure::Result;
use crate::feed::Feed;
use crate::flags::{Flags, OfRun, Output};
use crate::signals;
use crate::terminal::{self, Page, Stream};

pub(super) const HELP: &str = "\
--max-cost, --max-tokens and --max-time bound the whole batch; other settings apply to each task.
Running it again skips the tasks that converged and resumes those that were cut off.

Exit codes: 0 all converged, 1 some did not, 2 wrong usage, 130 interrupted.";

#[derive(Args, Debug)]
// Both are refused, with the reason.
#[command(mut_arg("in_place", |arg| arg.hide(true)), mut_arg("branch", |arg| arg.hide(true)))]
pub(crate) struct Batch {
    /// JSON Lines (id, requirement, settings), a Markdown task list, or a folder of Markdown files
    file: PathBuf,
    /// How many tasks run at once
    #[arg(long, short, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    /// Take only share K of N even shares of the tasks
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Publish each result's branch on this git remote
    #[arg(long, value_name = "REMOTE")]
    push: Option<String>,
    #[command(flatten)]
    settings: Flags<OfRun>,
    #[command(flatten)]
    output: Output,
}

impl Batch {
    pub(super) fn execute(self, app: &App) -> Result {
        let project = app.project()?;
        let mut batch = project.batch(&self.file).flags(self.settings.layer).jobs(self.jobs.into());
        if let Some(shard) = self.shard {
            batch = batch.shard(shard);
        }
        if let Some(remote) = self.push {
            batch = batch.push(remote);
        }
        allow_open_files(batch.open_files());
        let feed = Feed::start(project, &signals::watch()?, self.output.quiet)?;
        let record = batch.run(&feed.controls())?;
        drop(feed);
        report(app, &record, self.output)
    }
}

pub(super) fn report(app: &App, record: &BatchRecord, output: Output) -> Result {
    if !output.quiet {
        Stream::Err.write("\n");
    }
    if output.json {
        terminal::print_json(record)?;
    }
    let mut page = Page::new(if output.json { Stream::Err } else { Stream::Out });
    closing::write(&mut page, app, record);
    page.print();
    Ok(ExitCode::from(record.exit_code()))
}

/// Raises the soft limit no further than is `needed`, since steps inherit it.
fn allow_open_files(needed: u64) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < needed) {
        let current = Some(needed.min(maximum.unwrap_or(u64::MAX)));
        // If this fails, the batch runs fewer tasks at once, and says so.
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
}
