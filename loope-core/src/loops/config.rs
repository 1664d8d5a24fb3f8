//! A loop's definition, laid over the project's settings.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::definition::{Definition, FORMAT};
use crate::agent::AgentRef;
use crate::project::Outline;
use crate::proof::WorkKind;
use crate::settings::{self, Settings, SettingsError};
use crate::text::secrets::Secrets;
use crate::workspace::rules::loaded_rules;

/// The settings that a new `loop.json` lists even where no flag named them.
const ALWAYS_LISTED: [&str; 4] = ["checks", "max_cost", "max_tokens", "max_time"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoopConfig {
    pub name: String,
    pub definition: Definition,
    pub settings: Settings,
    /// The user's rules files that git ignores, such as `CLAUDE.local.md`: each path, and its text.
    pub local_rules: BTreeMap<String, String>,
}

impl LoopConfig {
    /// Drops the settings that are for runs alone, and masks what may be stored.
    pub fn new(
        name: &str,
        mut definition: Definition,
        mut settings: Settings,
        secrets: &Secrets,
    ) -> Result<Self, SettingsError> {
        settings.in_place = false;
        settings.dry_run = false;
        settings.branch = None;
        settings.approve.clear();
        settings.validate()?;
        settings.mask(secrets);
        for text in definition.score_cmd.iter_mut().chain([&mut definition.goal]) {
            *text = secrets.mask(text).into();
        }
        Ok(Self { name: name.into(), definition, settings, local_rules: BTreeMap::new() })
    }

    /// The paths at which [`local_rules`](Self::local_rules) are looked for.
    pub fn paths_of_rules(&self) -> Vec<String> {
        loaded_rules(&self.definition.folder)
    }

    /// Fills the roles that nothing names, as a run does. Returns a sentence for each stand-in.
    pub fn cast(&mut self, usable: &dyn Fn(&str) -> bool) -> Vec<String> {
        // A verifier that is named needs no reviewer to stand in for it.
        self.settings.reviewers.extend(self.settings.verifier.clone());
        settings::cast(&mut self.settings, false, usable)
    }

    pub(super) fn work_kind(&self) -> WorkKind {
        WorkKind::Tick { is_scored: self.definition.score_cmd.is_some() }
    }

    pub(super) fn verifier(&self) -> AgentRef {
        let reviewer = || self.settings.stage_reviewers(0).into_iter().next();
        self.settings.verifier.clone().or_else(reviewer).unwrap_or(self.settings.implementer())
    }

    pub(super) fn orchestrator(&self) -> AgentRef {
        self.definition.orchestrator.clone().unwrap_or_else(|| self.verifier())
    }

    /// For a loop that has yet to take its base from the checkout.
    pub fn outline(&self) -> Outline<'_> {
        let Self { definition, settings, .. } = self;
        let mut agents = vec![settings.implementer(), self.orchestrator()];
        agents.extend([self.verifier()].into_iter().chain(settings.fallback.clone()));
        agents.sort();
        agents.dedup();
        let mut outline = Outline::new(
            settings,
            &definition.goal,
            agents,
            vec![self.verifier(), self.orchestrator()],
        );
        outline.commands.extend(definition.score_cmd.clone().map(|command| ("score", command)));
        Outline { folder: Some(&definition.folder), ..outline }
    }

    /// `loop.json`, with its agents, checks and caps as they were resolved.
    pub fn to_json(&self) -> String {
        let (mut file, resolved) = (json!(self.definition), json!(self.settings));
        for key in Settings::KEYS.iter().map(|key| key.name) {
            match (self.definition.settings.get(key), &resolved[key]) {
                (Some(_), Value::Null) => file[key] = "off".into(),
                (None, _) if !ALWAYS_LISTED.contains(&key) => {}
                (_, value) => file[key] = value.clone(),
            }
        }
        file["format"] = FORMAT.into();
        file["implementer"] = json!(self.settings.implementer());
        file["verifier"] = json!(self.verifier());
        file["orchestrator"] = json!(self.orchestrator());
        file["outputs"] = json!({ "retention": self.definition.retention.groups() });
        format!("{file:#}\n")
    }
}
