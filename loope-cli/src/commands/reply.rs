use clap::Args;
use loope_invoke::record::Purpose;

use super::drive::Driver;
use crate::app::App;
use crate::failure::Result;
use crate::flags::{Output, WhichRun};

#[derive(Args, Debug)]
pub(crate) struct Reply {
    #[command(flatten)]
    run: WhichRun,
    /// Words for the agents: an answer, guidance, or what to change
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Reply {
    pub(super) fn approve(self, app: &App) -> Result {
        let id = self.run.id_for(app, Purpose::Answer)?;
        Driver::new(app, self.output)?
            .drive(|project, controls| project.approve(&id, self.message.as_deref(), &controls))
    }

    pub(super) fn reject(self, app: &App) -> Result {
        let id = self.run.id_for(app, Purpose::Answer)?;
        Driver::new(app, self.output)?
            .drive(|project, controls| project.reject(&id, self.message.as_deref(), &controls))
    }
}
