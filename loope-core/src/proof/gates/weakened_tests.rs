//! Does the diff look as if it weakens tests? The signs are removed tests, removed assertions, and
//! new markers that skip tests. They are no warning where the original tests have passed by name.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::original_tests::OriginalTests;
use crate::git::ChangeKind;
use crate::host::Host;
use crate::proof::change::SortedChange;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::doubt::{Doubt, DoubtKind};
use crate::proof::gate::{Gate, GateInput, Statement, result_of};
use crate::proof::patch::{Line, changed_lines, squeezed};
use crate::proof::roll_call::{any_ran, tests_in};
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
    /// The signs in files whose original tests pass by name. This work is sound by those, but the next
    /// tick would be held to less.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outweighed: Vec<String>,
    /// Test files that the change deletes.
    pub deleted: Vec<String>,
}

impl Gate for WeakenedTests {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let paths = BTreeSet::from_iter(
            lines_with_signs(&input.change.patch)
                .into_iter()
                .map(|(_, line)| line.path.to_string()),
        );
        Ok(Self::in_change(input.change, &with_passing_originals(checker, input, paths)?))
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
        let Some(sign) = deleted.or(self.signs.iter().chain(&self.outweighed).next().cloned())
        else {
            return Vec::new();
        };
        vec![Doubt::new(DoubtKind::WeakerTests, format!("it weakens the tests: {sign}"))]
    }

    fn remarks_for_reviewers(&self) -> Vec<String> {
        self.signs.iter().map(|sign| format!("Possibly weakened: {sign}")).collect()
    }
}

impl WeakenedTests {
    /// The original tests of the files `vouched_for` pass by name.
    pub(in crate::proof) fn in_change(change: &SortedChange, vouched_for: &[String]) -> Self {
        let deleted = change.all.iter().filter(|file| file.kind == ChangeKind::Deleted);
        let deleted =
            deleted.map(|file| &file.path).filter(|path| change.test_files.contains(path));
        let (outweighed, open): (Vec<_>, Vec<_>) = lines_with_signs(&change.patch)
            .into_iter()
            .partition(|(_, line)| vouched_for.iter().any(|path| **path == *line.path));
        Self {
            signs: described(&open),
            outweighed: described(&outweighed),
            deleted: deleted.take(MOST_SIGNS).cloned().collect(),
        }
    }
}

/// Those of `paths` whose tests, as the base has them, have passed by name on the work's source.
fn with_passing_originals<H: Host>(
    checker: &mut Checker<H>,
    input: &GateInput,
    paths: BTreeSet<String>,
) -> Abortable<Vec<String>, H> {
    let subject = input.subject;
    let originals = result_of::<OriginalTests>(&input.earlier);
    let originals = originals.filter(|it| !it.needs_the_changes() && it.vanished.is_empty());
    let Some(originals) = originals.filter(|_| !paths.is_empty()) else { return Ok(Vec::new()) };
    let mut base = Vec::new();
    for check in subject.each_check().filter(|check| check.result.tests.is_some()) {
        let files = &input.logs.of(&format!("weakened-tests-check-{}-base", check.number));
        let trial = checker.base(subject.command(check, subject.base, files, "base"))?;
        base.extend(trial.map(|trial| trial.results));
    }
    if base.is_empty() {
        return Ok(Vec::new());
    }
    let mut vouched_for = Vec::new();
    for path in paths.into_iter().take(MOST_SIGNS) {
        let was_put_back =
            originals.test_files.contains(&path) || originals.restored.contains(&path);
        let tests = tests_in(checker.host, subject, subject.base, &path)?;
        // A helper has no tests of its own, and nor has a new file on the base.
        if tests.is_empty() || (was_put_back && any_ran(&base, &tests)) {
            vouched_for.push(path);
        }
    }
    Ok(vouched_for)
}

/// Each with its sign, those inside source files first.
fn lines_with_signs(patch: &str) -> Vec<(&'static str, Line<'_>)> {
    let mut found: Vec<_> =
        changed_lines(patch).filter_map(|line| Some((sign_in(&line)?, line))).collect();
    if found.is_empty() {
        return Vec::new();
    }
    let mut counterparts = Counterparts::of(found.iter().map(|(_, line)| line), patch);
    found.retain(|(_, line)| !counterparts.take_one_for(line));
    found.sort_by_cached_key(|(_, line)| is_test(&line.path));
    found
}

fn described(found: &[(&str, Line)]) -> Vec<String> {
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
