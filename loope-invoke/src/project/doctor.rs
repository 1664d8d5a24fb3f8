//! Whether a run could start here. It runs nothing that the project configures.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use loope_core::agent::{AgentRef, Dialect};
use loope_core::proof::programs_of;
use loope_core::record::RunKind;
use loope_core::settings::{Layer, Settings};
use loope_core::text::one_line;
use loope_store::StoreError;
use serde::Serialize;

use super::open::Project;
use crate::agents::Callee;
use crate::error::{Error, Result};
use crate::sandbox::{self, Sandbox};
use crate::session::Controls;

const VERSION_TIMEOUT: Duration = Duration::from_secs(20);
const OLDEST_GIT: (u32, u32) = (2, 38);

/// One thing that [`Project::doctor`] looked at.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// What it is.
    pub name: String,
    /// Whether it is in order; `None` if it is only information.
    pub ok: Option<bool>,
    /// What was found.
    pub detail: String,
}

impl Project {
    /// Looks at git, the agents and their logins, the settings, the folders that Loope writes, and
    /// the sandbox.
    pub fn doctor(&self) -> Vec<Diagnosis> {
        let mut found = Vec::new();
        let mut say = |name: &str, ok, detail: &str| {
            found.push(Diagnosis { name: name.into(), ok, detail: self.mask(detail) });
        };
        let explain = |error: Error| {
            error.remedy().map_or(error.to_string(), |remedy| format!("{error}; {remedy}"))
        };

        let git = self.version(Path::new("git")).unwrap_or_else(explain);
        let mut numbers = git.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok());
        match numbers.next().zip(numbers.next()) {
            Some(version) if version >= OLDEST_GIT => say("git", Some(true), &git),
            _ => say(
                "git",
                Some(false),
                &format!("{git}; Loope needs {}.{} or later", OLDEST_GIT.0, OLDEST_GIT.1),
            ),
        }
        let kind = if self.repo.is_git {
            "a git checkout"
        } else {
            "a folder without git; results land by `loope apply`"
        };
        say("project", None, &format!("{}: {kind}", self.root().display()));

        let workspaces = self.config.user.workspaces(&self.repo.env).ok();
        for (what, folder) in
            [("records", Some(self.repo.store.path())), ("workspaces", workspaces)]
        {
            if let Some(Err(error)) = folder.as_deref().map(try_to_write) {
                let remedy =
                    if what == "records" { "" } else { "; LOOPE_WORKSPACES names another place" };
                say(what, Some(false), &format!("nothing can be written in {error}{remedy}"));
            }
        }

        let controls = Controls::default();
        let agents = self.agents(&controls);
        let custom = agents
            .user
            .agents
            .keys()
            .map(String::as_str)
            .filter(|name| Dialect::named(name).is_none());
        for name in Dialect::BUILT_IN.into_iter().chain(custom) {
            match agents.find(name) {
                Ok(Callee::Program(program))
                    if program.dialect == Dialect::Plain || !program.leading.is_empty() =>
                {
                    say(name, Some(true), &program.path.display().to_string());
                }
                Ok(Callee::Program(program)) => match self.version(&program.path) {
                    Ok(version) => {
                        say(name, Some(true), &format!("{version} ({})", program.path.display()))
                    }
                    Err(error) => say(name, Some(false), &explain(error)),
                },
                Ok(Callee::InProcess(_)) => {}
                Err(error) => match Dialect::named(name) {
                    Some(dialect) if !agents.is_usable(name) => {
                        say(name, None, &format!("not installed ({})", dialect.install_hint()));
                    }
                    _ => say(name, None, &explain(error)),
                },
            }
        }

