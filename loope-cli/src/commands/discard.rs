use std::process::ExitCode;

use clap::Args;
use loope_invoke::record::Discarded;
use loope_invoke::text::shell_quote;
use loope_invoke::{Controls, Progress};

use crate::app::App;
use crate::failure::Result;
use crate::terminal::{self, Line, Page, Stream};
use crate::view::next::{self, Suggestion};

#[derive(Args, Debug)]
pub(crate) struct Discard {
    /// A run's number, or the start of its id
    run: String,
    /// Bring a discarded result back, with its branch
    #[arg(long)]
    undo: bool,
    /// Print the run's record as JSON
    #[arg(long)]
    json: bool,
}

impl Discard {
    pub(super) fn execute(self, app: &App) -> Result {
        let project = app.project()?;
        let id = project.find_run(Some(&self.run))?;
        let controls = Controls::default().observe(|progress| {
            if let Progress::Warning(warning) = progress {
                terminal::warn(warning);
            }
        });
        let was_discarded = project.record(&id)?.discarded.is_some();
        let record = if self.undo {
            project.restore_result(&id, &controls)?
        } else {
            project.discard_result(&id, &controls)?
        };
        if self.json {
            terminal::print_json(&record)?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut page = Page::new(Stream::Out);
        let mut suggestions = next::after(app, &record);
        match &record.discarded {
            Some(discarded) => {
                let commit = format!(" {id}, which was at {}", discarded.commit);
                page.line(Line::new().bold("Discarded").plain(commit));
                for branch in discarded.branches.keys() {
                    page.line(Line::new().dim("  deleted the branch ").plain(branch));
                }
                suggestions.extend(branches_alone(app, discarded));
            }
            None if was_discarded => page.line(Line::new().bold("Restored ").plain(&id)),
            None => page.line(Line::new().plain(format!("Nothing to do: {id} is not discarded."))),
        }
        next::print(&mut page, suggestions);
        page.print();
        Ok(ExitCode::SUCCESS)
    }
}

fn branches_alone(app: &App, discarded: &Discarded) -> Vec<Suggestion> {
    let create = |(branch, commit): (&String, &String)| {
        let command = app.git_command(&format!("branch {} {commit:.12}", shell_quote(branch)));
        (command, "or only its branch".into())
    };
    discarded.branches.iter().map(create).collect()
}
