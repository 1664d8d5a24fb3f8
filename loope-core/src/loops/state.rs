//! `.state.loop`: all that a loop remembers. Every part of it is bounded.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::config::LoopConfig;
use super::error::LoopError;
use super::ticked::{Measured, Ticked, files_of_tick, stem};
use crate::Role;
use crate::agent::answer::TickDecision;
use crate::agent::{AgentRef, Decoded};
use crate::git::{Base, Branch, CommitId, TreeId};
use crate::host::Files;
use crate::ledger::{Charge, Ledger};
use crate::record::MissedMutant;
use crate::record::Phase;
use crate::record::loops::{
    HaltReason, LoopRecord, LoopStatus, ScorePoint, TickOutcome, TickRecord,
};
use crate::retention::Retention;
use crate::step::{self, Caps, CheckResult};
use crate::text::messages::LARGEST_TOGETHER;

const FAILURES_IN_A_ROW: u32 = 3;
const HISTORY: usize = 10;
const SCORES: usize = 500;
const DAYS: usize = 62;
/// Approvals that come with no words. Those with words are all kept.
const PLAIN_APPROVALS: usize = 5;
const PLAIN_APPROVAL: &str = "\nThey answered: Yes, go on.";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LoopState {
    pub format: u32,
    /// Names the loop's refs.
    pub key: String,
    /// Where the loop began; `None` before its first tick.
    pub base: Option<Base>,
    pub branch: Option<Branch>,
    /// The last kept commit, and its tree.
    pub commit: CommitId,
    pub tree: TreeId,
    #[serde(rename = "footing")]
    pub measured: Option<Measured>,
    pub iteration_count: u64,
    pub kept_count: u64,
    pub since_better: u64,
    pub failures: u32,
    /// What ended the last runner, if an error did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub done: bool,
    pub paused: bool,
    pub question: Option<String>,
    pub guidance: Vec<String>,
    pub focus: String,
    /// The checks that the last tick broke.
    pub broken: Vec<CheckResult>,
    /// The mutants that the tests missed in the last tick, if that was kept.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missed_mutants: Vec<MissedMutant>,
    pub history: Vec<TickRecord>,
    pub scores: Vec<ScorePoint>,
    pub ledger: Ledger,
    pub active_ms: u64,
    /// What `active_ms` would be after a wait that the time cap forbade.
    pub needs_ms: u64,
    pub updated_at_ms: u64,
    pub in_flight: Option<InFlight>,
    /// While its runner rests between ticks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rests_until_ms: Option<u64>,
}

/// Where a loop's state and log go.
pub trait LoopStore {
    type Error;

    /// Changes the state as it is now, which `pause` may have changed during a tick.
    fn update(&mut self, change: impl FnOnce(&mut LoopState)) -> Result<LoopState, Self::Error>;
    fn log(&mut self, line: &str) -> Result<(), Self::Error>;
    /// Deletes the outputs that `retention` no longer keeps, and returns warnings.
    fn collect(&mut self, retention: Retention) -> Vec<String>;
    /// `YYYY-MM-DD` where the user is.
    fn day_of(&self, ms: u64) -> String;
}

/// An agent call that has begun, so that its spend can be found after a crash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InFlight {
    pub role: Role,
    pub agent: AgentRef,
    pub at_ms: u64,
    /// Which attempt at its step it is, from 1.
    #[serde(default)]
    pub attempt: usize,
}

impl InFlight {
    /// Where its transcript is.
    pub fn files(&self, state: &LoopState) -> Files {
        files_of_tick(state.next_tick()).of(stem(self.role))
    }

    /// What it had spent when its runner was killed. Its tick is done again.
    pub fn charge(&self, said: Decoded, config: &LoopConfig) -> Charge {
        let usage = step::killed(said, &self.agent, &config.settings).usage;
        Charge {
            at_ms: self.at_ms,
            role: self.role,
            agent: self.agent.clone(),
            usage,
            retried: true,
        }
    }
}

impl LoopState {
    pub fn next_tick(&self) -> u64 {
        self.iteration_count.saturating_add(1)
    }

    /// Fixes the base, before the first tick.
    pub fn begin(&mut self, key: String, base: Base) {
        self.key = key;
        self.commit = base.commit.clone();
        self.tree = base.tree.clone();
        self.base = Some(base);
    }

