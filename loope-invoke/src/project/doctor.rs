//! Whether a run could start here: the real machine, for the core's doctor.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use loope_core::agent::{Dialect, Failure, FailureKind};
use loope_core::project::doctor::{
    AgentProgram, Examined, Machine, OwnFolder, Symptom, TrialRun, Version, examine,
};
use loope_core::record::RunKind;
use loope_core::settings::{Layer, Settings};
use loope_core::text::one_line;
use loope_store::StoreError;
use serde::Serialize;

use super::open::Project;
use crate::agents::{Agents, Callee};
use crate::error::Error;
use crate::process::Captured;
use crate::sandbox::{self, Homes, Sandbox};
use crate::session::Controls;
use crate::system::try_to_write;

const TIMEOUT: Duration = Duration::from_secs(20);
const LARGEST_OUTPUT: usize = 64 << 10;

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
    /// What is wrong with it, or could be better.
    #[serde(skip)]
    pub symptom: Option<Symptom<Arc<Error>>>,
}

impl Project {
    /// Looks at git, the agents and their logins, the settings, the folders that Loope writes, and
    /// the sandbox. It runs nothing that the project configures.
    pub fn doctor(&self) -> Vec<Diagnosis> {
        let machine = RealMachine { project: self, controls: Controls::default() };
        let masked = |Examined { name, ok, detail, symptom }| Diagnosis {
            name,
            ok,
            detail: self.mask(&detail),
            symptom,
        };
        examine(&machine).into_iter().map(masked).collect()
    }
}

struct RealMachine<'a> {
    project: &'a Project,
    controls: Controls,
}

/// The error is shared so that a [`Diagnosis`] can be cloned.
type Result<T> = std::result::Result<T, Arc<Error>>;

impl RealMachine<'_> {
    fn agents(&self) -> Agents<'_> {
        self.project.agents(&self.controls)
    }

    /// Runs a program outside the project, whose files could configure it.
    fn capture(&self, program: &Path, args: &[&str]) -> Result<Captured> {
        let env = &self.project.repo.env;
        let job = env.job(program, Path::new("/")).args(args).timeout(Some(TIMEOUT));
        Ok(env.supervisor.capture(job, LARGEST_OUTPUT).map_err(Error::from)?)
    }
}

impl Machine for RealMachine<'_> {
    type Error = Arc<Error>;

    fn project(&self) -> (PathBuf, bool) {
        (self.project.root().into(), self.project.repo.is_git)
    }

    fn version(&self, program: &Path) -> Result<Version> {
        let output = self.capture(program, &["--version"])?;
        let line = |bytes: &[u8]| one_line(&String::from_utf8_lossy(bytes), 120);
        if output.finished.success() {
            Ok(Version::Printed(line(&output.stdout)))
        } else {
            Ok(Version::Failed(line(&output.stderr)))
        }
    }

    fn has_command(&self, name: &str) -> bool {
        let asked = self.capture(Path::new("/bin/sh"), &["-c", "command -v -- \"$0\"", name]);
        // A shell that cannot be asked does not show that the command is missing.
        asked.ok().is_none_or(|output| output.finished.success())
    }

    fn try_to_write(&self, folder: OwnFolder) -> Result<()> {
        let Project { repo, config, .. } = self.project;
        let path = match folder {
            OwnFolder::Records => Some(repo.store.path()),
            OwnFolder::Workspaces => config.user.workspaces(&repo.env).ok(),
        };
        // If no place is known for workspaces, the trial run says so.
        let Some(path) = path else { return Ok(()) };
        try_to_write(&path).map_err(|(tried, error)| Arc::new(StoreError::io(tried, error).into()))
    }

    fn configured_agents(&self) -> Vec<String> {
        self.agents().user.agents.keys().cloned().collect()
    }

    fn find_agent(&self, name: &str) -> Result<Option<AgentProgram>> {
        let Callee::Program(program) = self.agents().find(name)? else { return Ok(None) };
        let has_arguments = !program.leading.is_empty();
        Ok(Some(AgentProgram { path: program.path, dialect: program.dialect, has_arguments }))
    }

    fn is_usable(&self, agent: &str) -> bool {
        self.agents().is_usable(agent)
    }

    fn shake_hands(&self, agent: &str) -> std::result::Result<String, Failure> {
        let failure = |error: Error| Failure::new(FailureKind::Other, error.to_string());
        let Callee::Program(program) = self.agents().find(agent).map_err(failure)? else {
            return Ok(String::new());
        };
        let mut settings = self.settings().unwrap_or_default();
        // A sandbox that does not work here has a line of its own.
        settings.sandbox &= self.try_the_sandbox().is_ok();
        let session = self.project.session(&self.controls, settings);
        let decoded = session.shake_hands(&program, None).map_err(failure)?;
        Ok(decoded.result?.text)
    }

    fn lacks_a_login(&self, agent: &str) -> bool {
        let Ok(Callee::Program(program)) = self.agents().find(agent) else { return false };
        program.lacks_a_login(&self.project.repo.env).is_some()
    }

    fn settings(&self) -> Result<Settings> {
        Ok(self.project.settings(&Layer::default())?)
    }

    fn try_a_run(&self, settings: Settings) -> Result<TrialRun> {
        let (draft, _) = self.project.draft(RunKind::Run, "doctor", settings, &self.controls)?;
        let outline = draft.outline(RunKind::Run);
        self.project.preflight(&outline, &self.controls)?;
        Ok(TrialRun {
            agents: outline.agents,
            suggested_setup: self.project.first_commands(&draft.folder).setup,
            settings: draft.settings,
        })
    }

    fn try_the_sandbox(&self) -> Result<()> {
        Ok(sandbox::try_it(&self.project.repo.env)?)
    }

    fn describe_the_sandbox(
        &self,
        settings: &Settings,
        agents: &[(&str, Dialect)],
    ) -> Vec<(String, String)> {
        let Project { repo, config, .. } = self.project;
        Sandbox { repo, user: &config.user, settings, homes: &Homes::default() }.describe(agents)
    }
}
