//! What stands around a score on its line. When the line with the score is missing, the last number
//! is another one, such as an epoch's, and its shape gives it away.

use serde::{Deserialize, Serialize};

use crate::text::one_line;

/// Stands for any number in a shape.
const NUMBER: &str = "#";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shape {
    /// The nearest word before the score: `loss` in `epoch 3, loss 7.5`. If numbers stand in between,
    /// as in a table's row, a `#` follows. Empty if the score begins its line, or is one of the counts
    /// in a line such as `3 failed, 5 passed`.
    before: String,
    /// The word after the score, unless that is its unit: `errors` in `3 errors`.
    after: String,
}

impl Shape {
    /// `before` and `after` are the rest of the score's line, less its unit.
    pub(super) fn of(before: &str, after: &str) -> Self {
        let follows_at_once = after.trim_start().starts_with(char::is_alphabetic);
        let after = words(after).next().filter(|_| follows_at_once).unwrap_or_default();
        let has_digits = |word: &str| word.contains(|c: char| c.is_ascii_digit());
        let is_labelled = before.trim_end().ends_with([':', '=']);
        let earlier = Vec::from_iter(words(before));
        let name = match earlier[..] {
            [] => String::new(),
            [.., last] if is_labelled && last.starts_with(char::is_alphabetic) => last.into(),
            [first, .., last] if has_digits(first) && !has_digits(last) && follows_at_once => {
                String::new()
            }
            [.., last] if !has_digits(last) => last.into(),
            _ => {
                let word = earlier.iter().rfind(|word| !has_digits(word)).unwrap_or(&"");
                format!("{word} {NUMBER}")
            }
        };
        let plain = |text: &str| one_line(text.trim(), 40).to_lowercase();
        Self { before: plain(&name), after: plain(after) }
    }

    /// Whether a number of this shape is the same measure as one of the `first` shape.
    pub(super) fn fits(&self, first: &Self) -> bool {
        // `2 errors` may become `1 error`.
        let is_same = |a: &str, b: &str| a.trim_end_matches('s') == b.trim_end_matches('s');
        let is_named_by_what_follows =
            self.before.is_empty() && !self.after.is_empty() && !first.after.is_empty();
        is_same(&self.before, &first.before)
            && (!is_named_by_what_follows || is_same(&self.after, &first.after))
    }

    /// Whether `line`, which has no number, gives the score's name another value: `loss: diverged`.
    pub(super) fn is_named_in(&self, line: &str) -> bool {
        let mut labels = line.match_indices([':', '=']).map(|(at, _)| words(&line[..at]).last());
        labels.any(|label| label.is_some_and(|label| label.to_lowercase() == self.before))
    }

    /// `value` in this shape, for a message.
    pub(super) fn around(&self, value: &str) -> String {
        format!("{} {value} {}", self.before, self.after).trim().into()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
