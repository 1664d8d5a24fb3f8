//! Named bundles of settings.

use super::declare::{AGENTS, Key};
use super::value::{Read, unknown};
use super::{Settings, Stage};
use crate::agent::AgentRef;

/// The names that `preset` takes.
pub const PRESETS: &[&str] =
    &["claude-codex", "codex-claude", "claude-solo", "dual-review", "thorough"];

pub(super) const PRESET: Key = Key::one("NAME", AGENTS)
    .named("preset", "One of claude-codex, codex-claude, claude-solo, dual-review, thorough");

const THOROUGH_STAGES: [&str; 5] =
    ["code_review", "bug_find", "adversarial_bug_find", "doc_review", "referee"];

/// The first turn, and room for each stage to block once or twice.
pub(super) const THOROUGH_ITERATIONS: u32 = 8;

pub(super) fn apply(settings: &mut Settings, name: &str) -> Read<()> {
    let (implementer, reviewers): (_, &[&str]) = match name.trim().to_lowercase().as_str() {
        "claude-codex" => ("claude", &["codex"]),
        "codex-claude" => ("codex", &["claude"]),
        "claude-solo" => ("claude", &["claude"]),
        "dual-review" => ("claude", &["codex", "claude"]),
        "thorough" => {
            settings.design = true;
            settings.approve.extend(["design".into(), "code_review".into()]);
            settings.review = THOROUGH_STAGES.map(Stage::new).into();
            return Ok(());
        }
        _ => return Err(format!("`{name}`: {}", unknown(name, PRESETS))),
    };
    settings.implementer = Some(AgentRef::new(implementer));
    settings.implementers.clear();
    settings.reviewers = reviewers.iter().map(|name| AgentRef::new(name)).collect();
    Ok(())
}
