//! Where secrets have been seen in work, and which of those a person has accepted.
//!
//! What is stored says where a value is in a git object, and never what it is. From there, a
//! process that lacks the variable can read the value again, and so still refuses to push it.

use serde::{Deserialize, Serialize};

/// When there are more, the oldest are forgotten.
const MOST_SIGHTINGS: usize = 2_000;

/// The part of a change that holds a secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "in", content = "path", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Spot {
    /// The content of the file with this path.
    File(String),
    /// This path itself, which has a marker in the secret's place.
    FileName(String),
    /// A commit's message.
    Message,
    /// Somewhere in a commit's diff. An older release saw it, and stored no more than that.
    Diff,
}

/// A range of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: u64,
    pub length: u64,
}

/// One secret in one place. This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub name: String,
    pub spot: Spot,
    /// The blob or commit in which it was seen.
    pub object: String,
    /// Where the value is in `object`, if it is in its content.
    pub span: Option<Span>,
    pub is_accepted: bool,
}

/// A sighting with its value, if it has a `span`.
#[derive(Clone)]
pub struct Seen {
    pub sighting: Sighting,
    pub value: Option<String>,
}

impl Seen {
    /// The same value in the same file is the same content, whatever else has changed there, and
    /// whichever run or commit has it.
    fn is_the_same_as(&self, other: &Self) -> bool {
        let (own, others) = (&self.sighting, &other.sighting);
        let has_the_same_value = match (&self.value, &other.value) {
            (None, None) => own.name == others.name && own.object == others.object,
            (value, other_value) => value == other_value,
        };
        own.spot == others.spot && has_the_same_value
    }
}

/// Oldest first.
#[derive(Clone, Default)]
pub struct Sightings(pub Vec<Seen>);

impl Sightings {
    pub fn is_accepted(&self, seen: &Seen) -> bool {
        self.0.iter().any(|known| known.sighting.is_accepted && known.is_the_same_as(seen))
    }

    /// Adds `new`. What has been accepted stays so.
    pub fn enter(&mut self, new: &[Seen]) {
        for seen in new {
            let mut seen = seen.clone();
            seen.sighting.is_accepted |= self.is_accepted(&seen);
            self.0.retain(|known| !known.is_the_same_as(&seen));
            self.0.push(seen);
        }
        let surplus = self.0.len().saturating_sub(MOST_SIGHTINGS.max(new.len()));
        self.0.drain(..surplus);
    }

    /// Each value, after its name.
    pub fn values(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().filter_map(|seen| Some((seen.sighting.name.clone(), seen.value.clone()?)))
    }
}