    /// Why no tick may start. It follows from the definition, so raising a limit there lifts it.
    pub fn halt(&self, LoopConfig { definition, settings, .. }: &LoopConfig) -> Option<HaltReason> {
        let reached = |limit: u64, count: u64| limit > 0 && count >= limit;
        let elapsed = Duration::from_millis(self.active_ms.max(self.needs_ms));
        let capped = Caps::of(settings).reached(&self.ledger.total.usage, elapsed);
        [
            (self.done, HaltReason::Done),
            (self.has_given_up(), HaltReason::Failures),
            (capped.is_some(), HaltReason::Budget),
            (reached(definition.max_iterations, self.iteration_count), HaltReason::MaxIterations),
            (reached(definition.plateau, self.since_better), HaltReason::Plateau),
        ]
        .into_iter()
        .find_map(|(holds, reason)| holds.then_some(reason))
    }

    pub fn may_tick(&self, config: &LoopConfig) -> bool {
        !self.paused && self.question.is_none() && self.halt(config).is_none()
    }

    pub(super) fn give_up(&mut self) {
        self.failures = FAILURES_IN_A_ROW;
    }

    pub(super) fn has_given_up(&self) -> bool {
        self.failures >= FAILURES_IN_A_ROW
    }

    pub fn charge(&mut self, name: &str, day: &str, charge: &Charge) {
        self.in_flight = None;
        self.ledger.enter(&format!("loop {name}"), day, charge);
        let days = &mut self.ledger.by_day;
        // "0000" sorts first, and gathers the days that are let go.
        while days.len() > DAYS
            && let Some(oldest) = days.keys().find(|day| !day.starts_with("0000")).cloned()
        {
            let total = days.remove(&oldest).unwrap_or_default();
            days.entry("0000 (earlier days)".into()).or_default().absorb(&total);
        }
    }

    /// Enters a finished tick. `commit` holds its tree, if it is kept.
    pub(super) fn enter(&mut self, ticked: &Ticked, commit: Option<CommitId>) {
        let record = &ticked.record;
        if let Some(base) = ticked.base_score {
            self.scores.push(ScorePoint { tick: self.iteration_count, score: base, kept: true });
        }
        self.iteration_count = record.tick;
        self.measured = ticked.measured.clone();
        self.needs_ms = ticked.needs_ms;
        if let Some(commit) = commit {
            self.commit = commit;
            self.tree = ticked.tree.clone();
            self.kept_count += 1;
        }
        self.since_better = if ticked.better { 0 } else { self.since_better.saturating_add(1) };
        self.failures = match () {
            () if ticked.hopeless => FAILURES_IN_A_ROW,
            () if ticked.failed => self.failures.saturating_add(1),
            () => 0,
        };
        self.done = ticked.decision == TickDecision::Done;
        self.question = (ticked.decision == TickDecision::Ask).then(|| ticked.question.clone());
        self.focus = ticked.next.clone().unwrap_or(std::mem::take(&mut self.focus));
        self.broken = ticked.broken.clone();
        keep_last(&mut self.history, record.clone(), HISTORY);
        let kept = record.outcome == TickOutcome::Kept;
        self.missed_mutants = if kept { ticked.gates.missed_mutants() } else { Vec::new() };
        self.scores.extend(record.score.map(|score| ScorePoint { tick: record.tick, score, kept }));
        if self.scores.len() > SCORES {
            // Every other point of the older half goes; the first stays.
            let mut at = 0..;
            self.scores.retain(|_| at.next().is_some_and(|at| at >= SCORES / 2 || at % 2 == 0));
        }
    }

    /// Lifts a pause, and the halts that no limit in the definition would lift.
    pub fn resume(&mut self, LoopConfig { definition, .. }: &LoopConfig) {
        self.paused = false;
        self.done = false;
        self.error = None;
        if self.has_given_up() {
            self.failures = 0;
        }
        if definition.plateau > 0 && self.since_better >= definition.plateau {
            self.since_better = 0;
        }
    }

