use clap::Args;

use super::drive::Driver;
use crate::app::App;
use crate::failure::Result;
use crate::flags::{Flags, Limits, Output, WhichRun};

#[derive(Args, Debug)]
pub(crate) struct Resume {
    #[command(flatten)]
    run: WhichRun,
    #[command(flatten)]
    limits: Flags<Limits>,
    #[command(flatten)]
    output: Output,
}

impl Resume {
    pub(super) fn execute(self, app: &App) -> Result {
        let id = self.run.id(app)?;
        Driver::new(app, self.output)?
            .drive(|project, controls| project.resume(&id, &self.limits.layer, &controls))
    }
}
