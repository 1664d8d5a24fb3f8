use clap::Args;

use super::drive::Driver;
use crate::app::App;
use crate::failure::Result;
use crate::flags::{Limits, Output, WhichRun, layer};

#[derive(Args, Debug)]
pub(crate) struct Resume {
    #[command(flatten)]
    run: WhichRun,
    #[command(flatten)]
    limits: Box<Limits>,
    #[command(flatten)]
    output: Output,
}

impl Resume {
    pub(super) fn execute(self, app: &App) -> Result {
        let id = self.run.id(app)?;
        Driver::new(app, self.output)?
            .drive(|project, controls| project.resume(&id, &layer(&self.limits), &controls))
    }
}
