use std::process::ExitCode;

use clap::Args;
use loope_invoke::Controls;

use super::drive::Driver;
use crate::app::App;
use crate::failure::Result;
use crate::flags::{Flags, FromIssue, OfRun, Output, Requirement};
use crate::terminal::{Line, Page, Stream, print_json};

#[derive(Args, Debug)]
#[command(mut_arg("quiet", |quiet| quiet.help("List the steps without their prompts")))]
pub(crate) struct Plan {
    #[command(flatten)]
    requirement: Requirement,
    #[command(flatten)]
    from: FromIssue,
    #[command(flatten)]
    settings: Flags<OfRun>,
    #[command(flatten)]
    output: Output,
}

impl Plan {
    pub(super) fn execute(self, app: &App) -> Result {
        let project = app.project()?;
        let settings = project.settings(&self.settings.layer)?;
        let steps = match &self.from.issue {
            Some(issue) => Driver::new(app, self.output)?
                .watch(|project, controls| project.plan_issue(issue, settings, &controls))?,
            None => project.plan(&self.requirement.read(app)?, settings, &Controls::default())?,
        };
        if self.output.json {
            print_json(&steps)?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut page = Page::new(Stream::Out);
        page.heading("Steps");
        for step in &steps {
            let label = Line::new().plain("  ").plain(&step.folder);
            match &step.command {
                Some(command) => page.item(label.dim("  $ "), &project.mask(command)),
                None => page.line(label),
            }
        }
        for step in steps.iter().filter(|_| !self.output.quiet) {
            if let Some(prompt) = &step.prompt {
                page.heading(&format!("Prompt of {}", step.folder));
                page.item(Line::new().plain("  "), &project.mask(prompt));
            }
        }
        page.print();
        Ok(ExitCode::SUCCESS)
    }
}
