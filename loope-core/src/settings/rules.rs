//! What follows from the settings, and what they must not say.

use std::time::Duration;

use super::keys::Settings;
use super::policies::TestChanges;
use super::value::{SettingsCause, SettingsError, unknown};
use crate::agent::AgentRef;
use crate::naming::is_plain_word;
use crate::text::paths::{PathSet, relative};
use crate::text::secrets::Secrets;

pub(super) const IMPLEMENTER: &str = "claude";
pub(super) const REVIEWER: &str = "codex";

impl Settings {
    /// The longest that an agent's call may take. `None` is no limit.
    pub fn agent_timeout(&self) -> Option<Duration> {
        bound(self.timeout)
    }

    /// The longest that a check or another command may take. `None` is no limit.
    pub fn command_timeout(&self) -> Option<Duration> {
        bound(self.check_timeout.unwrap_or(self.timeout))
    }

    /// The longest that a step may print nothing. `None` is no limit.
    pub fn silence_timeout(&self) -> Option<Duration> {
        bound(self.idle_timeout)
    }

    /// `test_changes`, unless `allow_test_changes` is set.
    pub(crate) fn on_test_changes(&self) -> TestChanges {
        if self.allow_test_changes { TestChanges::Allow } else { self.test_changes }
    }

    /// Whether work has to pass in a fresh clone. With no check there is nothing to run there.
    pub(crate) fn proves_in_a_clone(&self) -> bool {
        self.fresh_clone && !self.checks.is_empty()
    }

    /// Whether project memory goes into prompts, and is added to.
    pub(crate) fn remembers(&self) -> bool {
        self.knowledge_budget.is_some() && !self.dry_run
    }

    /// Tokens of project memory for an agent with this context window. `None` is off.
    pub fn memory_budget(&self, context_window: u64) -> Option<usize> {
        let automatic = loope_knowledge::automatic_budget(context_window);
        self.knowledge_budget.map(|tokens| if tokens == 0 { automatic } else { tokens as usize })
    }

    /// Replaces each secret in a command with a marker, so that the settings can be stored. Loope
    /// puts the secret back when it runs the command.
    pub fn mask(&mut self, secrets: &Secrets) {
        let sources = self.clone.iter_mut().map(|clone| &mut clone.source);
        for command in self.checks.iter_mut().chain(&mut self.workspace.setup).chain(sources) {
            *command = secrets.mask(command).into();
        }
    }

    /// The agent that makes the change: the one named, or claude.
    pub fn implementer(&self) -> AgentRef {
        self.implementer.clone().unwrap_or_else(|| AgentRef::new(IMPLEMENTER))
    }

    /// How many candidates run at once.
    pub fn side_by_side(&self) -> u32 {
        self.best_of.unwrap_or(1).max(1)
    }

    /// How many open files a process may need to work on that many.
    pub fn open_files(&self) -> u64 {
        super::open_files::files_for(self.side_by_side() as usize)
    }

    /// How many candidates there may be in all. With 1, a run is on its own.
    pub fn most_candidates(&self) -> u32 {
        let named = u32::try_from(self.implementers.len()).unwrap_or(u32::MAX);
        let at_once = self.side_by_side();
        self.tries.map_or(named, |tries| tries.saturating_mul(at_once)).max(at_once)
    }

    /// The implementer of the candidate with this `number`, from 1. After the last, the list starts again.
    pub(crate) fn implementer_of(&self, number: u32) -> AgentRef {
        let named = self.implementers.iter().cycle().nth(number.saturating_sub(1) as usize);
        named.cloned().unwrap_or_else(|| self.implementer())
    }

    /// The same, with its `implementers` as those of further candidates, after the `earlier` ones. A
    /// list that starts with those has them already.
    pub fn with_implementers_after(mut self, earlier: &[AgentRef]) -> Self {
        if !self.implementers.starts_with(earlier) {
            self.implementers.splice(..0, earlier.iter().cloned());
        }
        Self { tries: None, ..self }
    }

    /// The same settings for one run on its own.
    pub(crate) fn without_candidates(self) -> Self {
        Self { tries: None, best_of: None, implementers: Vec::new(), ..self }
    }

    /// Fails if there may be several candidates, and they would work in the checkout.
    pub(crate) fn refuse_candidates_in_place(&self) -> Result<(), SettingsError> {
        if self.in_place && self.most_candidates() > 1 {
            let why =
                "each of several tries starts from the base, so none can work in the checkout";
            return Err(SettingsError::new("in_place", why));
        }
        Ok(())
    }

    /// The agent that writes the design: the one named, or the implementer.
    pub(crate) fn designer(&self) -> AgentRef {
        self.designer.clone().unwrap_or_else(|| self.implementer())
    }

    pub(crate) fn stage_count(&self) -> usize {
        self.review.len().max(1)
    }

