//! What the checks before starting ask about.

use std::collections::BTreeSet;

use loope_core::agent::launch::ProjectSettings;
use loope_core::agent::{AgentRef, Decoded, Dialect};
use loope_core::host::Profile;
use loope_core::project::{Enclosure, Location, Outline, Surroundings};
use loope_core::workspace::beside::Outside;

use super::enclosure::enclosure;
use super::state::Session;
use crate::agents::{Callee, Program, project_settings};
use crate::error::{AgentError, Error, Result};
use crate::sandbox;
use crate::workspace::{KEPT, Pool, named_outside};

impl Session<'_> {
    /// Says what is about to run, before it does.
    pub(crate) fn announce(&self, outline: &Outline) {
        outline.announcement(self, &self.now()).into_iter().for_each(|news| self.tell(news));
    }

    /// Opens a session with an agent of the Agent Client Protocol, confined as its steps would be.
    pub(crate) fn shake_hands(&self, program: &Program, model: Option<&str>) -> Result<Decoded> {
        let workspaces = self.config.user.workspaces(&self.repo.env)?;
        let (site, _lock) = Pool::new(self.repo, &workspaces, KEPT).site_apart()?;
        program.shake_hands(&self.repo.env, &site, self.sandbox(), model)
    }

    /// Why it cannot work on `model`, if that is so. A handshake that fails otherwise tells nothing.
    fn lack_of_the_model(&self, program: &Program, model: Option<&str>) -> Option<String> {
        let model = model.filter(|_| program.dialect.speaks_acp())?;
        let decoded = self.shake_hands(program, Some(model)).ok()?;
        let failure = decoded.result.err()?;
        decoded.failed_for_its_model.then_some(failure.message)
    }
}

impl Surroundings for Session<'_> {
    type Error = Error;

    fn location(&self) -> Location {
        Location {
            top: self.repo.root.display().to_string(),
            start: self.repo.relative(&self.config.start),
            is_git: self.repo.is_git,
            is_home: self.repo.is_home(),
            has_active_python: self.repo.env.var("VIRTUAL_ENV").is_some(),
        }
    }

    fn enclosure(&self, needs_workspaces: bool) -> Enclosure {
        enclosure(self.repo, self.config, needs_workspaces)
    }

    fn find_agent(&self, agent: &AgentRef) -> Result<()> {
        let Callee::Program(program) = self.agents().find(agent.name())? else { return Ok(()) };
        if let Some(problem) = self.lack_of_the_model(&program, agent.model()) {
            let problem = self.repo.secrets.mask(&problem).into();
            return Err(AgentError::NoSuchModel { name: agent.name().into(), problem }.into());
        }
        let unready =
            (!self.settings.sandbox).then(|| program.lacks_its_sandbox(&self.repo.env)).flatten();
        unready.map_or(Ok(()), |unready| {
            Err(AgentError::NoSandbox { name: agent.name().into(), problem: unready.to_string() }
                .into())
        })
    }

    fn try_the_sandbox(&self) -> Result<()> {
        sandbox::try_it(&self.repo.env)
    }

    fn project_settings(&self, agent: &AgentRef, folder: &str) -> ProjectSettings {
        project_settings(self.profile(agent).dialect, &self.repo.root.join(folder))
    }

    fn profile(&self, agent: &AgentRef) -> Profile {
        let profile = self.agents().profile(agent);
        // In a dry run a stub is called in its place.
        if self.settings.dry_run { Profile { dialect: Dialect::Plain, ..profile } } else { profile }
    }

    fn tracks_a_file_in(&self, folder: &str) -> Result<bool> {
        let list = ["--literal-pathspecs", "ls-files", "--", folder];
        Ok(!self.repo.git().run(&list).head(1)?.0.is_empty())
    }

    fn ignores(&self, folder: &str) -> Result<bool> {
        let anything = self.repo.root.join(folder).join("*");
        Ok(self.repo.git().run(&["check-ignore", "--"]).arg(anything).optional()?.is_some())
    }

    fn named_outside(&self, folder: &str) -> Result<BTreeSet<Outside>> {
        let root = &self.repo.root;
        let tracked = match self.repo.is_git {
            true => self.repo.git().files(["--cached"])?,
            false => self.repo.names_in(""),
        };
        Ok(named_outside((root, &tracked), root, folder, &self.settings))
    }

    fn allows_branch_name(&self, name: &str) -> Result<bool> {
        let check = ["check-ref-format", &format!("refs/heads/{name}")];
        Ok(self.repo.git().run(&check).optional()?.is_some())
    }

    fn branches(&self, first: &str) -> Result<Vec<String>> {
        self.repo.git().branches(&[first])
    }
}
