//! Fills the roles that nothing names with agents that are installed.

use super::Settings;
use super::rules::{IMPLEMENTER, REVIEWER};
use crate::agent::{AgentRef, Dialect};

/// Chooses the implementer and the reviewer if `settings` name none. If claude or codex is missing,
/// another installed agent takes its role, and a sentence that says so is returned.
///
/// `usable` says whether an agent is installed, or the user has named its program. With
/// `design_only`, the run needs no reviewer.
pub fn cast(
    settings: &mut Settings,
    design_only: bool,
    usable: &dyn Fn(&str) -> bool,
) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(first) = settings.implementers.first() {
        settings.implementer = Some(first.clone());
    }
    let designer_named = design_only && settings.designer.is_some();
    if settings.implementer.is_none() && !designer_named {
        let (agent, note) = stand_in(IMPLEMENTER, "implementer", None, usable);
        settings.implementer = Some(agent);
        notes.extend(note);
    }
    let stages_named =
        !settings.review.is_empty() && settings.review.iter().all(|stage| stage.agent.is_some());
    if settings.reviewers.is_empty() && !design_only && !stages_named {
        let (agent, note) = stand_in(REVIEWER, "reviewer", settings.implementer.as_ref(), usable);
        settings.reviewers = vec![agent];
        notes.extend(note);
    }
    notes
}

/// `default` if it is usable, else another agent, if possible not the one to `avoid`.
fn stand_in(
    default: &str,
    role: &str,
    avoid: Option<&AgentRef>,
    usable: &dyn Fn(&str) -> bool,
) -> (AgentRef, Option<String>) {
    if usable(default) {
        return (AgentRef::new(default), None);
    }
    let installed = Dialect::BUILT_IN.into_iter().filter(|name| usable(name));
    // A program called `copilot` may be another maker's, or have its login in a closed keyring.
    let is_a_last_resort = |name: &str| Dialect::named(name).is_some_and(Dialect::speaks_acp);
    let is_avoided = |name: &str| avoid.is_some_and(|agent| agent.name() == name);
    match installed.min_by_key(|name| (is_a_last_resort(name), is_avoided(name))) {
        Some(name) => {
            let note = format!("{default} is not installed, so {name} stands in as the {role}");
            (AgentRef::new(name), Some(note))
        }
        None => (AgentRef::new(default), None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roles(installed: &[&str], mut settings: Settings) -> (String, String, usize) {
        let notes = cast(&mut settings, false, &|name| installed.contains(&name));
        (settings.implementer().to_string(), settings.reviewers[0].to_string(), notes.len())
    }

    #[test]
    fn an_installed_agent_stands_in_and_a_second_opinion_is_preferred() {
        let cast = |installed| roles(installed, Settings::default());
        assert_eq!(cast(&["claude", "codex"]), ("claude".into(), "codex".into(), 0));
        assert_eq!(cast(&["claude"]), ("claude".into(), "claude".into(), 1));
        assert_eq!(cast(&["claude", "gemini"]), ("claude".into(), "gemini".into(), 1));
        assert_eq!(cast(&["claude", "copilot"]), ("claude".into(), "claude".into(), 1));
        assert_eq!(cast(&["copilot", "qwen"]), ("copilot".into(), "qwen".into(), 2));
        assert_eq!(cast(&["gemini"]), ("gemini".into(), "gemini".into(), 2));
    }

    #[test]
    fn a_named_agent_is_never_replaced() {
        let settings = Settings { reviewers: vec![AgentRef::new("codex")], ..Settings::default() };
        assert_eq!(roles(&["claude"], settings), ("claude".into(), "codex".into(), 0));
    }
}
