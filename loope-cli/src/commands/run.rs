use clap::Args;
use loope_invoke::record::Record;
use loope_invoke::settings::Settings;
use loope_invoke::{Controls, Error, Project};

use super::detach::{self, Detach};
use super::drive::Driver;
use crate::app::App;
use crate::failure::Result;
use crate::flags::{Flags, FromIssue, OfRun, Output, Requirement};
use crate::open_files;

#[derive(Args, Debug)]
pub(crate) struct Run {
    #[command(flatten)]
    requirement: Requirement,
    #[command(flatten)]
    settings: Flags<OfRun>,
    #[command(flatten)]
    output: Output,
}

#[derive(Args, Debug)]
pub(crate) struct Implement {
    /// Start from this run's result, with its settings unless flags say otherwise
    #[arg(long, value_name = "RUN", conflicts_with = "issue")]
    after: Option<String>,
    #[command(flatten)]
    from: FromIssue,
    #[command(flatten)]
    run: Run,
    #[command(flatten)]
    detach: Detach,
}

impl Implement {
    pub(super) fn execute(self, app: &App) -> Result {
        if self.detach.needs_a_worker(app) {
            let requirement = match self.from.issue {
                Some(_) => None,
                None => Some(self.run.requirement.read(app)?),
            };
            return detach::start(app, requirement.as_deref(), self.run.output);
        }
        // A follow-up's settings are resolved later, and any fault in them is reported then.
        if let Ok(settings) = app.project()?.settings(&self.run.settings.layer) {
            open_files::allow(settings.open_files());
        }
        if let Some(issue) = self.from.issue {
            let settings = app.project()?.settings(&self.run.settings.layer)?;
            return Driver::new(app, self.run.output)?
                .drive(|project, controls| project.run_issue(&issue, settings, &controls));
        }
        let Some(after) = self.after else { return self.run.execute(app, Project::run) };
        let Run { requirement, settings, output } = self.run;
        let after = app.project()?.find_run(Some(&after))?;
        let requirement = requirement.read(app)?;
        Driver::new(app, output)?.drive(|project, controls| {
            project.follow_up(&after, &requirement, &settings.layer, &controls)
        })
    }
}

impl Run {
    /// `begin` is one of [`Project`]'s ways to start from a requirement.
    pub(super) fn execute(
        self,
        app: &App,
        begin: fn(&Project, &str, Settings, &Controls) -> std::result::Result<Record, Error>,
    ) -> Result {
        let settings = app.project()?.settings(&self.settings.layer)?;
        let requirement = self.requirement.read(app)?;
        Driver::new(app, self.output)?
            .drive(|project, controls| begin(project, &requirement, settings, &controls))
    }
}
