//! The checks before a run or loop starts. Whatever can be refused is refused before any spend.

use std::collections::BTreeSet;

use super::enclosure::Enclosure;
use super::start_error::StartError;
use crate::Progress;
use crate::agent::launch::ProjectSettings;
use crate::agent::{AgentRef, Dialect};
use crate::host::{Now, Profile};
use crate::ledger::price_for;
use crate::settings::Settings;
use crate::step::prompt::task_limit;
use crate::text::paths::is_within;
use crate::workspace::beside::Outside;
use crate::workspace::python::{installs_everything, manager_of};

/// Git stores a branch as a file, and adds `.lock` to its name. A file's name may have 255 bytes,
/// and a whole path on macOS 1,024.
const LONGEST_PART: usize = 250;
const LONGEST_BRANCH: usize = 768;

/// Where Loope was started.
#[derive(Clone, Debug, Default)]
pub struct Location {
    /// The path of the project's top.
    pub top: String,
    /// The folder below it; empty at the top.
    pub start: String,
    pub is_git: bool,
    /// Whether the top is the user's home folder.
    pub is_home: bool,
    /// Whether a Python virtual environment is active.
    pub has_active_python: bool,
}

/// What the checks before starting need to know. Folders are relative to the project's top.
pub trait Surroundings {
    type Error: From<StartError>;

    fn location(&self) -> Location;
    fn enclosure(&self, needs_workspaces: bool) -> Enclosure;
    /// Fails if the agent is not installed, or could run no command.
    fn find_agent(&self, agent: &AgentRef) -> Result<(), Self::Error>;
    /// Fails unless the sandbox really stops a write outside what it grants.
    fn try_the_sandbox(&self) -> Result<(), Self::Error>;
    fn project_settings(&self, agent: &AgentRef, folder: &str) -> ProjectSettings;
    fn profile(&self, agent: &AgentRef) -> Profile;
    fn tracks_a_file_in(&self, folder: &str) -> Result<bool, Self::Error>;
    fn ignores(&self, folder: &str) -> Result<bool, Self::Error>;
    /// What exists outside the project, and is named by a manifest or by a command run in `folder`.
    fn named_outside(&self, folder: &str) -> Result<BTreeSet<Outside>, Self::Error>;
    fn allows_branch_name(&self, name: &str) -> Result<bool, Self::Error>;
    /// The branches whose name is `first`, or starts with `first/`.
    fn branches(&self, first: &str) -> Result<Vec<String>, Self::Error>;
}

/// A run or loop that is about to work.
#[derive(Clone, Debug)]
pub struct Outline<'a> {
    pub settings: &'a Settings,
    /// The requirement or the goal.
    pub task: &'a str,
    pub agents: Vec<AgentRef>,
    /// Those of them that have a read-only role.
    pub readers: Vec<AgentRef>,
    /// The commands that it will run, each with its purpose, such as `("check", "make test")`.
    pub commands: Vec<(&'static str, String)>,
    /// Where it is to work. `None` for a loop that has ticked before, whose folder was checked then.
    pub folder: Option<&'a str>,
}

impl<'a> Outline<'a> {
    pub(crate) fn new(
        settings: &'a Settings,
        task: &'a str,
        agents: Vec<AgentRef>,
        readers: Vec<AgentRef>,
    ) -> Self {
        let setup = settings.workspace.setup.iter().map(|setup| ("setup", setup.clone()));
        let clones = settings.clone.iter();
        let clones = clones.map(|it| ("clone", format!("{} into {}", it.source, it.dest)));
        let checks = settings.checks.iter().map(|check| ("check", check.clone()));
        let commands = setup.chain(clones).chain(checks).collect();
        Self { settings, task, agents, readers, commands, folder: None }
    }

    /// Refuses work that could not succeed here.
    pub fn check<S: Surroundings>(&self, around: &S) -> Result<(), S::Error> {
        // A dry run spends nothing, and that of a batch also stores nothing.
        if !self.settings.dry_run {
            let calls_a_model = |agent| around.profile(agent).dialect != Dialect::Plain;
            let enclosure = around.enclosure(!self.settings.in_place);
            enclosure.check(self.agents.iter().any(calls_a_model))?;
        }
        if self.settings.sandbox {
            around.try_the_sandbox()?;
        }
        for agent in &self.agents {
            if !self.settings.dry_run {
                around.find_agent(agent)?;
            }
            let size = self.task.len();
            let limit = task_limit(&around.profile(agent));
            if size > limit {
                let agent = agent.to_string();
                return Err(StartError::RequirementTooLarge { size, limit, agent }.into());
            }
        }
        if let Some(folder) = self.folder {
            refuse_foreign_folder(folder, around)?;
            if self.runs_checks_in_a_workspace() {
                refuse_far_dependency(folder, around)?;
                refuse_missing_environment(self.settings, &around.location())?;
            }
        }
        self.settings.branch.as_deref().map_or(Ok(()), |branch| refuse_branch(branch, around))
    }

