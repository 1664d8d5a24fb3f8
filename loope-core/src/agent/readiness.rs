//! Whether a CLI can work on this machine, found out without calling a model.

use super::Dialect;
use crate::text::one_line;

/// How codex's sandbox starts a complaint.
pub(super) const SANDBOX_SAYS: &str = "bwrap: ";
const UNCONFINED: &str = "--dangerously-bypass-approvals-and-sandbox";

#[derive(Clone, Debug, PartialEq)]
pub struct Unready {
    pub problem: String,
    pub remedy: String,
}

impl Unready {
    pub fn in_full(&self) -> String {
        format!("{}; {}", self.problem, self.remedy)
    }
}

pub(super) fn no_sandbox(said: &str) -> Unready {
    Unready {
        problem: format!(
            "codex can run no command here, since its sandbox cannot start ({})",
            one_line(said, 160)
        ),
        remedy: format!(
            "pass --sandbox, so that Loope confines it instead; or choose another agent, as with \
             `--reviewer claude`; or allow user namespaces (on Ubuntu: \
             `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`); or, in a container that \
             you throw away, give [agents.codex] `args = [\"{UNCONFINED}\"]` in ~/.config/loope/config.toml"
        ),
    }
}

impl Dialect {
    /// The arguments that try the CLI's sandbox, if it uses one with the user's `args`.
    pub fn sandbox_trial(self, args: &[String]) -> Option<&'static [&'static str]> {
        let is_off = args.iter().any(|arg| arg == UNCONFINED || arg == "--yolo");
        (self == Self::Codex && !is_off).then_some(&["sandbox", "--", "true"])
    }

    /// What it means that this trial failed, and `said` so. Another version may just not know it.
    pub fn after_sandbox_trial(self, said: &str) -> Option<Unready> {
        said.lines().find(|line| line.starts_with(SANDBOX_SAYS)).map(no_sandbox)
    }

    /// The arguments that exit with 1 when there is no login. `None` if that would tell nothing:
    /// the CLI has no such command, or it overlooks a key or a provider in its `config`.
    pub fn login_trial(self, has_key: bool, config: &str) -> Option<&'static [&'static str]> {
        match self {
            Self::Claude => Some(&["auth", "status"]),
            Self::Codex if !has_key && !config.contains("model_provider") => {
                Some(&["login", "status"])
            }
            _ => None,
        }
    }

    /// What it means that this trial exited with 1.
    pub fn not_logged_in(self) -> Unready {
        Unready { problem: "it is not logged in".into(), remedy: self.login_remedy().into() }
    }
}