    pub(crate) fn stage_name(&self, stage: usize) -> &str {
        self.review.get(stage).map_or("review", |stage| &stage.name)
    }

    /// The agents that review in the stage with this number, from 0.
    pub fn stage_reviewers(&self, stage: usize) -> Vec<AgentRef> {
        match self.review.get(stage).and_then(|stage| stage.agent.clone()) {
            Some(agent) => vec![agent],
            None if self.reviewers.is_empty() => vec![AgentRef::new(REVIEWER)],
            None => self.reviewers.clone(),
        }
    }

    /// Whether the run waits for a person at `point`: `start`, `design`, `result` or a stage's name.
    pub fn asks_at(&self, point: &str) -> bool {
        self.approve.iter().any(|named| named == point || (named == "manual" && point == "start"))
    }

    /// Every agent that the run may call, each once.
    pub fn agents(&self, design_only: bool) -> Vec<AgentRef> {
        let mut agents = self.readers(design_only);
        if !design_only {
            agents.push(self.implementer());
            agents.extend(self.implementers.iter().take(self.most_candidates() as usize).cloned());
        }
        agents.sort();
        agents.dedup();
        agents
    }

    /// Those that it may call in a read-only role.
    pub(crate) fn readers(&self, design_only: bool) -> Vec<AgentRef> {
        let mut agents = Vec::new();
        if self.design || design_only {
            agents.push(self.designer());
        }
        if !design_only {
            agents.extend((0..self.stage_count()).flat_map(|stage| self.stage_reviewers(stage)));
            agents.extend(self.verifier.clone());
        }
        agents.extend(self.fallback.clone());
        agents
    }

    /// Adds the paths that `other` allows in the sandbox.
    pub fn allow_what_is_allowed_in(&mut self, other: &Self) {
        let lists = [
            (&mut self.sandbox_write, &other.sandbox_write),
            (&mut self.sandbox_read, &other.sandbox_read),
        ];
        for (own, more) in lists {
            let new: Vec<_> = more.iter().filter(|path| !own.contains(path)).cloned().collect();
            own.extend(new);
        }
    }

    /// Removes all that a dry run must not do: every configured command, and work in the checkout.
    pub(crate) fn disarm(&mut self) {
        self.checks.clear();
        self.clone.clear();
        self.workspace.setup = None;
        self.workspace.copy.clear();
        self.in_place = false;
        self.sandbox = false;
    }

    /// Checks what no single key shows, and puts paths in their plain form.
    pub fn validate(&mut self) -> Result<(), SettingsError> {
        let refuse = |key: &str, problem: String| Err(SettingsError::new(key, problem));
        if self.max_iters == 0 {
            return refuse("max_iters", "must be at least 1".into());
        }
        if self.max_cost.is_some_and(|cost| !cost.is_finite() || cost < 0.0) {
            return refuse("max_cost", "must be an amount of US dollars".into());
        }
        if self.in_place && self.base.is_some() {
            return refuse("base", "an in-place run starts from the checkout as it is".into());
        }
        self.refuse_candidates_in_place()?;
        // The sandbox cannot grant the checkout and still keep its `.git/hooks` from a step.
        if std::mem::take(&mut self.keeps_the_sandbox_in_place) && self.in_place && self.sandbox {
            let why =
                "steps that work in the checkout cannot be confined, and only you can choose that";
            return Err(
                SettingsError::new("in_place", why).caused_by(SettingsCause::ConfinedInPlace)
            );
        }
        self.sandbox &= !self.in_place;
        let mut points = vec!["start", "manual", "design", "result"];
        for stage in (0..self.stage_count()).map(|stage| self.stage_name(stage)) {
            if !is_plain_word(stage) || points.contains(&stage) {
                return refuse("review", format!("`{stage}` is taken, or is not a plain word"));
            }
            points.push(stage);
        }
        if let Some(point) = self.approve.iter().find(|point| !points.contains(&point.as_str())) {
            return refuse("approve", format!("`{point}`: {}", unknown(point, &points)));
        }
        self.design |= self.asks_at("design");
        let caches = &self.workspace.cache;
        let tests = [("test_files", &self.test_files), ("test_reports", &self.test_reports)];
        for (key, globs) in [("protect", &self.protect), ("cache", caches)].into_iter().chain(tests)
        {
            PathSet::new(globs).map_err(|error| SettingsError::new(key, error.to_string()))?;
        }
        let copies = self.workspace.copy.iter_mut().map(|path| ("workspace.copy", path));
        let clones = self.clone.iter_mut().map(|clone| ("clone", &mut clone.dest));
        for (key, path) in copies.chain(clones) {
            *path = relative(path).map_err(|error| SettingsError::new(key, error.to_string()))?;
        }
        Ok(())
    }
}

fn bound(limit: Duration) -> Option<Duration> {
    (!limit.is_zero()).then_some(limit)
}
