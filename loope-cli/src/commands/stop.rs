use std::process::ExitCode;

use clap::Args;
use loope_invoke::naming::batch_id;
use loope_invoke::record::Purpose;

use crate::app::App;
use crate::failure::Result;
use crate::flags::{RUN_OR_BATCH, WhichRun};
use crate::terminal::{Line, Page, Stream};
use crate::view::next;

#[derive(Args, Debug)]
#[command(mut_arg("run", |arg| arg.help(RUN_OR_BATCH)))]
pub(crate) struct Stop {
    #[command(flatten)]
    run: WhichRun,
}

impl Stop {
    pub(super) fn execute(self, app: &App) -> Result {
        if let Some(name) = self.run.batch(app)? {
            return stop_batch(app, &name);
        }
        let (project, id) = (app.project()?, self.run.id_for(app, Purpose::Steer)?);
        let mut page = Page::new(Stream::Out);
        let has_stopped = project.stop(&id)?;
        let record = project.record_of_the_whole(&id)?;
        page.line(match has_stopped {
            true if record.candidates.len() > 1 => {
                Line::new().bold("Stopped ").plain(format!("{id}, with the other candidates"))
            }
            true => Line::new().bold("Stopped ").plain(&id),
            false => Line::new().plain(format!("{id} is not running.")),
        });
        next::print(&mut page, next::after(app, &record));
        page.print();
        Ok(ExitCode::SUCCESS)
    }
}

fn stop_batch(app: &App, name: &str) -> Result {
    let id = batch_id(name);
    let line = if app.project()?.stop_batch(name)? {
        Line::new().bold("Stopped ").plain(id).plain(". To go on, run it again.")
    } else {
        Line::new().plain(format!("{id} is not running."))
    };
    Stream::Out.line(&line);
    Ok(ExitCode::SUCCESS)
}
