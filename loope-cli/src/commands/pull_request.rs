use std::process::ExitCode;

use clap::Args;
use loope_invoke::record::{Purpose, Record};

use super::drive::Driver;
use crate::app::App;
use crate::failure::Result;
use crate::flags::{Output, WhichRun};
use crate::terminal::{self, COMMAND, GOOD, Line, Page, Stream};
use crate::view::{next, number};

#[derive(Args, Debug)]
pub(crate) struct PullRequest {
    #[command(flatten)]
    run: WhichRun,
    /// Follow up on its unresolved comments and failed checks, and push that if it converges
    #[arg(long)]
    address: bool,
    #[command(flatten)]
    output: Output,
}

impl PullRequest {
    pub(super) fn execute(self, app: &App) -> Result {
        let id = self
            .run
            .id_for(app, if self.address { Purpose::Address } else { Purpose::PullRequest })?;
        let driver = Driver::new(app, self.output)?;
        let mut page = Page::new(if self.output.json { Stream::Err } else { Stream::Out });
        let record = match self.address {
            false => Some(driver.watch(|project, controls| project.pull_request(&id, &controls))?),
            true => driver.watch(|project, controls| project.address(&id, &controls))?,
        };
        match &record {
            Some(record) if self.address && !record.converged => return driver.report(record),
            Some(record) => pushed(&mut page, app, record),
            None => page.line(Line::new().plain(
                "Nothing to address: no new comment is unresolved, and no check has failed.",
            )),
        }
        if self.output.json {
            terminal::print_json(
                &record
                    .map_or_else(|| app.project()?.record(&id).map_err(Into::into), Result::Ok)?,
            )?;
        }
        page.print();
        Ok(ExitCode::SUCCESS)
    }
}

fn pushed(page: &mut Page, app: &App, record: &Record) {
    let Some(request) = &record.pull_request else { return };
    let place = format!(" {} to {} as {}", record.id, request.remote, request.branch);
    page.line(Line::new().styled(GOOD.bold(), "Pushed").plain(place));
    let (label, address) = match (&request.url, &request.open_at) {
        (Some(url), _) if record.converged => ("  pull request: ", &**url),
        (Some(url), _) => ("  draft pull request, since it did not converge: ", &**url),
        (None, Some(url)) => ("  gh is not installed; open the pull request at ", &**url),
        (None, None) => ("  gh is not installed; open a pull request from that branch", ""),
    };
    page.line(Line::new().dim(label).styled(COMMAND, address));
    if request.url.is_some() {
        let command = app.command(&format!("pr --address {}", number(record)));
        next::print(page, vec![(command, "act on its comments and failed checks".into())]);
    }
}
