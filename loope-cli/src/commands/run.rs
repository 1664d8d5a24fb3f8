use clap::Args;

use super::drive::Driver;
use crate::app::App;
use crate::failure::Result;
use crate::flags::{Flags, OfRun, Output, Requirement};

#[derive(Args, Debug)]
pub(crate) struct Run {
    #[command(flatten)]
    requirement: Requirement,
    #[command(flatten)]
    settings: Flags<OfRun>,
    #[command(flatten)]
    output: Output,
}

impl Run {
    pub(super) fn execute(self, app: &App) -> Result {
        let settings = app.project()?.settings(&self.settings.layer)?;
        let requirement = self.requirement.read()?;
        Driver::new(app, self.output)?
            .drive(|project, controls| project.run(&requirement, settings, &controls))
    }

    pub(super) fn design(self, app: &App) -> Result {
        let settings = app.project()?.settings(&self.settings.layer)?;
        let requirement = self.requirement.read()?;
        Driver::new(app, self.output)?
            .drive(|project, controls| project.design(&requirement, settings, &controls))
    }
}
