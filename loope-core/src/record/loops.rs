//! A loop as `loope loop status --json` and embedders see it.

use serde::{Deserialize, Serialize};

use super::named::named;
use super::run::Phase;
use crate::Usage;

named! {
    /// What a loop is doing.
    LoopStatus {
        /// Nothing runs it, and nothing keeps it from being run.
        Idle = "idle",
        /// A runner holds it.
        Running = "running",
        /// It takes no tick until it is resumed.
        Paused = "paused",
        /// It has asked something, and waits for approval.
        AwaitingApproval = "awaiting_approval",
        /// It has a [`HaltReason`].
        Halted = "halted",
    }
}

named! {
    /// Why a loop takes no more ticks.
    HaltReason {
        /// It has taken as many as it may.
        MaxIterations = "max_iterations",
        /// Too many ticks brought no better score.
        Plateau = "plateau",
        /// The orchestrator says that the goal is met, and the checks pass.
        Done = "done",
        /// A cap on cost, tokens or time is reached.
        Budget = "budget",
        /// Three ticks in a row failed, one did in a way that another try cannot mend, or the
        /// runner met an error.
        Failures = "failures",
    }
}

named! {
    /// What became of a tick's work.
    TickOutcome {
        /// It is a commit on the loop's branch.
        Kept = "kept",
        /// It did not help, and was dropped.
        Reverted = "reverted",
        /// A step failed before the work could be judged.
        Failed = "failed",
    }
}

/// One finished tick.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TickRecord {
    /// From 1.
    pub tick: u64,
    /// What became of its work.
    pub outcome: TickOutcome,
    /// Why.
    pub reason: String,
    /// Its score, if it got that far.
    pub score: Option<f64>,
    /// What the implementer says that it did, cut short.
    pub summary: String,
}

/// A point on a loop's score curve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ScorePoint {
    /// The tick; 0 is the base.
    pub tick: u64,
    /// Its score.
    pub score: f64,
    /// Whether its work was kept.
    pub kept: bool,
}

/// The state of one loop.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LoopRecord {
    /// Its name.
    pub name: String,
    /// What it works toward.
    pub goal: String,
    /// What it is doing.
    pub status: LoopStatus,
    /// The same, in the terms that runs use.
    pub phase: Phase,
    /// Set when `status` is halted.
    pub halt_reason: Option<HaltReason>,
    /// Why it is halted or waits, in a sentence.
    pub detail: String,
    /// Whether it is paused, or will be after the tick in flight.
    pub paused: bool,
    /// While it rests between ticks: when the next is due, in milliseconds since 1970.
    pub rests_until_ms: Option<u64>,
    /// What it asks, while it waits for approval.
    pub question: Option<String>,
    /// The agent at work, else its implementer.
    pub agent: String,
    /// Finished ticks.
    pub iteration_count: u64,
    /// Ticks that were kept.
    pub kept_count: u64,
    /// The most ticks; 0 is unbounded.
    pub max_iterations: u64,
    /// The branch with its kept work. It is made at the first tick.
    pub branch: Option<String>,
    /// The last kept commit.
    pub commit: Option<String>,
    /// The score of that commit.
    pub best_score: Option<f64>,
    /// Whether a lower score is better.
    pub minimize: bool,
    /// The next tick's focus.
    pub focus: String,
    /// All that it has spent.
    pub usage: Usage,
    /// Time spent in ticks.
    pub elapsed_ms: u64,
    /// When it last did something, in milliseconds since 1970.
    pub updated_at_ms: u64,
    /// The latest ticks, oldest first.
    pub history: Vec<TickRecord>,
    /// Scores by tick. Old points are thinned out.
    pub scores: Vec<ScorePoint>,
}

/// What a person can do about a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoopStep {
    /// Follow its log, or pause it.
    Watch,
    /// Answer its question.
    Answer,
    /// Take ticks.
    Run,
    /// Raise a limit in its `loop.json`.
    RaiseLimit,
    /// Read its log.
    ReadLog,
    /// Lift its pause or halt.
    Resume,
}

impl LoopRecord {
    /// What to do now, each with a few words on what it is for.
    pub fn next_steps(&self) -> Vec<(LoopStep, &'static str)> {
        use LoopStep::*;
        match (self.status, self.halt_reason) {
            (LoopStatus::Running, _) => vec![(Watch, "watch it")],
            (LoopStatus::AwaitingApproval, _) => vec![(Answer, "answer")],
            (LoopStatus::Idle, _) => vec![(Run, "take ticks until it halts")],
            (_, Some(HaltReason::MaxIterations)) => {
                vec![(RaiseLimit, "raise max_iterations to go on")]
            }
            (_, Some(HaltReason::Budget)) => vec![(RaiseLimit, "raise the cap to go on")],
            (_, Some(HaltReason::Failures)) => vec![
                (ReadLog, "see what went wrong"),
                (Resume, "allow more ticks once that is put right"),
            ],
            _ => vec![(Resume, "allow more ticks")],
        }
    }

    /// The exit code of `loope loop run`.
    pub fn exit_code(&self) -> u8 {
        match (self.status, self.halt_reason) {
            (LoopStatus::AwaitingApproval, _) => 3,
            (_, Some(HaltReason::Failures)) => 1,
            _ => 0,
        }
    }
}
