use std::fmt;

use serde::{Deserialize, Serialize};

/// The part that a step plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Answers with a design contract.
    Designer,
    /// Makes the change. The only role that writes.
    Implementer,
    /// A check command, run by Loope.
    Check,
    /// Judges the whole diff.
    Reviewer,
    /// Rules on open findings; in a standing loop, scores a tick.
    Verifier,
    /// Chooses what a standing loop does next.
    Orchestrator,
}

impl Role {
    /// The name used in folders, records and prompts.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Designer => "designer",
            Self::Implementer => "implementer",
            Self::Check => "check",
            Self::Reviewer => "reviewer",
            Self::Verifier => "verifier",
            Self::Orchestrator => "orchestrator",
        }
    }

    /// Whether the role may change files.
    pub fn writes(self) -> bool {
        self == Self::Implementer
    }

    /// Whether the role judges the implementer's work.
    pub fn judges(self) -> bool {
        matches!(self, Self::Reviewer | Self::Verifier)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
