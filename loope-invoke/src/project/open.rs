//! A project: where it is, and the settings that apply in it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use loope_core::project::StartError;
use loope_core::settings::{Layer, Settings};
use loope_core::text::secrets::Secrets;

use crate::config::{Config, ProjectFile, SETTINGS_FILE, UserConfig};
use crate::error::Result;
use crate::git::Repository;
use crate::knowledge::Knowledge;
use crate::process::Supervisor;
use crate::secrets::read_copies;
use crate::session::{Controls, Session};
use crate::system::Environment;
use crate::workspace::{KEPT, Pool};

/// A git checkout or a plain folder, and everything that Loope can do in it.
#[derive(Clone)]
pub struct Project {
    pub(super) repo: Repository,
    pub(super) config: Config,
    /// How many workspaces stay when they are given back.
    pub(super) kept_workspaces: usize,
}

// The environment and the settings may hold secrets.
impl fmt::Debug for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Project").field("root", &self.repo.root).finish_non_exhaustive()
    }
}

/// Opens a [`Project`] with another supervisor or environment.
#[must_use]
pub struct ProjectBuilder {
    dir: PathBuf,
    supervisor: Supervisor,
    variables: Option<BTreeMap<OsString, OsString>>,
}

impl fmt::Debug for ProjectBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProjectBuilder").field("dir", &self.dir).finish_non_exhaustive()
    }
}

impl ProjectBuilder {
    /// Runs children under `supervisor`, such as [`Supervisor::with_keeper`].
    pub fn supervisor(self, supervisor: Supervisor) -> Self {
        Self { supervisor, ..self }
    }

    /// Uses these variables instead of this process's, for settings and for children.
    pub fn environment(
        self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { variables: Some(variables.collect()), ..self }
    }

    /// Finds the project that the folder belongs to. Nothing is written.
    pub fn open(self) -> Result<Project> {
        let readable = self.dir.canonicalize().and_then(|dir| dir.read_dir().map(|_| dir));
        let start = readable.map_err(|error| StartError::NoSuchFolder {
            path: self.dir.display().to_string(),
            problem: error.to_string(),
        })?;
        let variables = self.variables.unwrap_or_else(|| std::env::vars_os().collect());
        let env = Environment::new(self.supervisor, variables);
        let user = UserConfig::read(&env);
        let configured = user.settings.agents.values().flat_map(|agent| agent.env.clone());
        let secrets = Secrets::from_env(env.vars().chain(configured));
        let repo = Repository::find(env, &start, SETTINGS_FILE, secrets)?;
        let config = Config { user, root: repo.root.clone(), start, project: ProjectFile::Live };
        // A fault in the settings is reported by whatever needs them.
        if let Ok(settings) = config.settings(&[]) {
            read_copies(&repo, &settings);
        }
        Ok(Project { repo, config, kept_workspaces: KEPT })
    }
}

impl Project {
    /// The project that `dir` belongs to, with this process's environment.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        Self::builder(dir).open()
    }

    /// Like [`open`](Self::open), with choices.
    pub fn builder(dir: impl AsRef<Path>) -> ProjectBuilder {
        ProjectBuilder { dir: dir.as_ref().into(), supervisor: Supervisor::new(), variables: None }
    }

    /// The top of the checkout, where `.loope/` is.
    pub fn root(&self) -> &Path {
        &self.repo.root
    }

    /// `text` without the secrets of the environment, and of the files that `copy` brings.
    pub fn mask(&self, text: &str) -> String {
        self.repo.mask(text)
    }

    /// `flags` over `LOOPE_*` over `loope.toml` over the user's config over the defaults.
    pub fn settings(&self, flags: &Layer) -> Result<Settings> {
        self.config.settings(&[flags])
    }

    /// The project's memory. Linked worktrees use their main checkout's.
    pub fn knowledge(&self) -> Result<Knowledge> {
        Knowledge::open(&self.repo, &self.config)
    }

    /// The same project, but its git commands stop when `controls` is cancelled.
    pub(super) fn heeding(&self, controls: &Controls) -> Self {
        let mut project = self.clone();
        project.repo.begin_work(controls.cancel.child());
        project
    }

    pub(super) fn session<'a>(&'a self, controls: &'a Controls, settings: Settings) -> Session<'a> {
        Session::new(&self.repo, &self.config, controls, settings)
    }

    pub(super) fn pool(&self) -> Result<Pool> {
        let workspaces = self.config.user.workspaces(&self.repo.env)?;
        Ok(Pool::new(&self.repo, &workspaces, self.kept_workspaces))
    }
}
