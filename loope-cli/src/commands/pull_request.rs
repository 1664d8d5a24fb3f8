use std::process::ExitCode;

use clap::Args;
use loope_invoke::naming::RunOrLoop;
use loope_invoke::record::{Purpose, Record};

use super::drive::Driver;
use crate::app::App;
use crate::failure::Result;
use crate::flags::{NoSandbox, Output, WhichWork};
use crate::terminal::{self, Line, Page, Stream};
use crate::view::{handover, next};

#[derive(Args, Debug)]
pub(crate) struct PullRequest {
    #[command(flatten)]
    work: WhichWork,
    /// Follow up on its unresolved comments and failed checks, and push that if it converges
    #[arg(long)]
    address: bool,
    /// Skip your pre-push hook
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    no_sandbox: NoSandbox,
    #[command(flatten)]
    output: Output,
}

impl PullRequest {
    pub(super) fn execute(self, app: &App) -> Result {
        self.no_sandbox.apply(app);
        let purpose = if self.address { Purpose::Address } else { Purpose::PullRequest };
        let work = match self.work.find(app)? {
            Some(work) => work,
            None => RunOrLoop::Run(app.project()?.find_run_for(None, purpose)?),
        };
        let driver = Driver::new(app, self.output)?;
        driver.with_the_run_of(work, purpose, |id| self.push(app, &driver, id))
    }

    fn push(&self, app: &App, driver: &Driver, id: &str) -> Result {
        if !self.address {
            let run = driver.watch(|project, controls| {
                project.pull_request(id, &controls.no_verify(self.no_verify))
            })?;
            return self.report_the_push(app, &run);
        }
        match driver
            .watch(|project, controls| project.address(id, &controls.no_verify(self.no_verify)))?
        {
            Some(run) if run.converged => self.report_the_push(app, &run),
            Some(run) => driver.report(&run),
            None => {
                let mut page = self.result(&app.project()?.record(id)?)?;
                page.line(Line::new().plain(
                    "Nothing to address: no new comment is unresolved, and no check has failed.",
                ));
                page.print();
                Ok(ExitCode::SUCCESS)
            }
        }
    }

    fn report_the_push(&self, app: &App, run: &Record) -> Result {
        let mut page = self.result(run)?;
        handover::pushed(&mut page, run);
        next::print(&mut page, next::commands(app, run, run.next_steps_after_a_push()));
        page.print();
        Ok(ExitCode::SUCCESS)
    }

    /// Prints `run` as JSON, if that is wanted, and returns the page for the words.
    fn result(&self, run: &Record) -> Result<Page> {
        if !self.output.json {
            return Ok(Page::new(Stream::Out));
        }
        terminal::print_json(run)?;
        Ok(Page::new(Stream::Err))
    }
}
