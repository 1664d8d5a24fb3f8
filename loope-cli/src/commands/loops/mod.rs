//! `loope loop`.

mod create;
mod log;
mod look;
mod which;

use std::process::ExitCode;

use clap::{Args, Subcommand};
use loope_invoke::loops::LoopRecord;
use loope_invoke::{Controls, Error, Loop};

pub(crate) use self::which::WhichLoop;
use crate::app::App;
use crate::failure::Result;
use crate::feed::Feed;
use crate::flags::{NoSandbox, Output};
use crate::signals;
use crate::terminal::{self, ATTENTION, Line, Page, Stream};
use crate::view::{count, loops};

const EXIT_CODES: &str =
    "Exit codes: 0 halted or paused, 1 failures, 2 wrong usage, 3 waits for you, 130 interrupted.";

#[derive(Debug, Subcommand)]
pub(crate) enum Loops {
    /// Write a new loop's loop.json, which you may edit between ticks
    Create(create::Create),
    /// Take ticks until the loop halts, asks or is paused
    #[command(after_help = EXIT_CODES)]
    Run(Ticks),
    /// Take one tick, as from cron or a timer
    #[command(after_help = EXIT_CODES)]
    Tick(Ticks),
    /// Let the tick in flight finish, and no other begin
    Pause(WhichLoop),
    /// Lift a pause, or a halt on done, plateau or failures
    Resume(WhichLoop),
    /// Answer a loop that has asked something
    Approve(Approve),
    /// Show where a loop stands: its scores, latest ticks and spend
    Status(look::Status),
    /// List this project's loops
    List(look::List),
    /// Print a loop's log: a line for each tick and warning
    Log(log::Log),
    /// Delete the outputs that retention no longer keeps, as every tick does
    Gc(Gc),
}

#[derive(Args, Debug)]
pub(crate) struct Ticks {
    #[command(flatten)]
    which: WhichLoop,
    #[command(flatten)]
    no_sandbox: NoSandbox,
    #[command(flatten)]
    output: Output,
}

#[derive(Args, Debug)]
pub(crate) struct Approve {
    #[command(flatten)]
    which: WhichLoop,
    /// Your answer, which later ticks are given
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
}

#[derive(Args, Debug)]
pub(crate) struct Gc {
    #[command(flatten)]
    which: WhichLoop,
    /// Delete the only copies that ticks have left instead, such as stashes and refused files
    #[arg(long)]
    discard: bool,
    /// Say what would be deleted, and delete nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Loops {
    pub(super) fn execute(self, app: &App) -> Result {
        match self {
            Self::Create(create) => create.execute(app),
            Self::Run(ticks) => ticks.take(app, Loop::run),
            Self::Tick(ticks) => ticks.take(app, Loop::tick),
            Self::Pause(which) => which.steer(app, Loop::pause),
            Self::Resume(which) => which.steer(app, Loop::resume),
            Self::Approve(Approve { which, message }) => {
                which.steer(app, |it| it.approve(message.as_deref()))
            }
            Self::Status(status) => status.execute(app),
            Self::List(list) => list.execute(app),
            Self::Log(log) => log.execute(app),
            Self::Gc(gc) => gc.execute(app),
        }
    }
}

impl WhichLoop {
    fn steer(
        &self,
        app: &App,
        change: impl FnOnce(&Loop) -> std::result::Result<(), Error>,
    ) -> Result {
        let found = self.find(app)?;
        change(&found)?;
        // The change stands even if loop.json is being edited and cannot be read.
        match found.status() {
            Ok(record) => report(app, &found, &record, Page::new(Stream::Out)),
            Err(error) => terminal::warn(&app.mask(&error.to_string())),
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Ticks {
    fn take(
        self,
        app: &App,
        take: impl FnOnce(&Loop, &Controls) -> std::result::Result<LoopRecord, Error>,
    ) -> Result {
        self.no_sandbox.apply(app);
        let (found, cancel) = (self.which.find(app)?, signals::watch()?);
        let feed = Feed::start(app.project()?, &cancel, self.output.quiet)?;
        let record = take(&found, &feed.controls());
        drop(feed);
        let record = record?;
        let mut page = outcome(&record, self.output)?;
        if cancel.is_cancelled() {
            let label = Line::new().styled(ATTENTION.bold(), "interrupted").plain(": ");
            page.item(label, "a tick that was cut off will be taken again");
        }
        report(app, &found, &record, page);
        Ok(ExitCode::from(if cancel.is_cancelled() { 130 } else { record.exit_code() }))
    }
}

/// Prints the JSON, if that is wanted, and returns the page for the words that go with it.
pub(super) fn outcome(record: &LoopRecord, output: Output) -> Result<Page> {
    if output.json {
        terminal::print_json(record)?;
    }
    if !output.quiet {
        Stream::Err.write("\n");
    }
    Ok(Page::new(if output.json { Stream::Err } else { Stream::Out }))
}

pub(super) fn report(app: &App, found: &Loop, record: &LoopRecord, mut page: Page) {
    loops::summary(&mut page, record);
    loops::next(&mut page, app, found, record);
    page.print();
}

impl Gc {
    fn execute(self, app: &App) -> Result {
        let found = self.which.find(app)?;
        let collect = if self.discard { Loop::discard } else { Loop::collect };
        let collected = collect(&found, self.dry_run)?;
        collected.warnings.iter().for_each(|warning| terminal::warn(&app.mask(warning)));
        if self.json {
            return terminal::print_json(&collected).map(|()| ExitCode::SUCCESS);
        }
        let mut page = Page::new(Stream::Out);
        if self.dry_run || self.discard {
            let remove = if self.dry_run { "would remove " } else { "removed " };
            collected
                .removed
                .iter()
                .for_each(|name| page.line(Line::new().dim(remove).plain(name)));
        }
        let files = count(collected.removed.len(), if self.discard { "item" } else { "file" });
        page.line(match (collected.removed.is_empty(), self.dry_run) {
            (true, _) => Line::new().plain("Nothing to remove."),
            (_, true) => Line::new().bold(format!("Would remove {files}.")),
            _ => Line::new().bold(format!("Removed {files}.")),
        });
        page.print();
        Ok(ExitCode::SUCCESS)
    }
}
