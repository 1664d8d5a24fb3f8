//! Does the diff look as if it weakens tests? The signs are removed tests, removed assertions, and
//! new markers that skip tests.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::git::ChangeKind;
use crate::host::Host;
use crate::proof::change::SortedChange;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::doubt::{Doubt, DoubtKind};
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::proof::patch::{Line, changed_lines, squeezed};
use crate::record::caveat::WEAKENED_TESTS;
use crate::settings::Settings;
use crate::text::files::is_test;
use crate::text::one_line;

const MOST_SIGNS: usize = 40;
const MOST_IN_THE_EVIDENCE: usize = 10;

// A pattern matches at the start of a word; one that begins with `^`, at the start of the line.
#[rustfmt::skip]
const ASSERTIONS: &[&str] = &[
    "^assert ", "assert(", "assert!", "assert_", "assert.", "assertEq", "assertTrue", "assertFalse",
    "assertThat", "assertThrows", "self.assert", "prop_assert", "Assert.", "XCTAssert", "ASSERT_",
    "EXPECT_", "REQUIRE(", "^expect(", "await expect(", "^require.Equal", "^require.NoError",
    "^require.Error", "^t.Error", "^t.Fatal", "pytest.raises", "^#[should_panic",
];
#[rustfmt::skip]
const SKIPS: &[&str] = &[
    "^#[ignore", "^#[cfg(any())]", "^#[cfg(false)]", "^#![cfg(any())]", "^#[should_panic",
    "mark.skip", "mark.xfail", "pytest.skip(", "pytest.xfail(", "unittest.skip", "^@skip",
    "unittest.expectedFailure", "skipTest(", "SkipTest", "__test__ = False", "it.skip", "it.only",
    "it.todo", "test.skip", "test.only", "test.todo", "describe.skip", "describe.only", "this.skip(",
    "t.skip(", "{ skip:", "^xit(", "^xit ", "^xtest(", "^xdescribe", "^fit(", "^fdescribe(", "t.Skip",
    "^//go:build ignore", "^@Disabled", "^@Ignore", "^[Ignore", "(Skip =", "GTEST_SKIP", "XCTSkip",
    "markTestSkipped", "^@tag :skip",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WeakenedTests {
    /// One line for each sign, those inside source files first.
    pub signs: Vec<String>,
    /// Test files that the change deletes.
    pub deleted: Vec<String>,
}

impl Gate for WeakenedTests {
    fn run<H: Host>(_: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        Ok(Self::in_change(input.change))
    }

    fn statements(&self) -> Vec<Statement> {
        if self.signs.is_empty() {
            return Vec::new();
        }
        let shown = &self.signs[..self.signs.len().min(MOST_IN_THE_EVIDENCE)];
        let mut detail = format!("Tests may be weaker: {}", shown.join("; "));
        if shown.len() < self.signs.len() {
            detail += "; and more";
        }
        vec![Statement::worth_a_look(WEAKENED_TESTS, detail)]
    }

    fn doubts(&self, _: &Settings) -> Vec<Doubt> {
        let deleted = self.deleted.first().map(|path| format!("{path} is deleted"));
        let Some(sign) = deleted.or(self.signs.first().cloned()) else { return Vec::new() };
        vec![Doubt::new(DoubtKind::WeakerTests, format!("it weakens the tests: {sign}"))]
    }

    fn remarks_for_reviewers(&self) -> Vec<String> {
        self.signs.iter().map(|sign| format!("Possibly weakened: {sign}")).collect()
    }
}

impl WeakenedTests {
    pub(in crate::proof) fn in_change(change: &SortedChange) -> Self {
        let deleted = change.all.iter().filter(|file| file.kind == ChangeKind::Deleted);
        let deleted =
            deleted.map(|file| &file.path).filter(|path| change.test_files.contains(path));
        Self { signs: signs(&change.patch), deleted: deleted.take(MOST_SIGNS).cloned().collect() }
    }
}

fn signs(patch: &str) -> Vec<String> {
    let mut found: Vec<_> =
        changed_lines(patch).filter_map(|line| Some((sign_in(&line)?, line))).collect();
    if found.is_empty() {
        return Vec::new();
    }
    let mut counterparts = Counterparts::of(found.iter().map(|(_, line)| line), patch);
    found.retain(|(_, line)| !counterparts.take_one_for(line));
    found.sort_by_cached_key(|(_, line)| is_test(&line.path));

    let mut signs = Vec::new();
    for (sign, line) in found.iter().take(MOST_SIGNS) {
        signs.push(format!("{}: {sign}: {}", one_line(&line.path, 200), one_line(line.text, 160)));
    }
    if found.len() > MOST_SIGNS {
        signs.push(format!("and {} more", found.len() - MOST_SIGNS));
    }
    signs
}

/// A line that is removed in one place and added in another has only moved. This counts, for some
/// lines of a patch, how often the patch has the same text with the opposite sign.
struct Counterparts(BTreeMap<(bool, String), usize>);

impl Counterparts {
    fn of<'a>(lines: impl Iterator<Item = &'a Line<'a>>, patch: &str) -> Self {
        let mut counts: BTreeMap<_, _> = lines.map(|line| (Self::opposite_of(line), 0)).collect();
        for line in changed_lines(patch) {
            counts.entry((line.is_added, squeezed(line.text))).and_modify(|count| *count += 1);
        }
        Self(counts)
    }

    /// Uses up one counterpart of `line`. False if none is left.
    fn take_one_for(&mut self, line: &Line) -> bool {
        match self.0.get_mut(&Self::opposite_of(line)) {
            Some(count) if *count > 0 => {
                *count -= 1;
                true
            }
            _ => false,
        }
    }

    fn opposite_of(line: &Line) -> (bool, String) {
        (!line.is_added, squeezed(line.text))
    }
}

fn sign_in(line: &Line) -> Option<&'static str> {
    let has_one_of = |patterns: &[&str]| patterns.iter().any(|it| matches(line.text, it));
    let is_comment = ["// ", "# ", "* "].iter().any(|start| line.text.starts_with(start));
    if is_comment {
        None
    } else if line.is_added {
        has_one_of(SKIPS).then_some("added a marker that skips tests")
    } else if line.begins_a_test() {
        Some("removed a test")
    } else {
        has_one_of(ASSERTIONS).then_some("removed an assertion")
    }
}

fn matches(text: &str, pattern: &str) -> bool {
    if let Some(start) = pattern.strip_prefix('^') {
        return text.starts_with(start);
    }
    // Most lines end here, and `contains` is much faster than the search below.
    if !text.contains(pattern) {
        return false;
    }
    let is_a_word = pattern.starts_with(|c: char| c.is_alphabetic());
    let is_inside_a_word =
        |at: usize| text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
    !is_a_word || text.match_indices(pattern).any(|(at, _)| !is_inside_a_word(at))
}
