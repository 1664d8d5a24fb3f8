//! `loop.json`, which people may edit between ticks.

use std::time::Duration;

use serde_json::{Map, Value, json};

use crate::agent::AgentRef;
use crate::retention::Retention;
use crate::settings::value::{self, Read};
use crate::settings::{Layer, Settings, SettingsError};

/// The format of `loop.json` and `.state.loop`.
pub const FORMAT: u32 = 1;
/// The names that `template` takes.
pub const TEMPLATES: &[&str] = &["self-improvement", "fix-tests", "benchmark"];

const OWN_KEYS: &[&str] = &[
    "format",
    "goal",
    "folder",
    "orchestrator",
    "score_cmd",
    "score_runs",
    "minimize",
    "min_gain",
    "max_iterations",
    "plateau",
    "interval",
    "outputs",
];
/// The keys of a run that mean the same for a loop.
const SHARED_KEYS: &[&str] = &[
    "implementer",
    "verifier",
    "fallback",
    "checks",
    "timeout",
    "check_timeout",
    "idle_timeout",
    "max_cost",
    "max_tokens",
    "max_time",
    "max_wait",
    "base",
    "protect",
    "test_files",
    "allow_test_changes",
    "isolate_home",
    "knowledge_budget",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub goal: String,
    /// Where agents and commands work, relative to the project's top.
    pub folder: String,
    pub orchestrator: Option<AgentRef>,
    pub score_cmd: Option<String>,
    pub score_runs: u32,
    pub minimize: bool,
    pub min_gain: f64,
    pub max_iterations: u64,
    pub plateau: u64,
    pub interval: Duration,
    pub retention: Retention,
    /// The shared keys, to lay over the project's settings.
    pub settings: Layer,
    pub warnings: Vec<String>,
}

impl Default for Definition {
    fn default() -> Self {
        Self {
            goal: String::new(),
            folder: String::new(),
            orchestrator: None,
            score_cmd: None,
            score_runs: 1,
            minimize: false,
            min_gain: 0.0,
            max_iterations: 20,
            plateau: 5,
            interval: Duration::ZERO,
            retention: Retention::default(),
            settings: Layer::default(),
            warnings: Vec::new(),
        }
    }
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
        flags.take("template", |name| start.start_from(&value::string(name)?))?;
        flags.take("outputs_retention", |groups| {
            start.retention = Retention::new(value::whole(groups, 0)?);
            Ok(())
        })?;
        let needs_score = start.score_runs > 1;
        let definition = start.with(flags)?;
        if needs_score && definition.score_cmd.is_none() {
            return Err(SettingsError::new("--template benchmark", "it needs --score-cmd"));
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
        for key in OWN_KEYS {
            layer.take(key, |value| self.set(key, value))?;
        }
        layer.refuse_others(SHARED_KEYS, &[OWN_KEYS, SHARED_KEYS].concat())?;
        if self.goal.is_empty() {
            return Err(layer.error("goal", "a loop needs a goal".into()));
        }
        Ok(Self { settings: layer, ..self })
    }

    fn set(&mut self, key: &str, v: &Value) -> Read<()> {
        match key {
            "format" if value::whole::<u64>(v, 0)? > FORMAT.into() => {
                return Err(format!("{v} is from a newer Loope; upgrade to read it"));
            }
            "goal" => self.goal = value::string(v)?.trim().into(),
            "folder" if v != "" => {
                self.folder =
                    crate::paths::relative(&value::string(v)?).map_err(|e| e.to_string())?;
            }
            "orchestrator" => self.orchestrator = Some(value::agent(v)?),
            "score_cmd" => self.score_cmd = Some(value::string(v)?),
            "score_runs" => self.score_runs = value::whole(v, 1)?,
            "minimize" => self.minimize = value::boolean(v)?,
            "min_gain" => {
                self.min_gain =
                    value::dollars(v).or_else(|_| value::expected("a number from 0 up", v))?
            }
            "max_iterations" => self.max_iterations = value::whole(v, 0)?,
            "plateau" => self.plateau = value::whole(v, 0)?,
            "interval" => self.interval = value::duration(v)?,
            "outputs" => self.read_outputs(v),
            _ => {}
        }
        Ok(())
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

    pub fn verifier(&self, settings: &Settings) -> AgentRef {
        let reviewer = || settings.stage_reviewers(0).into_iter().next();
        settings.verifier.clone().or_else(reviewer).unwrap_or_else(|| settings.implementer())
    }

    pub fn orchestrator(&self, settings: &Settings) -> AgentRef {
        self.orchestrator.clone().unwrap_or_else(|| self.verifier(settings))
    }

    /// Every agent that a tick may call.
    pub fn agents(&self, settings: &Settings) -> Vec<AgentRef> {
        let verifier = self.score_cmd.is_none().then(|| self.verifier(settings));
        let mut agents = vec![settings.implementer(), self.orchestrator(settings)];
        agents.extend(verifier.into_iter().chain(settings.fallback.clone()));
        agents.sort();
        agents.dedup();
        agents
    }

    /// The file, with its agents, checks and caps as `settings` resolves them.
    pub fn to_json(&self, settings: &Settings) -> String {
        let mut file = json!({
            "format": FORMAT,
            "goal": self.goal,
            "implementer": settings.implementer(),
            "verifier": self.verifier(settings),
            "orchestrator": self.orchestrator(settings),
            "score_cmd": self.score_cmd,
            "score_runs": self.score_runs,
            "minimize": self.minimize,
            "min_gain": self.min_gain,
            "max_iterations": self.max_iterations,
            "plateau": self.plateau,
            "interval": self.interval.as_secs_f64(),
            "outputs": { "retention": self.retention.groups() },
        });
        if !self.folder.is_empty() {
            file["folder"] = self.folder.as_str().into();
        }
        let resolved = serde_json::to_value(settings).unwrap_or_default();
        for &key in SHARED_KEYS.iter().filter(|key| !["implementer", "verifier"].contains(key)) {
            match (self.settings.get(key), &resolved[key]) {
                (Some(_), Value::Null) => file[key] = "off".into(),
                (Some(_), value) => file[key] = value.clone(),
                (None, value)
                    if ["checks", "max_cost", "max_tokens", "max_time"].contains(&key) =>
                {
                    file[key] = value.clone();
                }
                (None, _) => {}
            }
        }
        format!("{file:#}\n")
    }
}
