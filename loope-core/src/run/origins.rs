//! What a run starts from, when that is more than a requirement and a base.

use serde::{Deserialize, Serialize};

use crate::git::TreeId;
use crate::record::Lands;

/// A run that this one builds on, as far as prompts tell of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Earlier {
    pub run: String,
    pub requirement: String,
    pub summary: Option<String>,
    /// Its open findings, and why it stopped if it did not converge.
    pub notes: Vec<String>,
}

/// A change that was proven elsewhere, merged into the base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Merge {
    pub lands: Lands,
    /// The change's own commit message, and those of what the base has gained since it was made.
    pub own_message: String,
    pub other_messages: String,
    /// The tree on which it was proven.
    pub proven: TreeId,
    pub conflicts: Vec<String>,
    /// What git says of each, since not every kind leaves markers.
    pub reasons: String,
}
