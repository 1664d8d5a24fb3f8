//! How widely the texts of many checks are found, from one pass over a project's files.

use aho_corasick::AhoCorasick;

use super::admission::Spread;
use super::check::{Check, Content, FactState, Reading};

#[doc(hidden)]
#[derive(Debug)]
pub struct Census<'a> {
    checks: &'a [&'a Check],
    /// Finds the longest line of each. `None` if they are too much for it.
    lines: Option<AhoCorasick>,
    matching: Vec<usize>,
}

impl<'a> Census<'a> {
    /// For file checks that are well formed.
    pub fn new(checks: &'a [&'a Check]) -> Self {
        let lines = AhoCorasick::new(checks.iter().map(|it| it.search_line().unwrap_or("\0")));
        Self { checks, lines: lines.ok(), matching: vec![0; checks.len()] }
    }

    /// Counts one file.
    pub fn give(&mut self, content: Content<'_>) {
        let (Content::Text(text), Some(lines)) = (content, &self.lines) else { return };
        let found = lines.find_overlapping_iter(text).map(|found| found.pattern().as_usize());
        let reading = Reading::new(content);
        for at in std::collections::BTreeSet::from_iter(found) {
            if let Check::File { contains, .. } = self.checks[at] {
                self.matching[at] += usize::from(reading.test(contains) == FactState::Holds);
            }
        }
    }

    /// For each check, in a project of so many `files`.
    pub fn spreads(self, files: usize) -> Vec<Spread> {
        self.matching.into_iter().map(|matching| Spread::new(matching, files)).collect()
    }
}
