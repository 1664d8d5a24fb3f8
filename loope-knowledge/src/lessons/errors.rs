//! Lessons about errors: which patterns are worth keeping, and when one is back.

use serde::{Deserialize, Serialize};

use super::search::each_occurrence;
use super::signature::{signature, without_colours};
use super::{LessonRefusal, checked_line};

const LONGEST_NAME: usize = 64;
const LONGEST_PATTERN: usize = 400;
const LONGEST_FIX: usize = 600;

/// Words that any failure may print. A pattern needs one that is not among them.
const COMMONPLACE: &str = "aborted and are assert assertion assertionerror bad been build call \
    can cannot check code command compilation compile could directory due err error errors \
    exception exit exited expected fail failed failing fails failure failures fatal file find for \
    found from got has invalid last line make most non not npm occurred out panic panicked passed \
    previous process recent result returned run running something status such syntax test tests \
    the thread timed timeout traceback unable unexpected unknown warning was went with wrong zero";

/// What to do when an error comes back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ErrorLesson {
    /// The program that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// What it was doing, such as `commit`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// A distinctive piece of its output.
    pub pattern: String,
    /// What works.
    pub fix: String,
}

impl ErrorLesson {
    /// A lesson for any tool and action.
    pub fn new(pattern: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { tool: None, action: None, pattern: pattern.into(), fix: fix.into() }
    }

    /// Keeps it from firing where another tool is named.
    #[must_use]
    pub fn tool(self, tool: impl Into<String>) -> Self {
        Self { tool: Some(tool.into()), ..self }
    }

    /// Keeps it from firing where another action is named.
    #[must_use]
    pub fn action(self, action: impl Into<String>) -> Self {
        Self { action: Some(action.into()), ..self }
    }

    /// Whether `output` has the pattern as whole words, incidentals aside.
    pub fn occurs_in(&self, output: &str) -> bool {
        let (output, pattern) = (signature(output), signature(&self.pattern));
        let mut found = false;
        each_occurrence(&[pattern], &output, |_, is_whole| found |= is_whole);
        found
    }

    /// The lesson as it is stored, if it is fit to be.
    pub(super) fn checked(&self) -> Result<Self, LessonRefusal> {
        let flat =
            |text: &str| without_colours(text).split_whitespace().collect::<Vec<_>>().join(" ");
        let name = |field, name: &Option<String>| {
            let name = name.as_deref().filter(|name| !name.trim().is_empty());
            name.map(|name| checked_line(field, name, LONGEST_NAME)).transpose()
        };
        let pattern = checked_line("pattern", &flat(&self.pattern), LONGEST_PATTERN)?;
        if is_generic(&signature(&pattern)) {
            return Err(LessonRefusal::Generic);
        }
        let fix = checked_line("fix", &flat(&self.fix), LONGEST_FIX)?;
        Ok(Self {
            tool: name("tool", &self.tool)?,
            action: name("action", &self.action)?,
            pattern,
            fix,
        })
    }

    pub(super) fn is_about_the_same_error(&self, other: &Self) -> bool {
        first_token(self.tool.as_deref()) == first_token(other.tool.as_deref())
            && first_token(self.action.as_deref()) == first_token(other.action.as_deref())
            && signature(&self.pattern) == signature(&other.pattern)
    }

    /// A tool or an action rules a lesson out only if both sides name one.
    pub(super) fn applies_to(&self, tool: Option<&str>, action: Option<&str>) -> bool {
        let agree = |own: &Option<String>, given| {
            first_token(given)
                .is_none_or(|given| first_token(own.as_deref()).is_none_or(|own| own == given))
        };
        agree(&self.tool, tool) && agree(&self.action, action)
    }
}

pub(super) fn first_token(text: Option<&str>) -> Option<String> {
    let token = text?.split_whitespace().next()?.trim_matches(|c: char| !c.is_alphanumeric());
    (!token.is_empty()).then(|| token.to_lowercase())
}

pub(super) fn is_generic(signature: &[u8]) -> bool {
    let signature = String::from_utf8_lossy(signature);
    let words = signature.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    // Alone, a word must be long or a code such as `E0308`.
    let shortest = |word: &str| match words.len() {
        1 if !word.contains(|c: char| c.is_ascii_digit()) => 6,
        _ => 3,
    };
    !words.iter().any(|word| {
        word.len() >= shortest(word)
            && (words.len() > 1 || word.contains(char::is_alphabetic))
            && !COMMONPLACE.split(' ').any(|common| common == *word)
    })
}
