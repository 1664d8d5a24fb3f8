//! What an agent's name and its settings make of it.

use super::keys::UserSettings;
use super::tables::AgentSettings;
use crate::agent::Dialect;

/// Programs that fetch and start the package that is named after them.
const LAUNCHERS: [&str; 3] = ["npx", "bunx", "pnpx"];

/// How the agent of this name is talked to.
pub fn dialect_of(name: &str, user: &UserSettings) -> Dialect {
    dialect_with(name, user.agents.get(name).unwrap_or(&AgentSettings::default()))
}

fn dialect_with(name: &str, settings: &AgentSettings) -> Dialect {
    if !settings.acp.is_empty() {
        return Dialect::Acp;
    }
    match Dialect::named(name) {
        // `command` reads a prompt from stdin, which the protocol's programs do not.
        Some(dialect) if dialect.speaks_acp() && !settings.command.is_empty() => Dialect::Plain,
        dialect => dialect.unwrap_or(Dialect::Plain),
    }
}

/// The CLI whose login a confined agent is given: the built-in one that it or its program is named
/// after, as `claude-agent-acp` is after claude. [`Dialect::Plain`] stands for none.
pub fn login_of(name: &str, settings: &AgentSettings) -> Dialect {
    let mut words = settings.program().iter().map(|word| word.rsplit('/').next().unwrap_or(word));
    let program = words.find(|word| !LAUNCHERS.contains(word) && !word.starts_with('-'));
    let first_word = program.and_then(|it| it.split(|c: char| !c.is_ascii_alphanumeric()).next());
    let own = dialect_with(name, settings);
    if !matches!(own, Dialect::Acp | Dialect::Plain) {
        return own;
    }
    first_word.and_then(Dialect::named).or(Dialect::named(name)).unwrap_or(Dialect::Plain)
}

#[cfg(test)]
mod tests {
    use Dialect::{Acp, Claude, Codex, Copilot, Plain, Qwen};

    use super::*;

    #[test]
    fn an_agent_has_the_login_of_the_cli_that_it_is_named_after() {
        for (name, command, acp, expected) in [
            ("copilot", "", "", (Copilot, Copilot)),
            ("claude", "codex-like", "", (Claude, Claude)),
            ("pilot", "", "/opt/bin/copilot --acp", (Acp, Copilot)),
            ("claude", "", "claude-agent-acp", (Acp, Claude)),
            ("mine", "", "npx -y @agentclientprotocol/codex-acp@2", (Acp, Codex)),
            ("qwen", "wrapper.sh", "", (Plain, Qwen)),
            ("goose", "", "goose acp --model claude-opus", (Acp, Plain)),
            ("local", "/home/claude/bin/ollama run qwen", "", (Plain, Plain)),
        ] {
            let words = |line: &str| line.split_whitespace().map(String::from).collect();
            let settings =
                AgentSettings { command: words(command), acp: words(acp), ..Default::default() };
            assert_eq!(
                (dialect_with(name, &settings), login_of(name, &settings)),
                expected,
                "{name}"
            );
        }
    }
}
