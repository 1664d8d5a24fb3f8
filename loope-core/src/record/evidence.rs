//! Why to believe a run's outcome.

use serde::{Deserialize, Serialize};

use super::named::named;

/// What was established about a run's `tree`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Evidence {
    /// Each check, verdict, gate and approval.
    pub items: Vec<Proof>,
}

named! {
    /// The source of a piece of evidence.
    ProofKind {
        /// A check command.
        Check = "check",
        /// A reviewer or verifier.
        Verdict = "verdict",
        /// One of Loope's own gates.
        Gate = "gate",
        /// A person.
        Approval = "approval",
    }
}

/// One piece of evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proof {
    /// Its source.
    pub kind: ProofKind,
    /// The command, the agent or the gate.
    pub name: String,
    /// Whether it speaks for the result. `None` if it is neither for nor against.
    pub holds: Option<bool>,
    /// What was seen.
    pub detail: String,
    /// The step that has the details.
    pub step: Option<u32>,
    /// Of checks that failed, the part of their output that says why.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}
