use clap::Args;

use super::detach::{self, Detach};
use super::drive::Driver;
use crate::app::App;
use crate::failure::Result;
use crate::flags::{Flags, OfRun, Output, without_candidates};

#[derive(Args, Debug)]
#[command(mut_arg("base", |arg| arg.help("What to compare the work with [default: the default branch]")))]
#[command(mut_arg("in_place", |arg| arg.hide(true)), mut_arg("design", |arg| arg.hide(true)))]
#[command(mut_args(without_candidates))]
pub(crate) struct Review {
    /// A branch or commit [default: your checkout as it is]
    #[arg(value_name = "BRANCH")]
    work: Option<String>,
    /// What the work is meant to do [default: its commit messages]
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Have the implementer mend what is found, on a new branch on top of the work
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    settings: Flags<OfRun>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    detach: Detach,
}

impl Review {
    pub(super) fn execute(self, app: &App) -> Result {
        if self.detach.needs_a_worker(app) {
            return detach::start(app, None, self.output);
        }
        let mut what = loope_invoke::Review::default();
        what.branch = self.work;
        what.message = self.message;
        what.fix = self.fix;
        let settings = app.project()?.review_settings(&what, &self.settings.layer)?;
        Driver::new(app, self.output)?
            .drive(|project, controls| project.review(&what, settings, &controls))
    }
}
