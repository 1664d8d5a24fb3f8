//! Trees and commits. Each has a type, so that one cannot be passed for the other.

use serde::{Deserialize, Serialize};

/// The address in the commits that Loope makes where git knows no user.
pub const NOBODY: &str = "loope@localhost";
/// The message of the commit that Loope makes of the checkout's uncommitted work.
pub const UNCOMMITTED: &str = "Uncommitted work that a Loope run started from\n\n\
    This is the checkout as it was. It is not part of the run's change.\n";

/// Declares a kind of name. It is stored, shown and given to git as plain text.
macro_rules! git_name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(String);

        impl $name {
            pub fn new(name: impl Into<String>) -> Self {
                Self(name.into())
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self)
            }
        }
    };
}
pub(super) use git_name;

git_name! {
    /// The id of a tree: the exact content of a project's files.
    TreeId
}

git_name! {
    /// The id of a commit.
    CommitId
}

/// Where a run or loop starts from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Base {
    pub commit: CommitId,
    pub tree: TreeId,
    /// Whether `commit` was made to hold uncommitted work.
    pub uncommitted: bool,
}

/// One path that differs between two trees. A rename is a deletion and an addition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

/// When a merge finds a file in a folder's way, git renames the file to `NAME~COMMIT`. If `path` is
/// such a file, this is its `NAME`.
pub fn moved_aside(path: &str) -> Option<&str> {
    let (name, commit) = path.rsplit_once('~')?;
    let is_a_commit = commit.len() >= 40 && commit.chars().all(|c| c.is_ascii_hexdigit());
    is_a_commit.then_some(name)
}
