use clap::Args;

use super::drive::Driver;
use crate::app::App;
use crate::failure::Result;
use crate::flags::{Output, Requirement, SettingsFlags, layer};

#[derive(Args, Debug)]
pub(crate) struct Run {
    #[command(flatten)]
    requirement: Requirement,
    #[command(flatten)]
    settings: Box<SettingsFlags>,
    #[command(flatten)]
    output: Output,
}

impl Run {
    pub(super) fn execute(self, app: &App) -> Result {
        let settings = app.project()?.settings(&layer(&self.settings))?;
        let requirement = self.requirement.read()?;
        Driver::new(app, self.output)?
            .drive(|project, controls| project.run(&requirement, settings, &controls))
    }

    pub(super) fn design(self, app: &App) -> Result {
        let settings = app.project()?.settings(&layer(&self.settings))?;
        let requirement = self.requirement.read()?;
        Driver::new(app, self.output)?
            .drive(|project, controls| project.design(&requirement, settings, &controls))
    }
}