    fn runs_checks_in_a_workspace(&self) -> bool {
        !self.settings.in_place && self.commands.iter().any(|(what, _)| *what == "check")
    }

    /// What is about to run, and what it may cost that the user might not expect.
    pub fn announcement(&self, around: &impl Surroundings, now: &Now) -> Vec<Progress> {
        let commands = self.commands.iter().map(|(what, command)| format!("{what}: {command}"));
        let mut news: Vec<_> = commands.map(Progress::Notice).collect();
        if self.settings.dry_run {
            return news;
        }
        if self.settings.in_place {
            news.push(Progress::Notice(
                "in place: steps work in your checkout, without the sandbox".into(),
            ));
        }
        let mut warnings = Vec::new();
        for agent in &self.agents {
            let profile = around.profile(agent);
            // Two models of one agent share its key, and one warning does for both.
            let billed = billing_warning(agent, &profile);
            warnings.extend(billed.filter(|warning| !warnings.contains(warning)));
            warnings.extend(self.settings_warning(agent, around));
            warnings.extend(self.cost_cap_warning(agent, &profile, now));
        }
        news.extend(warnings.into_iter().map(Progress::Warning));
        news
    }

    /// A reviewer does not get the project's settings for its CLI, since those could let it write.
    fn settings_warning(&self, agent: &AgentRef, around: &impl Surroundings) -> Option<String> {
        let left_out = around.project_settings(agent, self.folder.unwrap_or_default()).left_out;
        if left_out.is_empty() || !self.readers.contains(agent) {
            return None;
        }
        let name = agent.name();
        Some(format!(
            "in read-only roles {name} goes without the project's settings, so without {}; \
             if it needs that, put it in your own settings for {name}",
            left_out.join(", ")
        ))
    }

    fn cost_cap_warning(&self, agent: &AgentRef, profile: &Profile, now: &Now) -> Option<String> {
        let is_capped = self.settings.max_cost.or(now.shared_cost_left).is_some();
        let is_priced =
            profile.dialect.may_report_cost() || price_for(agent, &self.settings.prices).is_some();
        (is_capped && !is_priced).then(|| {
            format!(
                "the cost cap cannot see what {agent} costs, which is unknown; give \
                 [prices.{}] in the settings, or use --max-tokens",
                agent.name()
            )
        })
    }
}

fn billing_warning(agent: &AgentRef, profile: &Profile) -> Option<String> {
    let key = profile.billed_key.as_ref()?;
    Some(format!("{key} is set, so {}'s calls may be billed to that API key", agent.name()))
}

/// A project without git may lie inside an unrelated repository, such as one of dotfiles.
fn refuse_foreign_folder<S: Surroundings>(folder: &str, around: &S) -> Result<(), S::Error> {
    let Location { top, start, is_git, is_home, .. } = around.location();
    let folder = if is_home { &start } else { folder };
    if !is_git || start.is_empty() || folder.is_empty() || around.tracks_a_file_in(folder)? {
        return Ok(());
    }
    // In any repository but the home folder, a folder that git does not ignore is simply new.
    if is_home || around.ignores(folder)? {
        return Err(StartError::ForeignFolder { top, folder: folder.into() }.into());
    }
    Ok(())
}

/// Poetry and its like keep an environment for each folder, and a new workspace has none yet.
fn refuse_missing_environment(settings: &Settings, location: &Location) -> Result<(), StartError> {
    let is_provided = settings.workspace.setup.is_some()
        || location.has_active_python
        || settings.workspace.copy.iter().any(|path| path.contains("venv"))
        || settings.checks.iter().any(|check| installs_everything(check));
    match settings.checks.iter().find_map(|check| manager_of(check)) {
        Some(manager) if !is_provided => Err(StartError::NoEnvironment { manager: manager.into() }),
        _ => Ok(()),
    }
}

/// From a workspace, `../lib` can be reached through a link, but `../../lib` cannot.
fn refuse_far_dependency<S: Surroundings>(folder: &str, around: &S) -> Result<(), S::Error> {
    match around.named_outside(folder)?.into_iter().find(|outside| outside.up > 1) {
        Some(far) => Err(StartError::FarDependency { path: far.path() }.into()),
        None => Ok(()),
    }
}

fn refuse_branch<S: Surroundings>(name: &str, around: &S) -> Result<(), S::Error> {
    let branch = name.to_owned();
    if !around.location().is_git {
        return Err(StartError::BranchWithoutGit.into());
    }
    if name.starts_with('-') || name == "HEAD" || !around.allows_branch_name(name)? {
        return Err(StartError::BranchNotAllowed { branch }.into());
    }
    if name.len() > LONGEST_BRANCH || name.split('/').any(|part| part.len() > LONGEST_PART) {
        return Err(StartError::BranchTooLong { branch }.into());
    }
    let others = around.branches(name.split('/').next().unwrap_or(name))?;
    match others.into_iter().find(|other| is_within(other, name) || is_within(name, other)) {
        Some(existing) => Err(StartError::BranchExists { branch, existing }.into()),
        None => Ok(()),
    }
}
