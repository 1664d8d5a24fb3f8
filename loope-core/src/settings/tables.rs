//! The settings that have parts of their own, and how each is read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::value::{Read, agent, dollars, entries, expected, fields, list, string, whole};
use crate::agent::AgentRef;
use crate::ledger::Price;

/// `[workspace]`: what a workspace needs beyond the files that git has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WorkspaceSettings {
    /// Ignored local files or folders to copy in, such as `.env`. They are never committed.
    pub copy: Vec<String>,
    /// A command that runs each time a workspace is taken, and again when what it left is stale.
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

/// Additions to a built-in agent, or the definition of another.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct AgentSettings {
    /// The program and its first arguments.
    pub command: Vec<String>,
    /// In the place of `command`: a program that speaks the Agent Client Protocol, and its arguments.
    pub acp: Vec<String>,
    /// Further arguments.
    pub args: Vec<String>,
    /// Further environment variables.
    pub env: BTreeMap<String, String>,
    /// The model's context window, in tokens.
    pub context_window: Option<u64>,
}

impl AgentSettings {
    /// The words of `acp` or of `command`. A built-in agent needs neither.
    pub fn program(&self) -> &[String] {
        if self.acp.is_empty() { &self.command } else { &self.acp }
    }
}

pub(super) fn reference(value: &Value) -> Read<Reference> {
    match string(value)?.rsplit_once('=') {
        Some((source, dest)) if !source.is_empty() && !dest.is_empty() => {
            Ok(Reference::new(source, dest))
        }
        _ => expected("SOURCE=DEST", value),
    }
}

pub(super) fn stage(value: &Value) -> Read<Stage> {
    let mut stage = Stage::new("");
    fields(value, &["name", "agent", "prompt"], |key, v| {
        match key {
            "name" => stage.name = string(v)?.to_lowercase(),
            "agent" => stage.agent = Some(agent(v)?),
            _ => stage.prompt = Some(string(v)?),
        }
        Ok(())
    })?;
    if stage.name.is_empty() { Err("every stage needs a `name`".into()) } else { Ok(stage) }
}

pub(super) fn prompts(prompts: &mut BTreeMap<String, PromptFiles>, value: &Value) -> Read<()> {
    fields(value, &["designer", "implementer", "reviewer", "verifier"], |role, v| {
        let files = prompts.entry(role.into()).or_default();
        fields(v, &["extend", "replace"], |key, v| {
            let file = if key == "extend" { &mut files.extend } else { &mut files.replace };
            *file = Some(string(v)?);
            Ok(())
        })
    })
}

pub(super) fn workspace(workspace: &mut WorkspaceSettings, value: &Value) -> Read<()> {
    fields(value, &["copy", "setup", "cache"], |key, v| {
        match key {
            "copy" => workspace.copy = list(v, string)?,
            "cache" => workspace.cache = list(v, string)?,
            _ => workspace.setup = Some(string(v)?),
        }
        Ok(())
    })
}

pub(super) fn prices(prices: &mut BTreeMap<String, Price>, value: &Value) -> Read<()> {
    entries(value, |name, v| {
        prices.insert(agent(&name.into())?.to_string(), price(v)?);
        Ok(())
    })
}

fn price(value: &Value) -> Read<Price> {
    let mut input = None;
    let mut cached = None;
    let mut output = None;
    fields(value, &["input", "cached_input", "output"], |key, v| {
        *match key {
            "input" => &mut input,
            "output" => &mut output,
            _ => &mut cached,
        } = Some(dollars(v)?);
        Ok(())
    })?;
    let (input, output) = input.zip(output).ok_or("a price needs `input` and `output`")?;
    Ok(Price { cached_input: cached, ..Price::new(input, output) })
}

pub(super) fn agents(agents: &mut BTreeMap<String, AgentSettings>, value: &Value) -> Read<()> {
    entries(value, |name, v| agent_settings(agents.entry(name.to_lowercase()).or_default(), v))
}

fn agent_settings(agent: &mut AgentSettings, value: &Value) -> Read<()> {
    fields(value, &["command", "acp", "args", "env", "context_window"], |key, v| {
        match key {
            "command" => agent.command = words(v)?,
            "acp" => agent.acp = program(v)?,
            "args" => agent.args = words(v)?,
            "context_window" => agent.context_window = Some(whole(v, 1)?),
            _ => entries(v, |name, v| {
                agent.env.insert(name.into(), argument(v)?);
                Ok(())
            })?,
        }
        Ok(())
    })?;
    if !agent.command.is_empty() && !agent.acp.is_empty() {
        return Err("an agent has `command` or `acp`, and not both".into());
    }
    Ok(())
}

fn program(value: &Value) -> Read<Vec<String>> {
    let words = words(value)?;
    match words.first() {
        Some(program) if !program.trim().is_empty() && !value.is_boolean() => Ok(words),
        _ => expected(r#"a program and its arguments, such as ["copilot", "--acp"]"#, value),
    }
}

/// A list of arguments, or one string split as a shell would.
fn words(value: &Value) -> Read<Vec<String>> {
    match value {
        Value::String(line) => shlex::split(line).ok_or_else(|| "a quote is not closed".into()),
        _ => list(value, argument),
    }
}

fn argument(value: &Value) -> Read<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => expected("text", value),
    }
}
