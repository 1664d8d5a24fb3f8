//! What a run is told to do, and how flags, environment and files add up to that.

#[doc(hidden)]
mod cast;
mod keys;
mod layer;
mod preset;
mod seconds;
pub(crate) mod value;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::AgentRef;
use crate::ledger::{Caps, Price};

#[doc(hidden)]
pub use cast::{cast, stand_in};
pub use layer::{Layer, Resolved, SettingsError, resolve};
pub use preset::PRESETS;

/// The settings of one run. Start from [`Settings::default`] and set fields.
///
/// Each field has the name of its key in `loope.toml`. A run keeps the settings that it started
/// with, apart from the limits that `resume` may change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// Makes the change. By default `claude`, or an installed agent in its place.
    pub implementer: Option<AgentRef>,
    /// Judge the change, in parallel. By default `codex`, or an installed agent in its place.
    pub reviewers: Vec<AgentRef>,
    /// Writes the design contract. By default the implementer.
    pub designer: Option<AgentRef>,
    /// Rules on findings. By default the first reviewer that blocked.
    pub verifier: Option<AgentRef>,
    /// Takes over from an agent that is at its usage limit.
    pub fallback: Option<AgentRef>,
    /// Shell commands that must exit 0.
    pub checks: Vec<String>,
    /// Whether a design step comes first.
    pub design: bool,
    /// The most implementer turns.
    pub max_iters: u32,
    /// Bounds each agent call. Zero disables it.
    #[serde(with = "seconds")]
    pub timeout: Duration,
    /// Bounds each check. By default the same as `timeout`; zero disables it.
    #[serde(with = "seconds::optional")]
    pub check_timeout: Option<Duration>,
    /// Ends a step that prints nothing for this long. Zero disables it.
    #[serde(with = "seconds")]
    pub idle_timeout: Duration,
    /// No agent step starts once this many US dollars are spent.
    pub max_cost: Option<f64>,
    /// No agent step starts once this many tokens are spent.
    pub max_tokens: Option<u64>,
    /// No agent step starts once the run has worked for this long.
    #[serde(with = "seconds::optional")]
    pub max_time: Option<Duration>,
    /// The longest that one step waits at usage limits.
    #[serde(with = "seconds")]
    pub max_wait: Duration,
    /// Prices by `NAME` or `NAME:MODEL`, for agents that report only tokens.
    pub prices: BTreeMap<String, Price>,
    /// Work in the checkout itself instead of a workspace.
    pub in_place: bool,
    /// The commit to start from, instead of the checkout as it is.
    pub base: Option<String>,
    /// The result's branch, instead of `loope/<run-id>`.
    pub branch: Option<String>,
    /// Use a new workspace instead of a warm one.
    pub fresh: bool,
    /// Use stub agents and run no configured command.
    pub dry_run: bool,
    /// Point each agent's configuration at its step's `home/`.
    pub isolate_home: bool,
    /// Do not run the checks on the base first.
    pub no_baseline: bool,
    /// Converge without approval even if the original tests no longer pass.
    pub allow_test_changes: bool,
    /// Globs of further files that judge the work.
    pub test_files: Vec<String>,
    /// Globs of paths that are put back after each implementer turn.
    pub protect: Vec<String>,
    /// Where to wait for a person: `start`, `design`, `result` or a stage's name.
    pub approve: Vec<String>,
    /// Reference repositories to put in the workspace.
    pub clone: Vec<Reference>,
    /// Review stages, in order. With none there is one plain review.
    pub review: Vec<Stage>,
    /// Files that extend or replace a role's instructions, by role.
    pub prompts: BTreeMap<String, PromptFiles>,
    /// How a workspace is prepared.
    pub workspace: WorkspaceSettings,
    /// Tokens of project memory in a prompt: `Some(0)` is automatic and `None` is off.
    pub knowledge_budget: Option<u32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            implementer: None,
            reviewers: Vec::new(),
            designer: None,
            verifier: None,
            fallback: None,
            checks: Vec::new(),
            design: false,
            max_iters: 3,
            timeout: Duration::from_secs(600),
            check_timeout: None,
            idle_timeout: Duration::ZERO,
            max_cost: None,
            max_tokens: None,
            max_time: None,
            max_wait: Duration::from_secs(6 * 3600),
            prices: BTreeMap::new(),
            in_place: false,
            base: None,
            branch: None,
            fresh: false,
            dry_run: false,
            isolate_home: false,
            no_baseline: false,
            allow_test_changes: false,
            test_files: Vec::new(),
            protect: Vec::new(),
            approve: Vec::new(),
            clone: Vec::new(),
            review: Vec::new(),
            prompts: BTreeMap::new(),
            workspace: WorkspaceSettings::default(),
            knowledge_budget: Some(0),
        }
    }
}

#[doc(hidden)]
impl Settings {
    pub fn agent_timeout(&self) -> Option<Duration> {
        bound(self.timeout)
    }

