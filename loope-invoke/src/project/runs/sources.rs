//! What the core is told when it drafts a run.

use std::collections::BTreeMap;

use loope_core::git::Base;
use loope_core::record::RunKind;
use loope_core::run::{Draft, DraftSources};
use loope_core::settings::Settings;
use loope_core::text::secrets::Secrets;
use loope_core::text::start_of;
use loope_store::dir::Dir;

use crate::agents::Agents;
use crate::error::{Error, Result};
use crate::git::os_path;
use crate::project::Project;
use crate::secrets::read_copies;
use crate::session::Controls;
use crate::system::read_file;

const LARGEST_PROMPT_FILE: u64 = 64 << 10;
const MOST_LOCAL_RULES: usize = 32;

pub(super) struct Sources<'a> {
    project: &'a Project,
    agents: Agents<'a>,
    review: Option<Reviewed<'a>>,
}

#[derive(Clone, Copy)]
struct Reviewed<'a> {
    base: &'a Base,
    work: &'a Base,
}

impl<'a> Sources<'a> {
    /// Takes prompt files from `base`, and never from the `work` that they are to judge.
    pub(super) fn for_a_review(self, base: &'a Base, work: &'a Base) -> Self {
        Self { review: Some(Reviewed { base, work }), ..self }
    }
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

    /// The texts of those files among `paths` that git ignores.
    pub(in crate::project) fn ignored_texts(
        &self,
        paths: &[String],
    ) -> Result<BTreeMap<String, String>> {
        let repo = &self.repo;
        let present = paths.iter().filter(|path| repo.root.join(path).symlink_metadata().is_ok());
        let pathspecs: Vec<_> = present.map(|path| format!(":(literal){path}")).collect();
        if pathspecs.is_empty() || !repo.is_git {
            return Ok(BTreeMap::new());
        }
        let only_ignored = ["--others", "--ignored", "--exclude-standard", "--"].map(String::from);
        let ignored = repo.git().files(only_ignored.into_iter().chain(pathspecs))?;
        // People link these to a file of their own elsewhere, and the CLIs follow such a link.
        let read = |path: String| {
            let text = read_file(&repo.root.join(os_path(&path))).ok()?;
            Some((path, start_of(&text, LARGEST_PROMPT_FILE as usize).into_owned()))
        };
        Ok(ignored.into_iter().take(MOST_LOCAL_RULES).filter_map(read).collect())
    }

    /// Fails if the user's config cannot be read, since that says which agents there are.
    pub(super) fn sources<'a>(&'a self, controls: &'a Controls) -> Result<Sources<'a>> {
        self.config.user.file()?;
        Ok(Sources { project: self, agents: self.agents(controls), review: None })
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

    fn secrets(&self, settings: &Settings) -> &Secrets {
        read_copies(&self.project.repo, settings);
        self.project.repo.learn_secrets();
        &self.project.repo.secrets
    }

    fn prompt_file(&self, path: &str) -> std::result::Result<Option<String>, String> {
        if let Some(Reviewed { base, work }) = self.review {
            let text_in = |commit| {
                self.project.committed_text(commit, path).map_err(|error| error.to_string())
            };
            match text_in(base)? {
                Some(text) if text.len() as u64 > LARGEST_PROMPT_FILE => {
                    return Err(format!("{path} is larger than 64 KiB"));
                }
                Some(text) => return Ok(Some(text)),
                None if text_in(work)?.is_some() => {
                    return Err(format!("{path} is in the work under review, and not in its base"));
                }
                // A file that neither has is the user's own.
                None => {}
            }
        }
        Dir::open(self.project.root())
            .and_then(|top| top.read_text(path, LARGEST_PROMPT_FILE))
            .map_err(|error| error.to_string())
    }

    fn ignored_texts(&self, paths: &[String]) -> Result<BTreeMap<String, String>> {
        self.project.ignored_texts(paths)
    }

    fn identity(&self) -> Result<String> {
        self.project.repo.git_for_settings().identity()
    }
}
