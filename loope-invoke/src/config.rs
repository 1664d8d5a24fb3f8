//! Where settings come from: the user's config, the nearest `loope.toml` and the environment.

use std::path::{Path, PathBuf};

use loope_core::project::StartError;
use loope_core::settings::{self, Layer, Settings, SettingsError, UserSettings};

use crate::error::Result;
use crate::system::{Environment, read_file};

pub(crate) const SETTINGS_FILE: &str = "loope.toml";

/// What holds for the user in any project.
#[derive(Clone)]
pub(crate) struct UserConfig {
    pub(crate) settings: UserSettings,
    /// What the config and the variables say of runs, whatever the project.
    pub(crate) for_any_run: Settings,
    pub(crate) variables: Layer,
    /// The config file. If it has a fault, no work starts, but records can still be read.
    file: std::result::Result<Layer, SettingsError>,
}

impl UserConfig {
    pub(crate) fn read(env: &Environment) -> Self {
        let file = read_user_file(env);
        let variables = Layer::from_environment(|name| env.var(name));
        let own = variables.clone().users_own();
        let resolved = settings::resolve(&[file.as_ref().unwrap_or(&own), &own]);
        let resolved = resolved.unwrap_or_default();
        Self { settings: resolved.user, for_any_run: resolved.settings, variables, file }
    }

    pub(crate) fn file(&self) -> Result<&Layer> {
        self.file.as_ref().map_err(|error| error.clone().into())
    }

    /// The folder that holds all projects' workspaces.
    pub(crate) fn workspaces(&self, env: &Environment) -> Result<PathBuf> {
        let named = self.settings.workspaces.as_ref().map(|path| env.absolute(path));
        let folder = named.or_else(|| Some(env.user_folder("cache")?.join("workspaces")));
        Ok(folder.ok_or(StartError::NoHome)?)
    }
}

/// The sources of settings for work that is started in one folder of a project.
#[derive(Clone)]
pub(crate) struct Config {
    pub(crate) user: UserConfig,
    pub(crate) root: PathBuf,
    /// `root`, or a folder below it.
    pub(crate) start: PathBuf,
    pub(crate) project: ProjectFile,
}

/// When `loope.toml` is read.
#[derive(Clone)]
pub(crate) enum ProjectFile {
    /// Each time that settings are resolved.
    Live,
    /// It has been read once and for all. This is the file, if there was one, with its folder.
    Frozen(Option<(PathBuf, Layer)>),
}

impl Config {
    /// The same sources as they read now, whatever the user does in the checkout later.
    pub(crate) fn frozen(&self) -> Result<Self> {
        let file = self.project_file()?.map(|(dir, layer)| (dir.into(), layer));
        Ok(Self { project: ProjectFile::Frozen(file), ..self.clone() })
    }

    /// The user's config, `loope.toml` and the environment. Each overrides those before it.
    pub(crate) fn layers(&self) -> Result<[Layer; 3]> {
        let project = self.project_file()?.map(|(_, layer)| layer).unwrap_or_default();
        Ok([self.user.file()?.clone(), project, self.user.variables.clone()])
    }

    pub(crate) fn settings(&self, flags: &[&Layer]) -> Result<Settings> {
        Ok(settings::resolve(&[&self.layers()?.each_ref(), flags].concat())?.settings)
    }

    /// Whether the settings would confine a new run. If `loope.toml` has a fault, the user's own
    /// config and variables still count.
    pub(crate) fn asks_for_the_sandbox(&self) -> bool {
        let users_own =
            || Ok(settings::resolve(&[self.user.file()?, &self.user.variables])?.settings);
        let resolved: Result<Settings> = self.settings(&[]).or_else(|_| users_own());
        resolved.map_or(true, |settings| settings.sandbox)
    }

    /// The nearest folder of the checkout that has a `loope.toml`.
    pub(crate) fn folder_of_the_file(&self) -> Option<&Path> {
        let mut folders = self.start.ancestors().take_while(|dir| dir.starts_with(&self.root));
        folders.find(|dir| dir.join(SETTINGS_FILE).exists())
    }

    /// The nearest `loope.toml`, and its folder.
    pub(crate) fn project_file(&self) -> Result<Option<(&Path, Layer)>> {
        if let ProjectFile::Frozen(file) = &self.project {
            return Ok(file.as_ref().map(|(dir, layer)| (dir.as_path(), layer.clone())));
        }
        let Some(dir) = self.folder_of_the_file() else { return Ok(None) };
        let path = dir.join(SETTINGS_FILE);
        let name = path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy();
        Ok(Some((dir, Layer::from_project_file(&name, &read_file(&path)?)?)))
    }
}

fn read_user_file(env: &Environment) -> std::result::Result<Layer, SettingsError> {
    let Some(path) =
        env.user_folder("config").map(|dir| dir.join("config.toml")).filter(|path| path.exists())
    else {
        return Ok(Layer::default());
    };
    let name = path.display().to_string();
    let toml =
        read_file(&path).map_err(|error| SettingsError::new("your config", error.to_string()))?;
    let layer = Layer::from_user_file(&name, &toml)?;
    settings::resolve(&[&layer]).map(|_| layer)
}
