//! `.state.loop`: all that a loop remembers. Every part of it is bounded.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::definition::Definition;
use super::score::Score;
use super::status::{HaltReason, LoopRecord, LoopStatus, ScorePoint, TickOutcome, TickRecord};
use super::tick::Ticked;
use crate::Role;
use crate::agent::AgentRef;
use crate::answer::TickDecision;
use crate::ledger::{Charge, Ledger};
use crate::record::Phase;
use crate::run::{Base, CheckResult};
use crate::settings::Settings;

const FAILURES_IN_A_ROW: u32 = 3;
const HISTORY: usize = 10;
const SCORES: usize = 500;
const DAYS: usize = 62;
const GUIDANCE: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LoopState {
    pub format: u32,
    /// Names the loop's refs.
    pub key: String,
    /// Where the loop began; `None` before its first tick.
    pub base: Option<Base>,
    pub branch: Option<String>,
    /// The last kept commit, and its tree.
    pub commit: String,
    pub tree: String,
    pub footing: Option<Footing>,
    pub iteration_count: u64,
    pub kept_count: u64,
    pub since_better: u64,
    pub failures: u32,
    pub done: bool,
    pub paused: bool,
    pub question: Option<String>,
    pub guidance: Vec<String>,
    pub focus: String,
    /// The checks that the last tick broke.
    pub broken: Vec<CheckResult>,
    pub history: Vec<TickRecord>,
    pub scores: Vec<ScorePoint>,
    pub ledger: Ledger,
    pub active_ms: u64,
    pub updated_at_ms: u64,
    pub in_flight: Option<InFlight>,
}

/// How the last kept tree does. It is measured again when the commands change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Footing {
    pub checks: Vec<String>,
    pub score_cmd: Option<String>,
    pub failing: Vec<CheckResult>,
    pub best: Option<Score>,
}

/// An agent call that has begun, so that its spend can be found after a crash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InFlight {
    pub role: Role,
    pub agent: AgentRef,
    pub at_ms: u64,
}

impl LoopState {
    /// Why no tick may start. It follows from the definition, so raising a limit there lifts it.
    pub fn halt(&self, definition: &Definition, settings: &Settings) -> Option<HaltReason> {
        let reached = |limit: u64, count: u64| limit > 0 && count >= limit;
        let spent = settings
            .caps()
            .reached(&self.ledger.total.usage, Duration::from_millis(self.active_ms));
        [
            (self.done, HaltReason::Done),
            (self.failures >= FAILURES_IN_A_ROW, HaltReason::Failures),
            (spent.is_some(), HaltReason::Budget),
            (reached(definition.max_iterations, self.iteration_count), HaltReason::MaxIterations),
            (reached(definition.plateau, self.since_better), HaltReason::Plateau),
        ]
        .into_iter()
        .find_map(|(holds, reason)| holds.then_some(reason))
    }

    pub fn may_tick(&self, definition: &Definition, settings: &Settings) -> bool {
        !self.paused && self.question.is_none() && self.halt(definition, settings).is_none()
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
    pub fn enter(&mut self, ticked: &Ticked, commit: Option<String>) {
        let record = &ticked.record;
        if let Some(base) = ticked.base_score {
            self.scores.push(ScorePoint { tick: self.iteration_count, score: base, kept: true });
        }
        self.iteration_count = record.tick;
        self.footing = ticked.footing.clone();
        if let Some(commit) = commit {
            (self.commit, self.tree, self.kept_count) =
                (commit, ticked.tree.clone(), self.kept_count + 1);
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
        self.scores.extend(record.score.map(|score| ScorePoint { tick: record.tick, score, kept }));
        if self.scores.len() > SCORES {
            // Every other point of the older half goes; the first stays.
            let mut at = 0..;
            self.scores.retain(|_| at.next().is_some_and(|at| at >= SCORES / 2 || at % 2 == 0));
        }
    }

    /// Lifts a pause, and the halts that no limit in the definition would lift.
    pub fn resume(&mut self, definition: &Definition) {
        (self.paused, self.done) = (false, false);
        if self.failures >= FAILURES_IN_A_ROW {
            self.failures = 0;
        }
        if definition.plateau > 0 && self.since_better >= definition.plateau {
            self.since_better = 0;
        }
    }

    /// Answers the loop's question. False if it has none.
    pub fn approve(&mut self, message: Option<&str>) -> bool {
        let Some(question) = self.question.take() else { return false };
        let reply = message.map_or("Yes, go on.", |message| crate::text::head(message, 8 << 10));
        keep_last(
            &mut self.guidance,
            format!("Asked: {question}\nThey answered: {reply}"),
            GUIDANCE,
        );
        true
    }

    pub fn record(
        &self,
        name: &str,
        definition: &Definition,
        settings: &Settings,
        live: bool,
    ) -> LoopRecord {
        let halt = self.halt(definition, settings);
        let in_flight = self.in_flight.as_ref().filter(|_| live);
        let (status, phase) = match (halt, in_flight.map(|call| call.role)) {
            (_, Some(Role::Implementer)) => (LoopStatus::Running, Phase::Implement),
            (_, Some(_)) => (LoopStatus::Running, Phase::Review),
            _ if live => (LoopStatus::Running, Phase::Check),
            _ if self.question.is_some() => (LoopStatus::AwaitingApproval, Phase::NeedsYou),
            (Some(HaltReason::Failures | HaltReason::Budget), _) => {
                (LoopStatus::Halted, Phase::Stopped)
            }
            (Some(_), _) => (LoopStatus::Halted, Phase::Done),
            _ if self.paused => (LoopStatus::Paused, Phase::Stopped),
            _ => (LoopStatus::Idle, Phase::Stopped),
        };
        LoopRecord {
            name: name.into(),
            goal: definition.goal.clone(),
            status,
            phase,
            halt_reason: halt.filter(|_| status == LoopStatus::Halted),
            paused: self.paused,
            question: self.question.clone(),
            agent: in_flight
                .map_or_else(|| settings.implementer(), |call| call.agent.clone())
                .to_string(),
            iteration_count: self.iteration_count,
            kept_count: self.kept_count,
            max_iterations: definition.max_iterations,
            branch: self.branch.clone(),
            commit: self.base.as_ref().map(|_| self.commit.clone()),
            best_score: self.footing.as_ref().and_then(|footing| Some(footing.best?.value)),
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
