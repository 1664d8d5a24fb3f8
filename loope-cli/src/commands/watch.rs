use std::process::ExitCode;

use clap::Args;
use loope_invoke::Watched;

use super::drive::Driver;
use super::{batch, loops};
use crate::app::App;
use crate::failure::Result;
use crate::flags::Output;
use crate::terminal::{Line, Page, Stream};

#[derive(Args, Debug)]
pub(crate) struct Watch {
    /// A run's number, a batch's id or file, or a loop's name [default: what is working, or the latest run]
    #[arg(value_name = "RUN")]
    name: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Watch {
    pub(super) fn execute(self, app: &App) -> Result {
        let driver = Driver::new(app, self.output)?;
        match driver.watch(|project, controls| project.watch(self.name.as_deref(), &controls))? {
            Some(Watched::Run(record)) => driver.report(&record),
            Some(Watched::Batch(record)) => batch::report(app, &record, self.output, None),
            Some(Watched::Loop(record)) => {
                let page = loops::outcome(&record, self.output)?;
                loops::report(app, &app.project()?.find_loop(&record.name)?, &record, page);
                Ok(ExitCode::from(record.exit_code()))
            }
            _ => {
                let mut page = Page::new(Stream::Err);
                page.line(Line::new().plain("No longer watching. The work goes on."));
                page.print();
                Ok(ExitCode::from(130))
            }
        }
    }
}
