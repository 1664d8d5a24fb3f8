//! The real loop on a small project, with scripted agents.

mod script;
#[cfg(feature = "board")]
mod serve;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use clap::Args;
use loope_invoke::Project;
use loope_invoke::agent::AgentRef;
use loope_invoke::process::{Job, Supervisor};
use loope_invoke::settings::Settings;

use super::drive::Driver;
use crate::app::App;
use crate::failure::{Failure, Result};
use crate::flags::Output;
use crate::terminal::{Line, Page, Stream};

const AGENT: &str = "scripted";
const REQUIREMENT: &str = "Make slug.sh turn titles into URL slugs";
const CHECK: &str = "sh tests/slug.sh";
const FILES: [(&str, &str); 2] = [
    (script::PROGRAM, include_str!("project/slug.sh")),
    (script::TEST, include_str!("project/test_slug.sh")),
];
/// Slow enough for a person to follow the feed.
const PAUSE_MS: u64 = 550;

#[derive(Args, Debug)]
pub(crate) struct Demo {
    /// Fill a board in the browser with runs and a loop to try
    #[cfg(feature = "board")]
    #[arg(long, conflicts_with_all = ["json", "quiet"])]
    serve: bool,
    /// Be the scripted agent of that board
    #[cfg(feature = "board")]
    #[arg(long, hide = true)]
    as_board_agent: bool,
    /// Be the scripted agent, pausing this many milliseconds after each line
    #[arg(long, hide = true, value_name = "PAUSE")]
    as_agent: Option<u64>,
    #[command(flatten)]
    output: Output,
}

impl Demo {
    pub(super) fn execute(self, app: &App) -> Result {
        if let Some(pause_ms) = self.as_agent {
            return script::play(Duration::from_millis(pause_ms));
        }
        let failed = |error| Failure::new(format!("cannot set up the demo: {error}"));
        let program = env::current_exe().map_err(failed)?.to_string_lossy().into_owned();
        #[cfg(feature = "board")]
        if self.as_board_agent {
            return serve::play();
        } else if self.serve {
            return serve::serve(&app.supervisor, &program);
        }
        let dir = make_project(&app.supervisor).map_err(failed)?;
        if !self.output.quiet {
            introduce(&dir);
        }
        let pause_ms = if Stream::Err.is_live() && !self.output.quiet { PAUSE_MS } else { 0 };
        let agent = vec![program, "demo".into(), format!("--as-agent={pause_ms}")];
        let scratch = tempfile::tempdir().map_err(failed)?;
        let app = app.in_project(open_apart(&app.supervisor, &dir, scratch.path())?);
        let again = ("loope demo".into(), "start again".into());
        Driver::new(&app, self.output)?.restarted_by(again).drive(|project, controls| {
            project.run(REQUIREMENT, settings(), &controls.command_agent(AGENT, agent))
        })
    }
}

/// The variables that put the user's config and the workspaces in `scratch`.
fn apart(scratch: &Path) -> [(String, OsString); 2] {
    ["XDG_CONFIG_HOME", "LOOPE_WORKSPACES"].map(|name| (name.into(), scratch.into()))
}

/// `LOOPE_JOBS` is none: it marks a process as part of a step, so that it ends with that step.
fn is_setting(variable: &str) -> bool {
    variable.starts_with("LOOPE_") && variable != "LOOPE_JOBS"
}

/// Opens `dir` without the user's config or `LOOPE_*` settings.
fn open_apart(supervisor: &Supervisor, dir: &Path, scratch: &Path) -> Result<Project> {
    let moved = apart(scratch).map(|(name, value)| (name.into(), value));
    let kept = env::vars_os().filter(|(name, _)| !is_setting(&name.to_string_lossy()));
    let variables = kept.chain(moved);
    Ok(Project::builder(dir).supervisor(supervisor.clone()).environment(variables).open()?)
}

fn settings() -> Settings {
    let mut settings = Settings::default();
    settings.implementer = Some(AgentRef::new(AGENT));
    settings.reviewers = vec![AgentRef::new(AGENT)];
    settings.checks = vec![CHECK.into()];
    settings
}

fn introduce(dir: &Path) {
    let mut page = Page::new(Stream::Err);
    let about = "the agents are scripted, so this needs no key and costs nothing. \
                 The loop, the processes, git and the test are real.";
    page.item(Line::new().bold("Demo: "), about);
    page.gap();
    page.line(Line::new().dim("  project  ").plain(dir.display()));
    page.line(Line::new().dim("  task     ").plain(REQUIREMENT));
    page.gap();
    page.print();
}

/// A git repository with a failing test, in a new folder that is kept.
fn make_project(supervisor: &Supervisor) -> io::Result<PathBuf> {
    let folder = tempfile::Builder::new().prefix("loope-demo-").rand_bytes(4).tempdir()?;
    fs::create_dir(folder.path().join("tests"))?;
    for (name, content) in FILES {
        fs::write(folder.path().join(name), content)?;
    }
    commit_all(supervisor, folder.path(), "Add a failing test for slugs")?;
    Ok(folder.keep())
}

fn commit_all(supervisor: &Supervisor, dir: &Path, message: &str) -> io::Result<()> {
    let git = |args: &[&str]| git(supervisor, dir, args);
    git(&["init", "--quiet"])?;
    git(&["add", "--all"])?;
    git(&["commit", "--quiet", "--message", message])
}

/// Runs git without the user's configuration, hooks or identity.
fn git(supervisor: &Supervisor, dir: &Path, args: &[&str]) -> io::Result<()> {
    let config = ["user.name=Loope", "user.email=loope@localhost", "init.defaultBranch=main"];
    let job = Job::new("git")
        .args(config.iter().flat_map(|setting| ["-c", setting]))
        .args(args)
        .dir(dir)
        .env_clear()
        .env("PATH", env::var_os("PATH").unwrap_or_default())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .timeout(Some(Duration::from_secs(60)));
    let captured = supervisor.capture(job, 64 * 1024).map_err(io::Error::other)?;
    if captured.finished.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&captured.stderr);
    Err(io::Error::other(format!("git {} failed: {}", args[0], said.trim())))
}
