//! Why work stops.

use serde::{Deserialize, Deserializer};

use super::named::named;

named! {
    /// Why a run is not working.
    StopReason {
        /// One exact tree passed every check and a review.
        Converged = "converged",
        /// `loope design` wrote its contract.
        Designed = "designed",
        /// The iterations are used up.
        MaxIters = "max_iters",
        /// The implementer came back to a tree seen before.
        Stalled = "stalled",
        /// The first turn changed nothing.
        NoChange = "no_change",
        /// A step, or the preparation for it, failed.
        StepFailed = "step_failed",
        /// An agent ran out of time.
        TimedOut = "timed_out",
        /// A cap on cost, tokens or time is reached.
        Budget = "budget",
        /// A person rejected the run.
        Rejected = "rejected",
        /// A person has to answer.
        AwaitingApproval = "awaiting_approval",
        /// It was stopped, or its process died.
        Interrupted = "interrupted",
        /// A review with no implementer found the work wanting.
        Blocked = "blocked",
    }
}

impl StopReason {
    /// The exit code of `loope run`.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Converged | Self::Designed => 0,
            Self::AwaitingApproval => 3,
            Self::Interrupted => 130,
            _ => 1,
        }
    }

    /// In a few words.
    pub(crate) fn headline(self) -> &'static str {
        match self {
            Self::Converged => "Converged",
            Self::Blocked => "Blocked",
            Self::Designed => "Designed",
            Self::MaxIters => "Out of iterations",
            Self::Stalled => "Stalled",
            Self::NoChange => "No change",
            Self::StepFailed => "Failed",
            Self::TimedOut => "Timed out",
            Self::Budget => "Over budget",
            Self::Rejected => "Rejected",
            Self::AwaitingApproval => "Waiting for you",
            Self::Interrupted => "Interrupted",
        }
    }

    /// Whether the run's own work has led nowhere, so that a fresh start may do better.
    pub fn is_stuck(self) -> bool {
        matches!(self, Self::Stalled | Self::MaxIters | Self::NoChange | Self::TimedOut)
    }

    /// Whether `resume` can get the run any further, if need be with higher limits.
    pub fn is_resumable(self) -> bool {
        use StopReason::{Budget, Interrupted, MaxIters, StepFailed, TimedOut};
        matches!(self, MaxIters | StepFailed | TimedOut | Budget | Interrupted)
    }
}

named! {
    /// What brought a stop about, where its [`StopReason`] leaves that open. A limit goes by the
    /// name of its setting.
    Cause {
        /// An agent's call took too long.
        Timeout = "timeout",
        /// An agent was silent for too long.
        IdleTimeout = "idle_timeout",
        /// The iterations are used up.
        MaxIters = "max_iters",
        /// The cost cap is reached.
        MaxCost = "max_cost",
        /// The token cap is reached.
        MaxTokens = "max_tokens",
        /// The time cap is reached, or a wait would pass it.
        MaxTime = "max_time",
        /// An agent's usage limit or outage lasts longer than a step may wait.
        MaxWait = "max_wait",
        /// An agent is not logged in.
        Login = "login",
        /// An agent failed in another way.
        Agent = "agent",
        /// The workspace could not be prepared, `setup` failed, or even the base fails in a fresh clone.
        Setup = "setup",
        /// A check cannot start.
        CheckCannotStart = "check_cannot_start",
        /// A signal, `loope stop` or the embedding program asked for it.
        Cancelled = "cancelled",
        /// Its process was killed, or met an error such as a full disk.
        Died = "died",
    }
}

impl Cause {
    /// A cause only explains, so one from a later release is read as none.
    pub(crate) fn if_known<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Self>, D::Error> {
        Ok(Self::deserialize(serde_json::Value::deserialize(from)?).ok())
    }

    /// The limit behind a stop that was stored without its cause, by the sentences of that time.
    pub(crate) fn of_unmarked(reason: StopReason, detail: &str) -> Option<Self> {
        Some(match reason {
            StopReason::MaxIters => Self::MaxIters,
            StopReason::TimedOut if detail.ends_with("without any output") => Self::IdleTimeout,
            StopReason::TimedOut => Self::Timeout,
            StopReason::Budget if detail.contains("the token cap") => Self::MaxTokens,
            StopReason::Budget if detail.contains("the time cap") => Self::MaxTime,
            StopReason::Budget => Self::MaxCost,
            _ => return None,
        })
    }

    pub(crate) fn reason(self) -> StopReason {
        match self {
            Self::Timeout | Self::IdleTimeout => StopReason::TimedOut,
            Self::MaxIters => StopReason::MaxIters,
            Self::MaxCost | Self::MaxTokens | Self::MaxTime => StopReason::Budget,
            Self::Cancelled | Self::Died => StopReason::Interrupted,
            _ => StopReason::StepFailed,
        }
    }

    /// This cause, with the sentence that a run gives as its `detail`.
    pub fn because(self, detail: impl Into<String>) -> Stop {
        Stop { cause: self, detail: detail.into() }
    }
}

/// A cause, and the same in a sentence.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stop {
    /// The limit or fault.
    pub cause: Cause,
    /// What happened, for a person to read.
    pub detail: String,
}
