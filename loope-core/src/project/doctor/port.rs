//! What the doctor asks of the machine.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::agent::{AgentRef, Dialect, Failure};
use crate::settings::Settings;

/// The first line of a program's answer to `--version`.
#[derive(Clone, Debug)]
pub enum Version {
    Printed(String),
    /// It exited with a failure, and said this.
    Failed(String),
}

/// The program that an agent's name stands for.
#[derive(Clone, Debug)]
pub struct AgentProgram {
    pub path: PathBuf,
    pub dialect: Dialect,
    /// Whether the user's config puts arguments after it, as in `npx claude`.
    pub has_arguments: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnFolder {
    Records,
    Workspaces,
}

/// What a run would be given, if it were started now with no flags.
#[derive(Clone, Debug)]
pub struct TrialRun {
    /// With an agent chosen for each role.
    pub settings: Settings,
    pub agents: Vec<AgentRef>,
    /// The `setup` that the project's files suggest.
    pub suggested_setup: Option<String>,
}

pub trait Machine {
    type Error: Display;

    /// The project's top, and whether it is a git checkout.
    fn project(&self) -> (PathBuf, bool);
    fn version(&self, program: &Path) -> Result<Version, Self::Error>;
    /// Whether the shell knows `name`, as a program, a built-in command or a keyword.
    fn has_command(&self, name: &str) -> bool;
    /// Makes a file there, and leaves nothing behind.
    fn try_to_write(&self, folder: OwnFolder) -> Result<(), Self::Error>;

    /// The agents that the user's config names.
    fn configured_agents(&self) -> Vec<String>;
    /// `None` for an agent that is no program, but part of the embedding process.
    fn find_agent(&self, name: &str) -> Result<Option<AgentProgram>, Self::Error>;
    /// Whether the agent is installed, or the user has named a program for it.
    fn is_usable(&self, agent: &str) -> bool;
    /// How an agent of the Agent Client Protocol introduces itself, once it has opened a session.
    fn shake_hands(&self, agent: &str) -> Result<String, Failure>;
    /// Whether the agent says that it is not logged in.
    fn lacks_a_login(&self, agent: &str) -> bool;

    fn settings(&self) -> Result<Settings, Self::Error>;
    /// Makes every check that comes before a run, and starts none.
    fn try_a_run(&self, settings: Settings) -> Result<TrialRun, Self::Error>;
    /// Fails unless a confined write outside its grants fails.
    fn try_the_sandbox(&self) -> Result<(), Self::Error>;
    /// What confined steps, and each of `agents`, may do: a name and a sentence for each.
    fn describe_the_sandbox(
        &self,
        settings: &Settings,
        agents: &[(&str, Dialect)],
    ) -> Vec<(String, String)>;
}
