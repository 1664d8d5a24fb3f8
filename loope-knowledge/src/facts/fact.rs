//! A fact, and the list of them.

use serde::Serialize;

use super::check::Check;
use crate::Day;

/// One thing known about a project.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Fact {
    /// A short name that stays the same for as long as the fact is kept.
    pub id: String,
    /// What is claimed.
    pub claim: String,
    /// How to establish it. Entries from the legacy format have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// When its check was last seen to pass on being derived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub derived: Option<Day>,
    /// Whether it has yet to hold on the project's default branch.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pending: bool,
    /// Keys that this release does not know, kept as they were.
    #[serde(flatten)]
    pub(super) other: serde_json::Map<String, serde_json::Value>,
}

/// A project's facts, in the order in which they were last derived.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts(pub(super) Vec<Fact>);

impl Facts {
    /// Oldest first.
    pub fn all(&self) -> &[Fact] {
        &self.0
    }

    /// Adds a fact that was removed, unless it has been derived again since.
    pub fn put_back(&mut self, fact: Fact) {
        if self.0.iter().all(|other| other.id != fact.id) {
            self.0.push(fact);
        }
    }

    /// Removes the fact with this id, and returns it.
    pub fn remove(&mut self, id: &str) -> Option<Fact> {
        let at = self.0.iter().position(|fact| fact.id.eq_ignore_ascii_case(id))?;
        Some(self.0.remove(at))
    }
}

/// A claim without the differences that do not matter.
pub(super) fn gist(claim: &str) -> String {
    crate::text::flattened(claim).trim_end_matches('.').to_lowercase()
}

/// An id for `claim` that `taken` does not refuse.
pub(super) fn new_id(claim: &str, mut taken: impl FnMut(&str) -> bool) -> String {
    let mut id = crate::text::short_id('f', &gist(claim));
    let mut round = 0u64;
    while taken(&id) {
        round += 1;
        id = crate::text::short_id('f', &format!("{id} {round}"));
    }
    id
}
