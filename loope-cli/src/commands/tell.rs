use std::process::ExitCode;

use clap::Args;
use loope_invoke::record::Purpose;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::terminal::{self, GOOD, Line, Page, Stream};
use crate::view::next;

#[derive(Args, Debug)]
#[command(allow_missing_positional = true)]
pub(crate) struct Tell {
    /// A run's number, or the start of its id [default: the latest that is working]
    run: Option<String>,
    /// What it should know, in quotes
    text: String,
    /// Print the run's record as JSON
    #[arg(long)]
    json: bool,
}

impl Tell {
    pub(super) fn execute(self, app: &App) -> Result {
        let project = app.project()?;
        if self.run.is_none() && project.find_run(Some(&self.text)).is_ok() {
            return Err(Failure::usage(format!("there is no message for run {}", self.text))
                .remedy("add it, in quotes"));
        }
        let id = project.find_run_for(self.run.as_deref(), Purpose::Steer)?;
        project.tell(&id, &self.text)?;
        let record = project.up_to_date(project.record_of_the_whole(&id)?);
        if self.json {
            return terminal::print_json(&record).map(|()| ExitCode::SUCCESS);
        }
        let mut page = Page::new(Stream::Out);
        let whom = match record.set {
            Some(_) => format!("{id} and the other candidates; each acts"),
            None => format!("{id}; it acts"),
        };
        page.item(
            Line::new().styled(GOOD.bold(), "Told "),
            &format!("{whom} on that once its present step has ended"),
        );
        next::print(&mut page, next::after(app, &record));
        page.print();
        Ok(ExitCode::SUCCESS)
    }
}
