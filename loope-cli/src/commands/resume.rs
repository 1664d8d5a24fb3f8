use clap::Args;
use loope_invoke::Steering;

use super::drive::Driver;
use crate::app::App;
use crate::failure::Result;
use crate::flags::{Flags, Limits, Output, WhichRun};

#[derive(Args, Debug)]
pub(crate) struct Resume {
    #[command(flatten)]
    run: WhichRun,
    /// Words for every later prompt; they grant the implementer a turn
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Take checks, setup and copy as loope.toml has them now
    #[arg(long)]
    reload: bool,
    #[command(flatten)]
    limits: Flags<Limits>,
    #[command(flatten)]
    output: Output,
}

impl Resume {
    pub(super) fn execute(self, app: &App) -> Result {
        let id = self.run.id(app)?;
        let mut steering = Steering::default();
        steering.limits = self.limits.layer;
        steering.message = self.message;
        steering.reload = self.reload;
        Driver::new(app, self.output)?
            .drive(|project, controls| project.resume_with(&id, &steering, &controls))
    }
}
