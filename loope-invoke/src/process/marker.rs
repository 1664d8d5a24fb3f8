//! The mark by which a job's processes are recognised, and learn what they run inside.

use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};

/// Holds the marks of all enclosing jobs as JSON, outermost first.
pub(super) const VARIABLE: &str = "LOOPE_JOBS";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Mark {
    /// Random, and always of 19 digits, so that a search for one never finds another.
    pub(super) id: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    label: Option<String>,
}

impl Mark {
    pub(super) fn new(label: Option<String>) -> Self {
        let random = RandomState::new().hash_one(std::process::id());
        Self { id: (1 << 62) | (random >> 2), label }
    }

    /// The value of [`VARIABLE`] inside this job.
    pub(super) fn chain(&self) -> String {
        let mut marks = inherited();
        marks.push(self.clone());
        serde_json::to_string(&marks).unwrap_or_default()
    }
}

fn parse(chain: &[u8]) -> Vec<Mark> {
    serde_json::from_slice(chain).unwrap_or_default()
}

fn inherited() -> Vec<Mark> {
    parse(std::env::var_os(VARIABLE).unwrap_or_default().as_encoded_bytes())
}

/// Whether the text of an environment holds the mark with this id.
pub(super) fn is_in(environment: &[u8], id: u64) -> bool {
    String::from_utf8_lossy(environment).contains(&format!("{{\"id\":{id}"))
}

/// The labels in the chains that keepers have, outermost first, and in this process's environment.
pub(super) fn labels<'a>(kept: impl Iterator<Item = &'a [u8]>) -> Vec<String> {
    let mut marks = Vec::new();
    for mark in kept.flat_map(parse).chain(inherited()) {
        if !marks.contains(&mark) {
            marks.push(mark);
        }
    }
    marks.into_iter().filter_map(|mark| mark.label).collect()
}
