use std::process::ExitCode;

use clap::Args;
use loope_invoke::record::Purpose;

use super::drive::Driver;
use crate::app::App;
use crate::failure::{Failure, Result};
use crate::flags::{Output, WhichRun};
use crate::terminal::{self, BAD, GOOD, Line, Page, Stream};
use crate::view::{count, next};

#[derive(Args, Debug)]
pub(crate) struct Land {
    #[command(flatten)]
    run: WhichRun,
    /// The branch to land on [default: the one that is checked out; for `review --fix`, the reviewed one]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Land {
    pub(super) fn execute(self, app: &App) -> Result {
        let (id, driver) = (self.run.id_for(app, Purpose::Land)?, Driver::new(app, self.output)?);
        let record = app.project()?.record(&id)?;
        if let Some(plan) =
            record.plan.as_ref().filter(|_| !self.run.is_named() && !record.is_whole_plan())
        {
            let problem = format!(
                "the plan on {} is not finished; run its batch again, or name a run",
                plan.branch
            );
            return Err(Failure::new(problem));
        }
        let landing =
            driver.watch(|project, controls| project.land(&id, self.into.as_deref(), &controls))?;
        if self.output.json {
            terminal::print_json(&landing)?;
        }
        let (id, commits) = (&landing.run.id, count(landing.commits.len(), "commit"));
        let mut page = Page::new(if self.output.json { Stream::Err } else { Stream::Out });
        if let Some(proof) = &landing.unproven {
            let earlier = landing.commits.first().map(|_| {
                format!(". The branch has gained {commits} of the work below it, each proven")
            });
            page.item(
                Line::new().styled(BAD.bold(), "Not landed").plain(": "),
                &format!("{id} is not proven on the merged tree{}", earlier.unwrap_or_default()),
            );
            page.print();
            return driver.explain(proof);
        }
        page.line(match &landing.run.landed {
            Some(on) if !landing.commits.is_empty() => Line::new()
                .styled(GOOD.bold(), "Landed")
                .plain(format!(" {id} on {}: {commits}, up to {:.12}", on.branch, on.commit)),
            Some(on) => {
                Line::new().plain(format!("Nothing to do: {} has {id} already.", on.branch))
            }
            None => Line::new().plain(format!("Nothing to do: {id} changed nothing.")),
        });
        if landing.run.landed.is_some() {
            let mut next = next::after(app, &landing.run);
            next.retain(|(command, _)| self.into.is_some() || !command.starts_with("loope land"));
            next::print(&mut page, next);
        }
        page.print();
        Ok(ExitCode::SUCCESS)
    }
}
