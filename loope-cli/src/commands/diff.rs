use std::env;
use std::io::{self, IsTerminal, Read};
use std::process::ExitCode;

use clap::{Args, ColorChoice};
use loope_invoke::naming::RunOrLoop;
use loope_invoke::record::Purpose;
use serde::Serialize;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::flags::WhichWork;
use crate::terminal::{self, Line, Stream, Syntax};

#[derive(Args, Debug)]
pub(crate) struct Diff {
    #[command(flatten)]
    work: WhichWork,
    /// Print the files, the size and the patch as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct WithPatch<'a> {
    #[serde(flatten)]
    diff: &'a loope_invoke::Diff,
    patch: &'a str,
}

impl Diff {
    pub(super) fn execute(self, app: &App) -> Result {
        let (project, is_terminal) = (app.project()?, io::stdout().is_terminal());
        let mut diff = match self.work.find(app)? {
            Some(RunOrLoop::Loop(name)) => project.find_loop(&name)?.diff()?,
            Some(RunOrLoop::Run(id)) => project.diff(&id)?,
            None => project.diff(&project.find_run_for(None, Purpose::Diff)?)?,
        };
        let failed = |error| Failure::new(format!("cannot show the change: {error}"));
        if self.json {
            let mut bytes = Vec::new();
            diff.patch.read_to_end(&mut bytes).map_err(failed)?;
            terminal::print_json(&WithPatch {
                diff: &diff,
                patch: &String::from_utf8_lossy(&bytes),
            })?;
        } else if diff.files.is_empty() {
            Stream::Err.line(&Line::new().plain("No changes."));
        } else {
            // Git's word counts where neither the flag nor NO_COLOR has had one.
            if env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) {
                let is_wanted = project.colours_diffs(Stream::Out.is_live())?;
                terminal::set_colour(if is_wanted {
                    ColorChoice::Always
                } else {
                    ColorChoice::Never
                });
            }
            match project.pager()?.filter(|_| is_terminal) {
                Some(pager) => terminal::page_diff(diff.patch, &pager).map_err(failed)?,
                None => terminal::copy(diff.patch, Syntax::Diff).map_err(failed)?,
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
