//! `--detach`: has a worker run this same command, and returns once the work has begun.

use std::env;
use std::io;
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use loope_invoke::Error;
use loope_invoke::naming::batch_in;
use loope_invoke::process::Detached;
use loope_invoke::text::shell_quote;

use crate::app::App;
use crate::detach::{News, Worker};
use crate::failure::{Failure, INTERRUPTED, Result};
use crate::flags::Output;
use crate::signals;
use crate::terminal::{self, GOOD, Line, Page, Stream};
use crate::view::{next, number_of};

/// How soon Ctrl-C is passed on.
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Args, Clone, Copy, Debug)]
pub(super) struct Detach {
    /// Return with the work's id once it has begun, and let it go on in the background
    #[arg(long, help_heading = "Output")]
    detach: bool,
}

impl Detach {
    /// Whether this process is to [`start`] a worker. If it is that worker, it does the work itself.
    pub(super) fn needs_a_worker(self, app: &App) -> bool {
        if self.detach {
            app.part_once_begun();
        }
        self.detach && app.starter().is_none()
    }
}

/// `input` is the requirement or the tasks, where the worker could not read them itself.
pub(super) fn start(app: &App, input: Option<&str>, output: Output) -> Result {
    Detached::check_that_it_would_live().map_err(Error::from)?;
    let failed = |error| Failure::new(format!("cannot work in the background: {error}"));
    let cancel = signals::watch()?;
    let program = env::current_exe().map_err(failed)?;
    let (stdout, stderr) = (io::stdout(), io::stderr());
    let outputs = [stdout.as_fd(), stderr.as_fd()];
    let worker =
        Worker::start(&program, env::args_os().skip(1), &[], input, outputs).map_err(failed)?;
    loop {
        let news = worker.news_within(PAUSE);
        if cancel.is_cancelled() {
            worker.call_off();
        }
        match news {
            Some(News::Ended { .. }) if cancel.is_cancelled() => return Ok(INTERRUPTED.into()),
            // It has said why, or has found nothing to do.
            Some(News::Ended { status, .. }) => {
                let status = status.map_err(failed)?;
                let code = status.code().and_then(|code| u8::try_from(code).ok());
                let killed = || Failure::new(format!("the work did not begin ({status})"));
                return code.map(ExitCode::from).ok_or_else(killed);
            }
            Some(News::Begun(id)) if !cancel.is_cancelled() => {
                report(app, &id, output)?;
                terminal::check_stdout()?;
                worker.let_go();
                return Ok(ExitCode::SUCCESS);
            }
            _ => {}
        }
    }
}

fn report(app: &App, id: &str, output: Output) -> Result<()> {
    if output.json {
        terminal::print_json(&serde_json::json!({ "id": id }))?;
    }
    let mut page = Page::new(if output.json { Stream::Err } else { Stream::Out });
    page.line(Line::new().styled(GOOD.bold(), "Started ").plain(id).plain(" in the background"));
    let name = if batch_in(id).is_some() { shell_quote(id) } else { number_of(id).into() };
    let commands =
        [("watch", "follow it to its end"), ("show", "see how it stands"), ("stop", "stop it")];
    let suggestion =
        |(verb, why): (&str, &str)| (app.command(&format!("{verb} {name}")), why.into());
    next::print(&mut page, commands.map(suggestion).into());
    page.print();
    Ok(())
}
