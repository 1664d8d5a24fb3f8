//! A secret that a change adds.

use serde::{Deserialize, Serialize};

use crate::text::paths::listed;
#[doc(inline)]
pub use crate::text::secrets::Spot;

/// A secret that a change adds: its name and its place, and never its value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AddedSecret {
    /// That of its variable, or of its setting in a copied file.
    pub name: String,
    /// Where it is.
    pub spot: Spot,
    /// The commit that adds it, if it was looked for in commits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Whether a person has accepted this value in this place.
    pub is_accepted: bool,
}

impl AddedSecret {
    #[doc(hidden)]
    pub fn new(name: &str, spot: Spot, commit: Option<&str>, is_accepted: bool) -> Self {
        Self { name: name.into(), spot, commit: commit.map(Into::into), is_accepted }
    }

    /// Such as `the secrets API_KEY in config.py, DB_PASSWORD in db.py`.
    pub fn listed(secrets: &[Self]) -> String {
        let each: Vec<_> = secrets.iter().map(Self::to_string).collect();
        format!("the secret{} {}", if each.len() == 1 { "" } else { "s" }, listed(&each))
    }

    /// The commits that add `secrets`, each once, and abbreviated.
    pub fn commits(secrets: &[Self]) -> Vec<String> {
        let mut commits = Vec::new();
        for commit in secrets.iter().filter_map(|secret| secret.commit.as_ref()) {
            let short = format!("{commit:.12}");
            if !commits.contains(&short) {
                commits.push(short);
            }
        }
        commits
    }

    /// Those of `secrets` that keep work from converging, and from being pushed.
    pub(crate) fn not_accepted(secrets: &[Self]) -> Vec<Self> {
        secrets.iter().filter(|secret| !secret.is_accepted).cloned().collect()
    }
}

impl std::fmt::Display for AddedSecret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = &self.name;
        match &self.spot {
            Spot::File(path) => write!(f, "{name} in {path}")?,
            Spot::FileName(path) => write!(f, "{name} in the name of {path}")?,
            Spot::Message => write!(f, "{name} in the message")?,
            Spot::Diff => write!(f, "{name} in the diff")?,
        }
        self.commit.iter().try_for_each(|commit| write!(f, " of commit {commit:.12}"))
    }
}
