//! What the core is told when it drafts a run.

use loope_core::record::RunKind;
use loope_core::run::{Draft, DraftSources};
use loope_core::settings::Settings;
use loope_core::text::secrets::Secrets;
use loope_store::dir::Dir;

use crate::agents::Agents;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::session::Controls;

const LARGEST_PROMPT_FILE: u64 = 64 << 10;

pub(super) struct Sources<'a> {
    project: &'a Project,
    agents: Agents<'a>,
}

impl Project {
    /// What a run of this `kind` starts with, apart from its base, and what to tell the user of it.
    pub(in crate::project) fn draft(
        &self,
        kind: RunKind,
        requirement: &str,
        settings: Settings,
        controls: &Controls,
    ) -> Result<(Draft, Vec<String>)> {
        Draft::new(kind, requirement, settings, &self.sources(controls)?)
    }

    /// Fails if the user's config cannot be read, since that says which agents there are.
    pub(super) fn sources<'a>(&'a self, controls: &'a Controls) -> Result<Sources<'a>> {
        self.config.user.file()?;
        Ok(Sources { project: self, agents: self.agents(controls) })
    }
}

impl DraftSources for Sources<'_> {
    type Error = Error;

    fn working_folder(&self, settings: &Settings) -> Result<String> {
        self.project.working_folder(settings)
    }

    fn is_usable(&self, agent: &str) -> bool {
        self.agents.is_usable(agent)
    }

    fn refuse_unknown(&self, agent: &str) -> Result<()> {
        self.agents.refuse_unknown(agent)
    }

    fn secrets(&self) -> &Secrets {
        &self.project.repo.secrets
    }

    fn prompt_file(&self, path: &str) -> std::result::Result<Option<String>, String> {
        Dir::open(self.project.root())
            .and_then(|top| top.read_text(path, LARGEST_PROMPT_FILE))
            .map_err(|error| error.to_string())
    }

    fn identity(&self) -> Result<String> {
        self.project.repo.git_for_settings().identity()
    }
}
