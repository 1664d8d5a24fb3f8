use std::process::ExitCode;

use clap::Args;
use loope_invoke::Landing;
use loope_invoke::naming::RunOrLoop;
use loope_invoke::record::{Landed, NextStep, Purpose};

use super::drive::Driver;
use crate::app::App;
use crate::failure::Result;
use crate::flags::{NoSandbox, Output, WhichWork};
use crate::terminal::{self, BAD, GOOD, Line, Page, Stream};
use crate::view::{count, handover, next};

#[derive(Args, Debug)]
pub(crate) struct Land {
    #[command(flatten)]
    work: WhichWork,
    /// The branch to land on [default: the one that is checked out; for `review --fix`, the reviewed one]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    #[command(flatten)]
    no_sandbox: NoSandbox,
    #[command(flatten)]
    output: Output,
}

impl Land {
    pub(super) fn execute(self, app: &App) -> Result {
        self.no_sandbox.apply(app);
        let work = match self.work.find(app)? {
            Some(work) => work,
            None => RunOrLoop::Run(app.project()?.find_run_to_land(None)?),
        };
        let driver = Driver::new(app, self.output)?;
        driver.with_the_run_of(work, Purpose::Land, |id| self.land(app, &driver, id))
    }

    fn land(&self, app: &App, driver: &Driver, id: &str) -> Result {
        let landing =
            driver.watch(|project, controls| project.land(id, self.into.as_deref(), &controls))?;
        if self.output.json {
            terminal::print_json(&landing)?;
        }
        let mut page = Page::new(if self.output.json { Stream::Err } else { Stream::Out });
        if let Some(proof) = &landing.unproven {
            let why = handover::not_proven(&landing.run.id, proof, landing.commits.len());
            page.item(Line::new().styled(BAD.bold(), "Not landed").plain(": "), &why);
            page.print();
            return driver.explain(proof);
        }
        page.line(outcome(&landing));
        if landing.run.landed.is_some() {
            let mut steps = landing.run.next_steps();
            // Without --into, to land again would be the very command that was just given.
            steps.retain(|(step, _)| self.into.is_some() || *step != NextStep::Land);
            next::print(&mut page, next::commands(app, &landing.run, steps));
        }
        page.print();
        Ok(ExitCode::SUCCESS)
    }
}

fn outcome(landing: &Landing) -> Line {
    let id = &landing.run.id;
    let Some(Landed { branch, commit, .. }) = &landing.run.landed else {
        return Line::new().plain(format!("Nothing to do: {id} changed nothing."));
    };
    if landing.commits.is_empty() {
        return Line::new().plain(format!("Nothing to do: {branch} has {id} already."));
    }
    let commits = count(landing.commits.len(), "commit");
    let place = format!(" {id} on {branch}: {commits}, up to {commit:.12}");
    Line::new().styled(GOOD.bold(), "Landed").plain(place)
}
