//! What each key means.

use serde_json::Value;

use super::value::{
    Read, agent, boolean, comma_list, dollars, duration, entries, expected, fields, list, or_off,
    string, unknown, whole,
};
use super::{AgentSettings, Reference, Settings, Stage, UserSettings, preset};
use crate::ledger::Price;

/// Keys that a flag or a `LOOPE_*` variable can set too.
pub(super) const PLAIN: &[&str] = &[
    "preset",
    "implementer",
    "reviewer",
    "reviewers",
    "designer",
    "verifier",
    "fallback",
    "checks",
    "design",
    "max_iters",
    "timeout",
    "check_timeout",
    "idle_timeout",
    "max_cost",
    "max_tokens",
    "max_time",
    "max_wait",
    "in_place",
    "base",
    "branch",
    "fresh",
    "dry_run",
    "isolate_home",
    "no_baseline",
    "allow_test_changes",
    "test_files",
    "protect",
    "approve",
    "clone",
    "knowledge_budget",
    "notify",
    "workspaces",
];
const TABLES: &[&str] = &["review", "prompts", "workspace", "prices", "agents"];

/// Keys that choose which programs run and where, and so never come from a repository.
pub(super) const USERS_OWN: &[&str] = &["agents", "notify", "workspaces"];

pub(super) fn set(s: &mut Settings, user: &mut UserSettings, key: &str, v: &Value) -> Read<()> {
    match key {
        "preset" => preset::apply(s, &string(v)?)?,
        "implementer" => s.implementer = Some(agent(v)?),
        "reviewer" | "reviewers" => s.reviewers = comma_list(v, agent)?,
        "designer" => s.designer = Some(agent(v)?),
        "verifier" => s.verifier = Some(agent(v)?),
        "fallback" => s.fallback = or_off(v, agent)?,
        "checks" => s.checks = list(v, string)?,
        "design" => s.design = boolean(v)?,
        "max_iters" => s.max_iters = whole(v, 1)?,
        "timeout" => s.timeout = duration(v)?,
        "check_timeout" => s.check_timeout = Some(duration(v)?),
        "idle_timeout" => s.idle_timeout = duration(v)?,
        "max_cost" => s.max_cost = or_off(v, dollars)?,
        "max_tokens" => s.max_tokens = or_off(v, |v| whole(v, 0))?,
        "max_time" => s.max_time = or_off(v, duration)?,
        "max_wait" => s.max_wait = duration(v)?,
        "in_place" => s.in_place = boolean(v)?,
        "base" => s.base = Some(string(v)?),
        "branch" => s.branch = Some(string(v)?),
        "fresh" => s.fresh = boolean(v)?,
        "dry_run" => s.dry_run = boolean(v)?,
        "isolate_home" => s.isolate_home = boolean(v)?,
        "no_baseline" => s.no_baseline = boolean(v)?,
        "allow_test_changes" => s.allow_test_changes = boolean(v)?,
        "test_files" => s.test_files = list(v, string)?,
        "protect" => s.protect = list(v, string)?,
        "approve" => s.approve = comma_list(v, |v| Ok(string(v)?.to_lowercase()))?,
        "clone" => s.clone = list(v, reference)?,
        "knowledge_budget" => s.knowledge_budget = or_off(v, |v| whole(v, 0))?,
        "review" => s.review = list(v, stage)?,
        "prompts" => prompts(s, v)?,
        "workspace" => workspace(s, v)?,
        "prices" => entries(v, |name, v| {
            s.prices.insert(agent(&name.into())?.to_string(), price(v)?);
            Ok(())
        })?,
        "notify" => user.notify = Some(string(v)?),
        "workspaces" => user.workspaces = Some(string(v)?),
        "agents" => entries(v, |name, v| {
            agent_settings(user.agents.entry(name.to_lowercase()).or_default(), v)
        })?,
        "verify_cmd" => return Err("in a file this key is called `checks`".into()),
        _ => return Err(unknown(key, &[PLAIN, TABLES].concat())),
    }
    Ok(())
}

fn reference(value: &Value) -> Read<Reference> {
    match string(value)?.rsplit_once('=') {
        Some((source, dest)) if !source.is_empty() && !dest.is_empty() => {
            Ok(Reference::new(source, dest))
        }
        _ => expected("SOURCE=DEST", value),
    }
}

fn stage(value: &Value) -> Read<Stage> {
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

fn prompts(settings: &mut Settings, value: &Value) -> Read<()> {
    fields(value, &["designer", "implementer", "reviewer", "verifier"], |role, v| {
        let files = settings.prompts.entry(role.into()).or_default();
        fields(v, &["extend", "replace"], |key, v| {
            let file = if key == "extend" { &mut files.extend } else { &mut files.replace };
            *file = Some(string(v)?);
            Ok(())
        })
    })
}

fn workspace(settings: &mut Settings, value: &Value) -> Read<()> {
    let workspace = &mut settings.workspace;
    fields(value, &["copy", "setup", "cache"], |key, v| {
        match key {
            "copy" => workspace.copy = list(v, string)?,
            "cache" => workspace.cache = list(v, string)?,
            _ => workspace.setup = Some(string(v)?),
        }
        Ok(())
    })
}

fn price(value: &Value) -> Read<Price> {
    let (mut input, mut cached, mut output) = (None, None, None);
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

fn agent_settings(agent: &mut AgentSettings, value: &Value) -> Read<()> {
    fields(value, &["command", "args", "env", "context_window"], |key, v| {
        match key {
            "command" => agent.command = words(v)?,
            "args" => agent.args = words(v)?,
            "context_window" => agent.context_window = Some(whole(v, 1)?),
            _ => entries(v, |name, v| {
                agent.env.insert(name.into(), argument(v)?);
                Ok(())
            })?,
        }
        Ok(())
    })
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
