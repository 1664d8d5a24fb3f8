//! Checks, and running them on the file contents that a caller hands over.

use std::cell::OnceCell;
use std::fmt;

use serde::{Deserialize, Serialize};

/// How a claim is established.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Check {
    /// A file holds a text. It is tested again before every use.
    #[non_exhaustive]
    File {
        /// Relative to the project's top.
        file: String,
        /// Compared without regard to line ends and indentation.
        contains: String,
    },
    /// A command succeeded. It is never run again.
    #[non_exhaustive]
    Command {
        /// A shell command.
        command: String,
    },
}

impl Check {
    /// `file` holds `contains`.
    pub fn file(file: impl Into<String>, contains: impl Into<String>) -> Self {
        Self::File { file: file.into(), contains: contains.into() }
    }

    /// `command` exits 0.
    pub fn command(command: impl Into<String>) -> Self {
        Self::Command { command: command.into() }
    }

    /// The longest line of a file check's text: what to search for to find where else it may be.
    #[doc(hidden)]
    pub fn search_line(&self) -> Option<&str> {
        let Self::File { contains, .. } = self else { return None };
        lines(contains).max_by_key(|line| line.len())
    }

    /// A file check's outcome on `content`. It is unknown for a command.
    #[doc(hidden)]
    pub fn test(&self, content: Content<'_>) -> FactState {
        match self {
            Self::File { contains, .. } => Reading::new(content).test(contains),
            Self::Command { .. } => FactState::Unknown,
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { file, contains } => write!(f, "{file} contains {contains:?}"),
            Self::Command { command } => write!(f, "`{command}` succeeds"),
        }
    }
}

/// What a caller found at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content<'a> {
    /// A regular file's text.
    Text(&'a str),
    /// Nothing is there.
    Missing,
    /// It is too large, not a regular file, outside the project, or cannot be read.
    Unreadable,
}

/// Where a fact stands in one tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FactState {
    /// Its file has its text.
    Holds,
    /// Its file, or the text in it, is gone.
    Refuted,
    /// Its file cannot be read, or has a merge conflict.
    Unknown,
    /// Its command succeeded once.
    Verified,
    /// It has no check that was ever seen to pass.
    Unchecked,
}

impl fmt::Display for FactState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Holds => "holds",
            Self::Refuted => "refuted",
            Self::Unknown => "unknown",
            Self::Verified => "verified",
            Self::Unchecked => "unchecked",
        })
    }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
}

pub(super) fn unindented(text: &str) -> String {
    lines(text).collect::<Vec<_>>().join("\n")
}

/// One file, looked at once for all of its facts.
pub(super) struct Reading<'a> {
    text: Result<&'a str, FactState>,
    unindented: OnceCell<String>,
}

impl<'a> Reading<'a> {
    pub(super) fn new(content: Content<'a>) -> Self {
        let has_line = |text: &str, marker: &str| {
            let mut found = memchr::memmem::find_iter(text.as_bytes(), marker);
            found.any(|at| at == 0 || text.as_bytes()[at - 1] == b'\n')
        };
        let text = match content {
            Content::Text(text) if has_line(text, "<<<<<<< ") && has_line(text, ">>>>>>> ") => {
                Err(FactState::Unknown)
            }
            Content::Text(text) => Ok(text),
            Content::Missing => Err(FactState::Refuted),
            Content::Unreadable => Err(FactState::Unknown),
        };
        Self { text, unindented: OnceCell::new() }
    }

    pub(super) fn test(&self, wanted: &str) -> FactState {
        let (text, wanted) = match (self.text, wanted.trim()) {
            (Err(state), _) => return state,
            // Every file would pass such a check.
            (_, "") => return FactState::Unknown,
            (Ok(text), wanted) => (text, wanted),
        };
        let found = match wanted.contains(['\n', '\r']) {
            true => self.unindented.get_or_init(|| unindented(text)).contains(&unindented(wanted)),
            false => memchr::memmem::find(text.as_bytes(), wanted.as_bytes()).is_some(),
        };
        if found { FactState::Holds } else { FactState::Refuted }
    }
}
