//! How an attempt went. Journals store this: add to it, and never change a meaning.

use serde::{Deserialize, Serialize};

use crate::Usage;
use crate::agent::Failure;
use crate::agent::answer::Answer;
use crate::git::TreeId;
use crate::text::one_line;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub outcome: Outcome,
    #[serde(default)]
    pub usage: Usage,
    /// The tree that an implementer left, also when it failed, or that a check's edits made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<TreeId>,
    /// In place: files that a check wrote. They stay in the checkout and out of the result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub strays: Vec<String>,
    /// Ignored files whose making or editing by an implementer was undone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Report {
    pub fn new(outcome: Outcome) -> Self {
        let (usage, tree, strays, dropped, notes) = Default::default();
        Self { outcome, usage, tree, strays, dropped, notes }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Answered(Box<Answered>),
    Checked(CheckResult),
    Failed(Failure),
}

impl Outcome {
    pub(crate) fn succeeded_commands(&self) -> &[String] {
        match self {
            Self::Answered(answered) => &answered.commands,
            Self::Checked(check) if check.passed => std::slice::from_ref(&check.command),
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answered {
    pub answer: Answer,
    /// Shell commands that the agent's stream showed to succeed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
    /// Where the next part of the diff starts, if this answer is to an earlier part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_part: Option<usize>,
    /// Changed files that the prompt gave as a line each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub summarised: Vec<String>,
    /// Changed files that no part had room for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unseen: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
    pub command: String,
    pub passed: bool,
    pub cannot_start: bool,
    /// How it ended: `exit 1`, `timed out after 5s`.
    pub ending: String,
    /// The part of a failure's output that says what failed.
    pub excerpt: String,
    /// The tracked files that it rewrote.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rewrote: Vec<String>,
}

impl CheckResult {
    /// The command, what it said and how it ended.
    pub(crate) fn transcript(&self) -> String {
        format!("$ {}\n{}\n[{}]\n", self.command, self.excerpt.trim_end(), self.ending)
    }

    /// One line on a command that failed, or could not start.
    pub(crate) fn complaint(&self) -> String {
        let (command, ending) = (one_line(&self.command, 200), &self.ending);
        match self.cannot_start {
            true => {
                format!("`{command}` cannot start ({ending}): {}", one_line(&self.excerpt, 300))
            }
            false => format!("`{command}` fails ({ending})"),
        }
    }
}