    /// Answers the question of this loop, which is called `name`. After a refusal, it still asks.
    pub fn approve(&mut self, name: &str, message: Option<&str>) -> Result<(), LoopError> {
        let name = name.to_owned();
        let Some(question) = &self.question else { return Err(LoopError::NotWaiting { name }) };
        let is_plain = |said: &String| said.ends_with(PLAIN_APPROVAL);
        let said = match message.map(str::trim).filter(|words| !words.is_empty()) {
            Some(words) => format!("Asked: {question}\nThey answered: {words}"),
            None => format!("Asked: {question}{PLAIN_APPROVAL}"),
        };
        let (plain, worded): (Vec<_>, Vec<_>) = self.guidance.iter().partition(|it| is_plain(it));
        let left = LARGEST_TOGETHER.saturating_sub(worded.iter().map(|it| it.len()).sum());
        if !is_plain(&said) && said.len() > left {
            let limit = LARGEST_TOGETHER;
            return Err(LoopError::NoRoomForMessage { name, size: said.len(), left, limit });
        }
        if is_plain(&said)
            && plain.len() >= PLAIN_APPROVALS
            && let Some(oldest) = self.guidance.iter().position(is_plain)
        {
            self.guidance.remove(oldest);
        }
        self.guidance.push(said);
        self.question = None;
        Ok(())
    }

    /// `live` says whether a runner holds the loop.
    pub fn record(&self, config: &LoopConfig, live: bool) -> LoopRecord {
        let LoopConfig { name, definition, settings, .. } = config;
        let error = self.error.as_ref().map(|_| HaltReason::Failures);
        let halt = error.filter(|_| self.has_given_up()).or(self.halt(config)).or(error);
        let in_flight = self.in_flight.as_ref().filter(|_| live);
        let (status, phase) = match (halt, in_flight.map(|call| call.role)) {
            (_, Some(Role::Implementer)) => (LoopStatus::Running, Phase::Implement),
            (_, Some(_)) => (LoopStatus::Running, Phase::Review),
            _ if live => (LoopStatus::Running, Phase::Check),
            _ if self.question.is_some() && self.error.is_none() => {
                (LoopStatus::AwaitingApproval, Phase::NeedsYou)
            }
            (Some(HaltReason::Failures | HaltReason::Budget), _) => {
                (LoopStatus::Halted, Phase::Stopped)
            }
            (Some(HaltReason::MaxIterations | HaltReason::Plateau), _) if self.kept_count == 0 => {
                (LoopStatus::Halted, Phase::Stopped)
            }
            (Some(_), _) => (LoopStatus::Halted, Phase::Done),
            _ if self.paused => (LoopStatus::Paused, Phase::Stopped),
            _ => (LoopStatus::Idle, Phase::Stopped),
        };
        let halt_reason = halt.filter(|_| status == LoopStatus::Halted);
        let last_tick = self.history.last().map(|tick| tick.reason.as_str());
        let detail = match halt_reason {
            Some(HaltReason::MaxIterations) => Some("it has taken as many ticks as it may"),
            Some(HaltReason::Plateau) => Some("the latest ticks brought no better score"),
            Some(HaltReason::Done) => Some("the orchestrator says that the goal is met"),
            Some(HaltReason::Budget) => Some("a cap on cost, tokens or time is reached"),
            Some(HaltReason::Failures) => self.error.as_deref().or(last_tick),
            None if live => self.paused.then_some("it will pause after the tick in flight"),
            None => self.question.as_deref(),
        };
        LoopRecord {
            name: name.clone(),
            goal: definition.goal.clone(),
            status,
            phase,
            halt_reason,
            detail: detail.unwrap_or_default().into(),
            paused: self.paused,
            rests_until_ms: self.rests_until_ms.filter(|_| live && in_flight.is_none()),
            question: self.question.clone(),
            agent: in_flight
                .map_or_else(|| settings.implementer(), |call| call.agent.clone())
                .to_string(),
            iteration_count: self.iteration_count,
            kept_count: self.kept_count,
            max_iterations: definition.max_iterations,
            branch: self.branch.as_deref().map(Into::into),
            commit: self.base.as_ref().map(|_| self.commit.to_string()),
            best_score: self.measured.as_ref().and_then(|measured| Some(measured.best?.value)),
            minimize: definition.minimize,
            focus: self.focus.clone(),
            usage: self.ledger.total.usage,
            elapsed_ms: self.active_ms,
            updated_at_ms: self.updated_at_ms,
            history: self.history.clone(),
            scores: self.scores.clone(),
        }
    }
}

fn keep_last<T>(list: &mut Vec<T>, item: T, most: usize) {
    list.push(item);
    list.drain(..list.len().saturating_sub(most));
}