        let outline = self.settings(&Layer::default()).and_then(|settings| {
            let (start, _) = self.draft(RunKind::Run, "doctor", settings, &controls)?;
            self.preflight(&start.outline(RunKind::Run), &controls).map(|()| start)
        });
        match outline {
            Ok(start) => {
                let settings = &start.settings;
                let reviewers: Vec<_> =
                    settings.stage_reviewers(0).iter().map(ToString::to_string).collect();
                let roles = format!(
                    "{} implements, {} reviews",
                    settings.implementer(),
                    reviewers.join(" and ")
                );
                say("settings", Some(true), &roles);
                let (ok, checks) = self.look_at_the_checks(settings);
                say("checks", ok, &checks);
                for name in BTreeSet::from_iter(
                    start.outline(RunKind::Run).agents.iter().map(AgentRef::name),
                ) {
                    if let Ok(Callee::Program(program)) = agents.find(name)
                        && let Some(unready) = program.lacks_a_login(&self.repo.env)
                    {
                        say("login", Some(false), &format!("{name}: {}", unready.in_full()));
                    }
                }
                let missing = self.first_commands(&start.folder).setup.map(|setup| {
                    format!(
                        "none, so nothing installs the dependencies in a workspace; try `{setup}`"
                    )
                });
                settings
                    .workspace
                    .setup
                    .clone()
                    .or(missing)
                    .inspect(|setup| say("setup", None, setup));
            }
            Err(error) => say("settings", Some(false), &explain(error)),
        }

        let settings = self.settings(&Layer::default()).unwrap_or_default();
        match sandbox::try_it(&self.repo.env) {
            Err(error) => say("sandbox", settings.sandbox.then_some(false), &error.to_string()),
            Ok(()) if settings.sandbox => {
                say("sandbox", Some(true), "on, and a write outside its grants failed")
            }
            Ok(()) => say(
                "sandbox",
                None,
                "off, but it works here; `sandbox = true` is recommended, and would mean:",
            ),
        }
        if self.repo.env.has_sandbox.get().is_some() {
            let usable = Dialect::BUILT_IN.into_iter().filter(|name| agents.is_usable(name));
            let usable =
                Vec::from_iter(usable.filter_map(|name| Some((name, Dialect::named(name)?))));
            let sandbox =
                Sandbox { repo: &self.repo, user: &self.config.user, settings: &settings };
            sandbox.describe(&usable).iter().for_each(|(name, text)| say(name, None, text));
        }
        found
    }

    fn look_at_the_checks(&self, settings: &Settings) -> (Option<bool>, String) {
        if settings.checks.is_empty() {
            return (None, "none, so runs are reviewed but not tested; try `loope init`".into());
        }
        // The shell also knows its own commands and keywords.
        let is_missing = |program: &String| {
            let job = self.repo.env.job("/bin/sh", Path::new("/")).timeout(Some(VERSION_TIMEOUT));
            let found = self
                .repo
                .env
                .supervisor
                .capture(job.args(["-c", "command -v -- \"$0\"", program]), 64 << 10);
            found.is_ok_and(|found| !found.finished.success())
        };
        let checks = settings.checks.join("; ");
        match settings.checks.iter().flat_map(|check| programs_of(check)).find(is_missing) {
            None => (None, checks),
            Some(program) if settings.workspace.setup.is_some() => (
                None,
                format!("{checks}; `{program}` is not on PATH, so `setup` has to install it"),
            ),
            Some(program) => (Some(false), format!("{checks}; `{program}` is not on PATH")),
        }
    }

    fn version(&self, program: &Path) -> Result<String> {
        // Not in the project, whose files could configure the program.
        let job = self
            .repo
            .env
            .job(program, Path::new("/"))
            .arg("--version")
            .timeout(Some(VERSION_TIMEOUT));
        let output = self.repo.env.supervisor.capture(job, 64 << 10)?;
        let said = |bytes: &[u8]| one_line(&String::from_utf8_lossy(bytes), 120);
        match output.finished.success() {
            true => Ok(said(&output.stdout)),
            false => Err(Error::usage(
                format!("{} --version failed: {}", program.display(), said(&output.stderr)),
                "",
            )),
        }
    }
}

/// In `folder`, or where that would be made. It leaves nothing behind.
fn try_to_write(folder: &Path) -> std::result::Result<(), StoreError> {
    let nearest = folder.ancestors().find(|at| at.exists()).unwrap_or(folder);
    tempfile::tempfile_in(nearest).map(drop).map_err(|error| StoreError::io(nearest, error))
}
