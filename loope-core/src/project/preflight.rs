//! The checks before a run or loop starts. Whatever can be refused is refused before any spend.

use std::collections::BTreeSet;

use crate::Progress;
use crate::agent::AgentRef;
use crate::agent::launch::ProjectSettings;
use crate::host::{Now, Profile};
use crate::ledger::price_for;
use crate::settings::Settings;
use crate::step::prompt::task_limit;
use crate::text::bytes_text;
use crate::text::paths::is_within;
use crate::workspace::beside::Outside;
use crate::workspace::python::{installs_everything, manager_of};

/// In bytes. A file's name has 255, and git adds `.lock`; a path on macOS has 1,024.
const LONGEST_PART: usize = 250;
const LONGEST_BRANCH: usize = 768;

/// Why something is not done, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct Refusal {
    pub problem: String,
    pub remedy: String,
}

impl Refusal {
    pub(crate) fn new(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { problem: problem.into(), remedy: remedy.into() }
    }
}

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

/// What the checks need to know. Folders are relative to the project's top.
pub trait Surroundings {
    type Error: From<Refusal>;

    fn location(&self) -> Location;
    /// Fails if the agent is not installed, or could run no command.
    fn find_agent(&self, agent: &AgentRef) -> Result<(), Self::Error>;
    /// Fails unless a confined write outside its grants fails.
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
    /// The commands that it will run, each after what it is for.
    pub commands: Vec<(&'static str, String)>,
    /// Where it is to work, unless it has its base already.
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

    pub fn check<S: Surroundings>(&self, around: &S) -> Result<(), S::Error> {
        if self.settings.sandbox {
            around.try_the_sandbox()?;
        }
        for agent in &self.agents {
            if !self.settings.dry_run {
                around.find_agent(agent)?;
            }
            let limit = task_limit(&around.profile(agent));
            if self.task.len() > limit {
                let [size, limit] = [self.task.len(), limit].map(|size| bytes_text(size as u64));
                let problem =
                    format!("the requirement is {size}, over the limit of {limit} for {agent}");
                Err(Refusal::new(problem, "keep the details in a file and refer to that"))?;
            }
        }
        if let Some(folder) = self.folder {
            refuse_foreign_folder(folder, around)?;
            if !self.settings.in_place && self.commands.iter().any(|(what, _)| *what == "check") {
                refuse_far_dependency(folder, around)?;
                refuse_missing_environment(self.settings, &around.location())?;
            }
        }
        self.settings.branch.as_deref().map_or(Ok(()), |branch| refuse_branch(branch, around))
    }

    /// What is about to run, and what it may cost that the user might not expect.
    pub fn announcement(&self, around: &impl Surroundings, now: &Now) -> Vec<Progress> {
        let commands = self.commands.iter().map(|(what, command)| format!("{what}: {command}"));
        let mut warnings = Vec::new();
        let is_capped = self.settings.max_cost.or(now.shared_cost_left).is_some();
        for agent in self.agents.iter().filter(|_| !self.settings.dry_run) {
            let (name, profile) = (agent.name(), around.profile(agent));
            let billed = profile.billed_key.map(|key| {
                format!("{key} is set, so {name}'s calls may be billed to that API key")
            });
            warnings.extend(billed.filter(|warning| !warnings.contains(warning)));
            let left_out = around.project_settings(agent, self.folder.unwrap_or_default()).left_out;
            if self.readers.contains(agent) && !left_out.is_empty() {
                warnings.push(format!(
                    "in read-only roles {name} goes without the project's settings, so without {}; \
                     if it needs that, put it in your own settings for {name}",
                    left_out.join(", ")
                ));
            }
            let is_priced =
                profile.dialect.reports_cost() || price_for(agent, &self.settings.prices).is_some();
            if is_capped && !is_priced {
                warnings.push(format!(
                    "the cost cap cannot see what {agent} costs, which is unknown; give \
                     [prices.{name}] in the settings, or use --max-tokens"
                ));
            }
        }
        commands.map(Progress::Notice).chain(warnings.into_iter().map(Progress::Warning)).collect()
    }
}

/// A project without git may lie inside an unrelated repository, such as one of dotfiles.
fn refuse_foreign_folder<S: Surroundings>(folder: &str, around: &S) -> Result<(), S::Error> {
    let Location { top, start, is_git, is_home, .. } = around.location();
    let folder = if is_home { &start } else { folder };
    if !is_git || start.is_empty() || folder.is_empty() || around.tracks_a_file_in(folder)? {
        return Ok(());
    }
    // Elsewhere than at home, a folder that git does not ignore is a new part of the project.
    if is_home || around.ignores(folder)? {
        Err(Refusal::new(
            format!("{top}/{folder} lies in the repository at {top}, which has none of its files"),
            "run `git init` in it, or start from a folder that the repository has",
        ))?;
    }
    Ok(())
}

/// Poetry and its like keep an environment for each folder, and a workspace has none yet.
fn refuse_missing_environment(settings: &Settings, location: &Location) -> Result<(), Refusal> {
    let is_provided = settings.workspace.setup.is_some()
        || location.has_active_python
        || settings.workspace.copy.iter().any(|path| path.contains("venv"))
        || settings.checks.iter().any(|check| installs_everything(check));
    match settings.checks.iter().find_map(|check| manager_of(check)).filter(|_| !is_provided) {
        None => Ok(()),
        Some(manager) => Err(Refusal::new(
            format!(
                "a check needs {manager}'s environment, and nothing installs one in a workspace"
            ),
            format!("put setup = \"{manager} install\" under [workspace] in loope.toml"),
        )),
    }
}

/// A workspace has links only to what lies right beside the project.
fn refuse_far_dependency<S: Surroundings>(folder: &str, around: &S) -> Result<(), S::Error> {
    let Some(far) = around.named_outside(folder)?.into_iter().find(|it| it.up > 1) else {
        return Ok(());
    };
    Err(Refusal::new(
        format!("the project depends on {}, which cannot be reached from a workspace", far.path()),
        "name it by an absolute path, move it beside the project, or pass --in-place",
    ))?
}

fn refuse_branch<S: Surroundings>(branch: &str, around: &S) -> Result<(), S::Error> {
    let refusal = |problem: &str| {
        Refusal::new(format!("--branch {branch}: {problem}"), "choose another name")
    };
    if !around.location().is_git {
        Err(Refusal::new("a folder without git has no branches", "leave out --branch"))?;
    }
    if branch.starts_with('-') || branch == "HEAD" || !around.allows_branch_name(branch)? {
        Err(refusal("git does not allow that name"))?;
    }
    if branch.len() > LONGEST_BRANCH || branch.split('/').any(|part| part.len() > LONGEST_PART) {
        Err(refusal("it is too long for a file's name"))?;
    }
    let others = around.branches(branch.split('/').next().unwrap_or(branch))?;
    let clash = others.iter().find(|other| is_within(other, branch) || is_within(branch, other));
    clash.map_or(Ok(()), |other| Err(refusal(&format!("the branch {other} exists")).into()))
}
