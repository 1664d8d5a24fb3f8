//! What a candidate's journal holds of its set. This is part of the journal's format.

use serde::{Deserialize, Serialize};

use crate::record::{Candidate, Request, SetOutcome};

/// What a run starts with, if it is one of several tries at its requirement.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Candidacy {
    /// The id of the set's first candidate.
    pub set: String,
    /// From 1.
    pub number: u32,
    /// A few lines on each of the latest tries that failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
    /// What a person has approved for the whole set: that it starts, and its design.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub granted: Vec<Request>,
    /// The contract that a person has approved or written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contract: Option<String>,
    /// A set has one inbox. The run was given the words of this many messages as it started.
    pub messages_before: usize,
}

impl Candidacy {
    /// For the run `id`, which the set then goes by.
    pub(crate) fn first(id: &str) -> Self {
        Self { set: id.into(), number: 1, ..Self::default() }
    }
}

/// A set as it was when it ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub candidates: Vec<Candidate>,
    pub outcome: SetOutcome,
}
