//! Flags that several commands share.

mod requirement;
mod settings;

use clap::Args;
use loope_invoke::naming::RunOrLoop;
use loope_invoke::record::Purpose;

pub(crate) use requirement::{FromIssue, Requirement};
pub(crate) use settings::{Flags, Limits, OfLoop, OfRun, without_candidates};

use crate::app::App;
use crate::failure::Result;

/// How a command that drives agents reports.
#[derive(Args, Clone, Copy, Debug, Default)]
#[command(next_help_heading = "Output")]
pub(crate) struct Output {
    /// Print the result as JSON, and nothing else, on stdout
    #[arg(long)]
    pub(crate) json: bool,
    /// Print only warnings and the outcome
    #[arg(long, short)]
    pub(crate) quiet: bool,
}

/// For a command that starts steps, and takes no other setting as a flag.
#[derive(Args, Clone, Copy, Debug)]
pub(crate) struct NoSandbox {
    /// Confine no step, whatever a file says. What follows a confined run is confined all the same
    #[arg(long)]
    no_sandbox: bool,
}

impl NoSandbox {
    /// To be called before the project is opened.
    pub(crate) fn apply(self, app: &App) {
        if self.no_sandbox {
            app.go_without_the_sandbox();
        }
    }
}

/// The help of [`WhichRun`] in a command that also takes a batch.
pub(crate) const RUN_OR_BATCH: &str = "A run's number or the start of its id, or a batch's id or file [default: the latest run that fits]";

#[derive(Args, Debug)]
pub(crate) struct WhichWork {
    /// A run's number, the start of its id, or a loop's name [default: the latest run]
    #[arg(value_name = "RUN")]
    name: Option<String>,
}

impl WhichWork {
    /// `None` if no name was given.
    pub(crate) fn find(&self, app: &App) -> Result<Option<RunOrLoop>> {
        let project = app.project()?;
        Ok(self.name.as_deref().map(|name| project.find_run_or_loop(name)).transpose()?)
    }
}

#[derive(Args, Debug)]
pub(crate) struct WhichRun {
    /// A run's number, or the start of its id [default: the latest that fits]
    run: Option<String>,
}

impl WhichRun {
    /// The batch's name, if it is a batch that was named.
    pub(crate) fn batch(&self, app: &App) -> Result<Option<String>> {
        let Some(name) = &self.run else { return Ok(None) };
        Ok(app.project()?.find_batch(name)?)
    }

    pub(crate) fn id(&self, app: &App) -> Result<String> {
        Ok(app.project()?.find_run(self.run.as_deref())?)
    }

    pub(crate) fn id_for(&self, app: &App, purpose: Purpose) -> Result<String> {
        Ok(app.project()?.find_run_for(self.run.as_deref(), purpose)?)
    }
}
