//! What a workspace is given beside its tree.

use super::timing::Limits;
use crate::host::Files;
use crate::settings::Settings;
use crate::workspace::rules::{instructs_agents, local_rules};

#[derive(Clone, Debug, Default)]
pub(super) struct Supplies {
    /// The `setup` command.
    pub setup: Option<String>,
    /// The paths that `copy` names.
    pub copies: Vec<String>,
    /// Where the checkout may have rules for agents that git ignores, such as `CLAUDE.local.md`.
    pub ignored_rules: Vec<String>,
    /// The globs of the build caches, which outlast a new build.
    pub caches: Vec<String>,
    /// Where the first run of `setup` logs. Later ones log with the step that needs them.
    pub logs: Files,
    pub limits: Limits,
    /// Where steps work, relative to the project's top.
    pub folder: String,
}

impl Supplies {
    /// For steps that work in `folder`, below the project's top.
    pub(super) fn new(settings: &Settings, folder: &str, logs: Files) -> Self {
        Self {
            setup: settings.workspace.setup.clone(),
            copies: settings.workspace.copy.clone(),
            ignored_rules: local_rules(folder),
            caches: settings.workspace.cache.clone(),
            logs,
            limits: Limits::of(settings),
            folder: folder.into(),
        }
    }

    /// When the implementer works in the checkout, the rules for agents there may be its own by
    /// now. A reviewer's workspace must not get them.
    pub(super) fn without_the_checkouts_rules(mut self, settings: &Settings) -> Self {
        self.copies.retain(|path| !instructs_agents(path, settings));
        self.ignored_rules.clear();
        self
    }

    /// The `setup` command; empty if there is none.
    pub(super) fn command(&self) -> &str {
        self.setup.as_deref().unwrap_or_default()
    }
}
