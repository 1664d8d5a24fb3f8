//! How an attempt went. Journals store this: add to it, and never change a meaning.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::Usage;
use crate::agent::Failure;
use crate::agent::answer::Answer;
use crate::git::TreeId;
use crate::suite::Difference;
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
    /// An implementer's files that git cannot store, each with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Report {
    pub fn new(outcome: Outcome) -> Self {
        let (usage, tree, strays, dropped, refused, notes) = Default::default();
        Self { outcome, usage, tree, strays, dropped, refused, notes }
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
    /// `None` if a signal or a limit ended it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// `None` if it is judged by its exit code alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<Box<Difference>>,
    /// Set if it fails, and all of its failing tests fail on the base too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excuse: Option<Excuse>,
    /// It failed with no test to name, and then passed on the same tree.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_flaky: bool,
    /// It is another run's result for the same tree.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_reused: bool,
}

/// How far old failures account for a check that fails.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Excuse {
    /// The command went on past them, and exited with 0.
    Whole,
    /// They may hide another failure, or could not be confirmed on the base.
    Unsure,
}

impl CheckResult {
    /// Whether it passes, or fails only by tests that fail on the base too.
    pub fn is_no_worse(&self) -> bool {
        self.passed || self.excuse.is_some()
    }

    /// Whether some of its tests fail as they do on the base.
    pub(crate) fn has_old_failures(&self) -> bool {
        self.tests.as_ref().is_some_and(|tests| !tests.known.is_empty())
    }

    /// Whether it ended by itself and failed, with no failing test to name.
    pub(crate) fn may_be_a_one_off(&self) -> bool {
        let names_none = self.tests.as_ref().is_none_or(|tests| tests.broken.is_empty());
        !self.is_no_worse() && names_none && self.exit_code.is_some() && !self.cannot_start
    }

    /// How it was judged, to follow its ending.
    pub(crate) fn remarks(&self) -> String {
        let flaky = if self.is_flaky { "; flaky: it failed on this tree before" } else { "" };
        let runners = self.tests.iter().flat_map(|tests| &tests.endings.runners);
        match Vec::from_iter(runners.map(String::as_str)).join(", ") {
            _ if self.tests.is_none() => format!("; judged by its exit code{flaky}"),
            none if none.is_empty() => format!("; no test reported{flaky}"),
            runners => format!("; judged by its tests ({runners}){flaky}"),
        }
    }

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
