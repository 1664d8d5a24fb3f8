//! Why an agent's attempt gave no answer.

use serde::{Deserialize, Serialize};

/// The class of a [`Failure`], which decides what a run does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureKind {
    /// The provider is overloaded or the stream was dropped: worth retrying.
    Overloaded,
    /// The account's allowance is used up.
    UsageLimit,
    /// The CLI is not logged in, or its key was refused.
    Login,
    /// The CLI reached the cost cap that it was given.
    Budget,
    /// The step ran past its timeout.
    TimedOut,
    /// The step was silent for too long.
    Idle,
    /// The step printed too much.
    OutputLimit,
    /// The run was stopped during the step.
    Interrupted,
    /// A verdict was owed and none was given.
    NoVerdict,
    /// The step changed files that it had to leave alone.
    EditedCheckout,
    /// Anything else.
    #[serde(other)]
    Other,
}

/// An attempt that gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Failure {
    /// The class of the failure.
    pub kind: FailureKind,
    /// The cause, in the CLI's own words where it gave any.
    pub message: String,
    /// When a usage limit or a stated delay ends, in Unix seconds, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<u64>,
}

impl Failure {
    /// A failure with no reset time.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), resets_at: None }
    }

    /// The same failure, ending at this time in Unix seconds.
    #[must_use]
    pub fn resetting_at(self, unix_secs: u64) -> Self {
        Self { resets_at: Some(unix_secs), ..self }
    }
}
