//! Whether a CLI can work on this machine, found out without calling a model.

use crate::agent::Dialect;
use crate::agent::decode::{SANDBOX_SAYS, sandbox_problem};

const UNCONFINED: &str = "--dangerously-bypass-approvals-and-sandbox";

/// What a person can do when codex's own sandbox cannot start.
pub const SANDBOX_REMEDY: &str = "\
    turn Loope's own sandbox on with --sandbox, so that Loope confines it instead; or choose another agent, as with \
    `--reviewer claude`; or allow user namespaces (on Ubuntu: \
    `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`); or, in a container that \
    you throw away, give [agents.codex] `args = [\"--dangerously-bypass-approvals-and-sandbox\"]` \
    in ~/.config/loope/config.toml";

/// Why a CLI that is installed cannot work.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unready {
    /// Its own sandbox cannot start, and it `said` so.
    #[error("{}", sandbox_problem(said))]
    NoSandbox { said: String },
    #[error("it is not logged in")]
    NotLoggedIn(Dialect),
}

impl Unready {
    /// What it means that the sandbox's trial failed with this `stderr`. It may mean nothing, since
    /// another version of the CLI may not know the trial's arguments.
    pub fn after_sandbox_trial(stderr: &str) -> Option<Self> {
        let said = stderr.lines().find(|line| line.starts_with(SANDBOX_SAYS))?;
        Some(Self::NoSandbox { said: said.into() })
    }

    /// The cause and what to do about it, for a step's record or a diagnosis.
    pub fn in_full(&self) -> String {
        let remedy = match self {
            Self::NoSandbox { .. } => SANDBOX_REMEDY,
            Self::NotLoggedIn(dialect) => dialect.login_remedy(),
        };
        format!("{self}; {remedy}")
    }
}

/// The arguments that try the CLI's sandbox, if it uses one with the user's `args`.
pub fn sandbox_trial(dialect: Dialect, args: &[String]) -> Option<&'static [&'static str]> {
    let is_off = args.iter().any(|arg| arg == UNCONFINED || arg == "--yolo");
    (dialect == Dialect::Codex && !is_off).then_some(&["sandbox", "--", "true"])
}

/// The arguments that exit with 1 when there is no login. `None` if that would tell nothing:
/// the CLI has no such command, or it overlooks a key or a provider in its `config`.
pub fn login_trial(
    dialect: Dialect,
    has_key: bool,
    config: &str,
) -> Option<&'static [&'static str]> {
    match dialect {
        Dialect::Claude => Some(&["auth", "status"]),
        Dialect::Codex if !has_key && !config.contains("model_provider") => {
            Some(&["login", "status"])
        }
        _ => None,
    }
}
