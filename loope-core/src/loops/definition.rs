//! `loop.json`, which people may edit between ticks.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::agent::AgentRef;
use crate::retention::Retention;
use crate::settings::declare::{AGENTS, Key, LIMITS, declare};
use crate::settings::value::{self, Read, agent, boolean, duration, string, whole};
use crate::settings::{Layer, Settings, SettingsCause, SettingsError, seconds};
use crate::text::paths::relative;

/// The format of `loop.json` and `.state.loop`.
pub const FORMAT: u32 = 1;
/// The names that `template` takes.
pub const TEMPLATES: &[&str] = &["self-improvement", "fix-tests", "benchmark"];

const GOAL: &str = "Goal";
const SCORE: &str = "Score";

/// Flags of `loop create` that `loop.json` has in another form.
const TEMPLATE: Key = Key::one("NAME", GOAL).named(
    "template",
    "Start from a goal and its defaults: self-improvement, fix-tests, benchmark",
);
const RETENTION: Key = Key::one("N", LIMITS)
    .named("outputs_retention", "Keep the files of this many ticks; 0 keeps all (default: 20)");

declare! {
    #[derive(Clone, Debug, PartialEq, Serialize)]
    pub struct Definition {
        /// What the loop works toward
        goal: String = String::new(), plain(|v| Ok(string(v)?.trim().into())), Key::one("TEXT", GOAL);
        /// Where agents and commands work, relative to the project's top.
        #[serde(skip_serializing_if = "String::is_empty")]
        folder: String = String::new(), plain(folder), Key::table();
        /// A shell command whose last printed number is the score (default: ask the verifier)
        score_cmd: Option<String> = None, some(string), Key::one("COMMAND", SCORE);
        /// A lower score is better
        minimize: bool = false, plain(boolean), Key::switch(SCORE);
        /// A score must beat the best by more than this (default: 0)
        min_gain: f64 = 0.0, plain(gain), Key::one("NUMBER", SCORE);
        /// Measure each tick at least this many times, and take the median (default: 1)
        score_runs: u32 = 1, plain(|v| whole(v, 1)), Key::one("N", SCORE);
        /// Chooses the next step, or ends the loop (default: the verifier)
        orchestrator: Option<AgentRef> = None, some(agent), Key::one("AGENT", AGENTS);
        /// The most ticks; 0 is unbounded (default: 20)
        max_iterations: u64 = 20, plain(|v| whole(v, 0)), Key::one("N", LIMITS);
        /// Halt after this many ticks without a better score; 0 is off (default: 5)
        plateau: u64 = 5, plain(|v| whole(v, 0)), Key::one("N", LIMITS);
        /// Rest this long between ticks (default: 0)
        #[serde(with = "seconds")]
        interval: Duration = Duration::ZERO, plain(duration), Key::one("TIME", LIMITS);
        ..
        retention: Retention;
        /// The keys that it shares with runs, to lay over the project's settings.
        settings: Layer;
        warnings: Vec<String>;
    }
}

fn folder(value: &Value) -> Read<String> {
    if value == "" {
        Ok(String::new())
    } else {
        relative(&string(value)?).map_err(|e| e.to_string())
    }
}

fn gain(value: &Value) -> Read<f64> {
    value::dollars(value).or_else(|_| value::expected("a number from 0 up", value))
}

fn shared_keys() -> impl Iterator<Item = Key> {
    let shared = Settings::KEYS.iter().filter(|key| key.is_for_loops);
    shared.map(|key| Key { help: key.loop_help.unwrap_or(key.help), ..*key })
}

/// The settings of a new loop that a command line offers.
pub fn flags() -> impl Iterator<Item = Key> {
    let own = Definition::KEYS.iter().copied().filter(|key| !key.is_table);
    own.chain([TEMPLATE, RETENTION]).chain(shared_keys())
}

impl Definition {
    /// `file` is for error messages.
    pub fn parse(file: &str, json: &str) -> Result<Self, SettingsError> {
        let mut table: Map<String, Value> = serde_json::from_str(json)
            .map_err(|error| SettingsError::new(file, error.to_string()))?;
        table.retain(|_, value| !value.is_null());
        Self::default().with(Layer::from_project_table(file, table))
    }

    /// A new loop, from the flags of `loop create`.
    pub fn create(flags: &Layer) -> Result<Self, SettingsError> {
        let (mut flags, mut start) = (flags.clone(), Self::default());
        flags.take(TEMPLATE.name, |name| start.start_from(&string(name)?))?;
        flags.take(RETENTION.name, |groups| {
            start.retention = Retention::new(whole(groups, 0)?);
            Ok(())
        })?;
        let needs_score = start.score_runs > 1;
        let definition = start.with(flags)?;
        if needs_score && definition.score_cmd.is_none() {
            let error = SettingsError::new("template", "a benchmark needs score_cmd");
            return Err(error.caused_by(SettingsCause::NoScoreCommand));
        }
        Ok(definition)
    }

    fn start_from(&mut self, template: &str) -> Read<()> {
        self.goal = match template.to_lowercase().as_str() {
            "self-improvement" => {
                "Improve this project one small, safe step at a time: fix a bug, test what is \
                 untested, simplify tangled code or correct a document. Take the step that matters \
                 most, and keep the behaviour that users rely on."
            }
            "fix-tests" => {
                self.max_iterations = 10;
                "Make the failing tests pass by fixing their causes, without weakening any test. \
                 The goal is met when every check passes."
            }
            "benchmark" => {
                (self.minimize, self.score_runs) = (true, 3);
                "Improve the benchmark's score without changing behaviour or the benchmark. Find \
                 where the cost is before you change anything, and try one idea at a time."
            }
            _ => return Err(format!("`{template}`: {}", value::unknown(template, TEMPLATES))),
        }
        .into();
        Ok(())
    }

    fn with(mut self, mut layer: Layer) -> Result<Self, SettingsError> {
        layer.take("format", |format| match whole::<u64>(format, 0)? > FORMAT.into() {
            true => Err(format!("{format} is from a newer Loope; upgrade to read it")),
            false => Ok(()),
        })?;
        layer.take("outputs", |outputs| {
            self.read_outputs(outputs);
            Ok(())
        })?;
        for key in Self::KEYS {
            layer.take(key.name, |value| self.set(key.name, value).unwrap_or(Ok(())))?;
        }
        let known = Self::KEYS.iter().copied().chain(shared_keys()).map(|key| key.name);
        layer.refuse_others(&known.chain(["format", "outputs"]).collect::<Vec<_>>())?;
        if self.goal.is_empty() {
            return Err(layer.error("goal", "a loop needs a goal".into()));
        }
        Ok(Self { settings: layer, ..self })
    }

    fn read_outputs(&mut self, outputs: &Value) {
        // A stray key must not hide the retention beside it: the default may delete more.
        let read = value::entries(outputs, |key, value| {
            if value::normal_key(key) == "retention" {
                let (retention, warning) = Retention::read(value);
                self.retention = retention;
                self.warnings.extend(warning);
            }
            Ok(())
        });
        let read = read.and_then(|()| value::fields(outputs, &["retention"], |_, _| Ok(())));
        let groups = self.retention.groups();
        self.warnings.extend(
            read.err().map(|problem| format!("outputs: {problem} (retention is {groups})")),
        );
    }
}
