//! A flag for each setting. Each field has its key's name and holds the text as it was typed, so
//! that flags, variables and files are read by the same code and give the same errors.

use clap::Args;
use loope_invoke::settings::{Layer, PRESETS};
use serde::Serialize;
use serde_json::Value;

/// The flags that were given, as a source of settings.
pub(crate) fn layer(flags: &impl Serialize) -> Layer {
    let Ok(Value::Object(fields)) = serde_json::to_value(flags) else { return Layer::default() };
    let given = fields.into_iter().filter(|(_, value)| match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(items) => !items.is_empty(),
        _ => true,
    });
    given.fold(Layer::default(), |layer, (key, value)| layer.with(&key, value))
}

#[derive(Args, Debug, Serialize)]
pub(crate) struct SettingsFlags {
    #[command(flatten)]
    #[serde(flatten)]
    proof: Proof,
    #[command(flatten)]
    #[serde(flatten)]
    agents: Agents,
    #[command(flatten)]
    #[serde(flatten)]
    limits: Limits,
    #[command(flatten)]
    #[serde(flatten)]
    workspace: Workspace,
}

#[derive(Args, Debug, Serialize)]
#[command(next_help_heading = "Checks and approvals")]
struct Proof {
    /// A shell command that must pass, such as "cargo test"; repeat for more
    #[arg(long = "verify-cmd", value_name = "COMMAND")]
    checks: Vec<String>,
    /// Start with a design contract that the later steps are held to
    #[arg(long)]
    design: bool,
    /// Wait for you at start, design, result or after a named review stage
    #[arg(long, value_name = "POINT")]
    approve: Vec<String>,
    /// Put these paths back after each implementer turn
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// Treat these files as tests too: the work must pass their originals
    #[arg(long, value_name = "GLOB")]
    test_files: Vec<String>,
}

#[derive(Args, Debug, Serialize)]
#[command(next_help_heading = "Agents (claude, codex, opencode, gemini or your own; NAME[:MODEL])")]
struct Agents {
    #[arg(long, value_name = "NAME", help = format!("One of {}", PRESETS.join(", ")))]
    preset: Option<String>,
    /// Makes the change [default: claude]
    #[arg(long, value_name = "AGENT")]
    implementer: Option<String>,
    /// Judge the change in parallel; any block blocks [default: codex]
    #[arg(long, visible_alias = "reviewer", value_name = "A,B")]
    reviewers: Vec<String>,
    /// Writes the design contract [default: the implementer]
    #[arg(long, value_name = "AGENT")]
    designer: Option<String>,
    /// Rules on findings after a revision [default: the reviewer that blocked]
    #[arg(long, value_name = "AGENT")]
    verifier: Option<String>,
    /// Use stub agents, and run no configured command
    #[arg(long)]
    dry_run: bool,
    /// Give each step an empty home instead of your login and configuration
    #[arg(long)]
    isolate_home: bool,
    /// Tokens of project memory in a prompt, or off [default: 0, automatic]
    #[arg(long, value_name = "TOKENS", allow_hyphen_values = true)]
    knowledge_budget: Option<String>,
}

/// What a run may change when it is resumed.
#[derive(Args, Debug, Serialize)]
#[command(next_help_heading = "Limits (a TIME is seconds, or like 10m or 1h30m)")]
pub(crate) struct Limits {
    /// The most implementer turns [default: 3]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    max_iters: Option<String>,
    /// Start no agent once this many US dollars are spent
    #[arg(long, value_name = "USD", allow_hyphen_values = true)]
    max_cost: Option<String>,
    /// Start no agent once this many tokens are spent
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    max_tokens: Option<String>,
    /// Start no agent once the run has worked for this long
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    max_time: Option<String>,
    /// The longest wait at a provider's usage limit [default: 6h]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    max_wait: Option<String>,
    /// Switch to this agent at a usage limit instead of waiting
    #[arg(long, value_name = "AGENT")]
    fallback: Option<String>,
    /// The longest agent call; 0 is no limit [default: 10m]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    timeout: Option<String>,
    /// The longest check [default: the same as --timeout]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    check_timeout: Option<String>,
    /// End a step that prints nothing for this long [default: 0, never]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    idle_timeout: Option<String>,
    /// Do not run the checks on the base first
    #[arg(long, help_heading = "Checks and approvals")]
    no_baseline: bool,
    /// Converge without approval even if the original tests no longer pass
    #[arg(long, help_heading = "Checks and approvals")]
    allow_test_changes: bool,
}

#[derive(Args, Debug, Serialize)]
#[command(next_help_heading = "Workspace")]
struct Workspace {
    /// Work in your checkout instead of a separate workspace
    #[arg(long)]
    in_place: bool,
    /// Start from this commit [default: your checkout as it is]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The branch for the result [default: loope/RUN]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Use a new workspace instead of one with warm build caches
    #[arg(long)]
    fresh: bool,
    /// Give the agents a repository to read at DEST, left out of the result
    #[arg(long, value_name = "SOURCE=DEST")]
    clone: Vec<String>,
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};
    use loope_invoke::settings::{Settings, resolve};

    use super::*;

    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        settings: SettingsFlags,
    }

    fn read(args: &[&str]) -> Result<Settings, String> {
        let flags = Flags::try_parse_from([&["loope"], args].concat()).unwrap();
        resolve(&[&layer(&flags.settings)]).map(|to| to.settings).map_err(|e| e.to_string())
    }

    #[test]
    fn flags_that_were_not_given_set_nothing() {
        assert!(layer(&Flags::parse_from(["loope"]).settings).is_empty());
    }

    #[test]
    fn every_flag_changes_the_settings() {
        for arg in Flags::command().get_arguments() {
            let flag = format!("--{}", arg.get_long().unwrap());
            let value = arg.get_action().takes_values().then(|| match arg.get_id().as_str() {
                "preset" => "thorough",
                "clone" => "a=b",
                _ if arg.is_allow_hyphen_values_set() => "7",
                _ => "word",
            });
            let args: Vec<_> = [flag.as_str()].into_iter().chain(value).collect();
            assert_ne!(read(&args).unwrap(), Settings::default(), "{flag}");
        }
    }

    #[test]
    fn a_negative_value_is_explained_by_its_setting() {
        let error = read(&["--timeout", "-5"]).unwrap_err();
        assert!(error.starts_with("--timeout: ") && error.contains("-5"), "{error}");
    }
}
