//! What an answer is made of.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A reviewer's or verifier's judgement of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// The change may land.
    Pass,
    /// The change has a defect.
    Block,
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// Blocks the change.
    Defect,
    /// Is reported and does not block.
    Note,
}

/// Where a finding stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingState {
    /// Not yet dealt with.
    #[default]
    Open,
    /// Fixed by a revision.
    Resolved,
    /// Ruled not to be a fault.
    Dismissed,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Block => "block",
        })
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Defect => "defect",
            Self::Note => "note",
        })
    }
}

impl fmt::Display for FindingState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Open => "open",
            Self::Resolved => "resolved",
            Self::Dismissed => "dismissed",
        })
    }
}

/// A finding as an agent raised it, before it has an id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Raised {
    /// What is wrong.
    pub text: String,
    /// The file that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line, or the first of several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// `None` when the agent gave none, or a word that is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
}

/// A verifier's ruling on one finding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ruling {
    /// The finding, spelled like `F3`. An id of any other kind is kept as written.
    pub id: String,
    /// Open unless the ruling clearly says otherwise.
    pub state: FindingState,
    /// Why.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// An implementer's objection to a finding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dispute {
    /// The finding, spelled like `F3`, if one is named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Why the finding is wrong.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// A task of a plan, as a designer proposes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProposedTask {
    /// A short name.
    pub id: String,
    /// What to build.
    pub requirement: String,
    /// The ids of the tasks that it builds on.
    pub after: Vec<String>,
}

/// What a standing loop should do after a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TickDecision {
    /// Run another tick.
    Continue,
    /// The goal is met.
    Done,
    /// A person has to decide.
    Ask,
}

/// Everything that Loope takes from an agent's final message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// The whole final message.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// `None` when there was none, or more than one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// Never empty with a block: the message itself stands in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Raised>,
    /// At most one for each id.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rulings: Vec<Ruling>,
    /// Findings that the implementer objects to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disputes: Vec<Dispute>,
    /// Whether a reviewer finds that the requirement calls for the changes to the tests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accept_test_changes: Option<bool>,
    /// What the agent needs a person to say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// Proposed facts, not yet validated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<Value>,
    /// Proposed lessons, not yet validated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lessons: Vec<Value>,
    /// A tick's score; always finite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// A tick's decision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<TickDecision>,
    /// What the next tick should work on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// The implementer's commit message for the whole change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The label of the candidate that a reviewer prefers. Two that differ are joined, and so name none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pick: Option<String>,
    /// A designer's division of the requirement.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<ProposedTask>,
}
