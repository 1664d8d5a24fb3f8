//! The real loop on a small project, with scripted agents.

mod plan;
mod project;
mod script;
#[cfg(feature = "board")]
mod serve;

use std::env;
use std::path::Path;
use std::time::Duration;

use clap::Args;

use self::project::{AGENT, PAUSE_MS, REQUIREMENT, make_project, open_apart, settings};
use super::drive::Driver;
use crate::app::App;
use crate::failure::{Failure, Result};
use crate::flags::Output;
use crate::terminal::{Line, Page, Stream};

#[derive(Args, Debug)]
pub(crate) struct Demo {
    /// Fill a board in the browser with runs, a plan and a loop to try
    #[cfg(feature = "board")]
    #[arg(long, conflicts_with_all = ["json", "quiet", "plan"])]
    serve: bool,
    /// Be the scripted agent of that board
    #[cfg(feature = "board")]
    #[arg(long, hide = true)]
    as_board_agent: bool,
    #[cfg(feature = "board")]
    #[arg(last = true, hide = true, requires = "as_board_agent")]
    agents_args: Vec<String>,
    /// Show a plan of four tasks becoming one branch
    #[arg(long)]
    plan: bool,
    /// Be the scripted agent, pausing this many milliseconds after each line
    #[arg(long, hide = true, value_name = "PAUSE")]
    as_agent: Option<u64>,
    #[command(flatten)]
    output: Output,
}

impl Demo {
    pub(super) fn execute(self, app: &App) -> Result {
        if let Some(pause_ms) = self.as_agent {
            let play = if self.plan { plan::play } else { script::play };
            return play(Duration::from_millis(pause_ms));
        }
        let failed = |error| Failure::new(format!("cannot set up the demo: {error}"));
        let program = env::current_exe().map_err(failed)?.to_string_lossy().into_owned();
        #[cfg(feature = "board")]
        if self.as_board_agent {
            return serve::play(&self.agents_args);
        } else if self.serve {
            return serve::serve(&app.supervisor, &program);
        }
        let make = if self.plan { plan::make_project } else { make_project };
        let dir = make(&app.supervisor).map_err(failed)?;
        if !self.output.quiet {
            introduce(&dir, if self.plan { "the four in plan.md" } else { REQUIREMENT });
        }
        let pause_ms = if Stream::Err.is_live() && !self.output.quiet { PAUSE_MS } else { 0 };
        let mut agent = vec![program, "demo".into(), format!("--as-agent={pause_ms}")];
        agent.extend(self.plan.then(|| "--plan".into()));
        let scratch = tempfile::tempdir().map_err(failed)?;
        let app = app.in_project(open_apart(&app.supervisor, &dir, scratch.path())?);
        if self.plan {
            let record = Driver::new(&app, self.output)?.watch(|project, controls| {
                let batch = project.batch(dir.join(plan::FILE)).flags(plan::flags()).jobs(2);
                batch.run(&controls.command_agent(AGENT, agent))
            })?;
            return super::batch::report(&app, &record, self.output, None);
        }
        let again = ("loope demo".into(), "start again".into());
        Driver::new(&app, self.output)?.restarted_by(again).drive(|project, controls| {
            project.run(REQUIREMENT, settings(), &controls.command_agent(AGENT, agent))
        })
    }
}

fn introduce(dir: &Path, task: &str) {
    let mut page = Page::new(Stream::Err);
    let about = "the agents are scripted, so this needs no key and costs nothing. \
                 The loop, the processes, git and the test are real.";
    page.item(Line::new().bold("Demo: "), about);
    page.gap();
    page.line(Line::new().dim("  project  ").plain(dir.display()));
    page.line(Line::new().dim("  task     ").plain(task));
    page.gap();
    page.print();
}
