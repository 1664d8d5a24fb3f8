//! What a run does about tests that it cannot vouch for.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::value::{Read, string, unknown};

/// What happens when the tests that were there before no longer pass as they were.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TestChanges {
    /// A person is asked.
    #[default]
    Ask,
    /// The reviewer may accept the changes. If it does not, a person is asked.
    Review,
    /// They are accepted.
    Allow,
}

/// What happens when the only tests that fail also fail on the base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum KnownFailures {
    /// The implementer gets a turn for them, and then a person is asked.
    #[default]
    Ask,
    /// They stop nothing, unless the reviewer finds that they were the task.
    Allow,
}

pub(super) fn test_changes(value: &Value) -> Read<TestChanges> {
    use TestChanges::{Allow, Ask, Review};
    one_of(value, [("ask", Ask), ("review", Review), ("allow", Allow)])
}

pub(super) fn known_failures(value: &Value) -> Read<KnownFailures> {
    one_of(value, [("ask", KnownFailures::Ask), ("allow", KnownFailures::Allow)])
}

fn one_of<T: Copy, const N: usize>(value: &Value, choices: [(&str, T); N]) -> Read<T> {
    let word = string(value)?.trim().to_lowercase();
    let choice = choices.iter().find(|(name, _)| *name == word).map(|(_, choice)| *choice);
    choice.ok_or_else(|| format!("`{word}`: {}", unknown(&word, &choices.map(|(name, _)| name))))
}