    pub fn command_timeout(&self) -> Option<Duration> {
        bound(self.check_timeout.unwrap_or(self.timeout))
    }

    pub fn silence_timeout(&self) -> Option<Duration> {
        bound(self.idle_timeout)
    }

    pub fn caps(&self) -> Caps {
        Caps { cost: self.max_cost, tokens: self.max_tokens, time: self.max_time }
    }

    pub fn implementer(&self) -> AgentRef {
        self.implementer.clone().unwrap_or_else(|| AgentRef::new(cast::IMPLEMENTER))
    }

    pub fn designer(&self) -> AgentRef {
        self.designer.clone().unwrap_or_else(|| self.implementer())
    }

    pub fn stage_count(&self) -> usize {
        self.review.len().max(1)
    }

    pub fn stage_name(&self, stage: usize) -> &str {
        self.review.get(stage).map_or("review", |stage| &stage.name)
    }

    pub fn stage_reviewers(&self, stage: usize) -> Vec<AgentRef> {
        match self.review.get(stage).and_then(|stage| stage.agent.clone()) {
            Some(agent) => vec![agent],
            None if self.reviewers.is_empty() => vec![AgentRef::new(cast::REVIEWER)],
            None => self.reviewers.clone(),
        }
    }

    pub fn asks_at(&self, point: &str) -> bool {
        self.approve.iter().any(|named| named == point || (named == "manual" && point == "start"))
    }

    /// Every agent that the run may call, each once.
    pub fn agents(&self, design_only: bool) -> Vec<AgentRef> {
        let mut agents = Vec::new();
        agents.extend((self.design || design_only).then(|| self.designer()));
        if !design_only {
            agents.push(self.implementer());
            agents.extend((0..self.stage_count()).flat_map(|stage| self.stage_reviewers(stage)));
            agents.extend(self.verifier.clone());
        }
        agents.extend(self.fallback.clone());
        agents.sort();
        agents.dedup();
        agents
    }

    /// A dry run starts no configured command and leaves the checkout alone.
    pub fn disarm(&mut self) {
        self.checks.clear();
        self.clone.clear();
        self.workspace.setup = None;
        self.workspace.copy.clear();
        self.in_place = false;
    }
}

fn bound(limit: Duration) -> Option<Duration> {
    (!limit.is_zero()).then_some(limit)
}

/// `[workspace]`: what a workspace needs beyond the files that git has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WorkspaceSettings {
    /// Ignored local files or folders to copy in, such as `.env`. They are never committed.
    pub copy: Vec<String>,
    /// A command that runs each time a workspace is taken.
    pub setup: Option<String>,
    /// Ignored folders that survive from one run to the next, as `.gitignore` patterns.
    pub cache: Vec<String>,
}

impl Default for WorkspaceSettings {
    fn default() -> Self {
        let cache = "target node_modules .venv venv .tox .gradle .build _build .next .turbo \
                     __pycache__ .mypy_cache .pytest_cache .ruff_cache .zig-cache";
        Self { copy: Vec::new(), setup: None, cache: cache.split(' ').map(Into::into).collect() }
    }
}

/// One `[[review]]` stage, with its own fix-and-verify cycle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stage {
    /// A plain word. The built-in stages' names bring their instructions with them.
    pub name: String,
    /// By default the run's reviewers.
    pub agent: Option<AgentRef>,
    /// What this stage looks for.
    pub prompt: Option<String>,
}

impl Stage {
    /// A stage that the run's reviewers carry out.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), agent: None, prompt: None }
    }
}

/// A repository that agents may read, left out of the result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reference {
    /// A path or URL that `git clone` takes.
    pub source: String,
    /// Where it appears, relative to the top of the workspace.
    pub dest: String,
}

impl Reference {
    /// `source`, to be cloned at `dest`.
    pub fn new(source: impl Into<String>, dest: impl Into<String>) -> Self {
        Self { source: source.into(), dest: dest.into() }
    }
}

/// `[prompts.<role>]`: paths in the project, read once when the run starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PromptFiles {
    /// Added after the role's instructions.
    pub extend: Option<String>,
    /// Used in place of them.
    pub replace: Option<String>,
}

/// What only the user may set, never a repository. It is not stored with a run.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct UserSettings {
    /// `[agents.<name>]`.
    pub agents: BTreeMap<String, AgentSettings>,
    /// A command that gets a JSON event on stdin when a run or loop ends or waits.
    pub notify: Option<String>,
    /// The folder that holds workspaces.
    pub workspaces: Option<String>,
}

/// Additions to a built-in agent, or the definition of another.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct AgentSettings {
    /// The program and its first arguments.
    pub command: Vec<String>,
    /// Further arguments.
    pub args: Vec<String>,
    /// Further environment variables.
    pub env: BTreeMap<String, String>,
    /// The model's context window, in tokens.
    pub context_window: Option<u64>,
}
