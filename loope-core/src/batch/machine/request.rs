use super::names::TaskPath;
use crate::batch::shard::Shard;
use crate::settings::{Layer, Settings, SettingsError, resolve};
use crate::tasks::TaskFile;

/// A batch as it was asked for, with its file and its settings already read.
#[derive(Clone, Default)]
pub struct BatchRequest {
    pub path: TaskPath,
    pub file: TaskFile,
    /// If set, the tasks are the open issues with this label, and `file` is empty.
    pub label: Option<String>,
    /// The user's config, the project's and the environment's, the weakest first.
    pub configured: Vec<Layer>,
    pub flags: Layer,
    /// How many tasks may work at once.
    pub jobs: usize,
    /// How many files the process may have open, if there is a limit.
    pub open_file_limit: Option<u64>,
    pub shard: Option<Shard>,
    /// The remote to push the results to.
    pub remote: Option<String>,
    /// Whether each result gets a pull request. The remote is then the one for those.
    pub opens_requests: bool,
    /// The branch to land on, if the user named one.
    pub into: Option<String>,
}

impl BatchRequest {
    /// The sources of settings for a task that has these of its `own`, the weakest first.
    pub(super) fn layers<'a>(&'a self, own: &'a Layer) -> Vec<&'a Layer> {
        self.configured.iter().chain([&self.flags, own]).collect()
    }

    /// The settings of a task that has none of its own.
    pub(super) fn settings(&self) -> Result<Settings, SettingsError> {
        Ok(resolve(&self.layers(&Layer::default()))?.settings)
    }

    /// Whether the tasks land on one branch.
    pub(super) fn is_a_plan(&self) -> bool {
        self.into.is_some() || self.file.has_order
    }
}
