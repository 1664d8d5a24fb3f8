//! Signs in a patch that tests were weakened: removed tests and assertions, added skip markers.

use std::collections::BTreeMap;
use std::rc::Rc;

use loope_knowledge::{DiffLine, DiffReader};

use crate::text::files::{is_code, is_test};
use crate::text::one_line;

const MOST_SIGNS: usize = 40;

// A pattern matches at the start of a word; one that begins with `^`, at the start of the line.
#[rustfmt::skip]
const TESTS: &[&str] = &[
    "^#[test", "^#[tokio::test", "^#[rstest", "^#[cfg(test)]", "^def test", "^async def test",
    "^func Test", "^func test", "^@Test", "^@ParameterizedTest", "^[Fact", "^[Theory", "^[Test",
    "^it(", "^test(", "^describe(", "^it.each", "^test.each", "^it \"", "^it '", "^test \"",
    "^@test ", "^TEST(", "^TEST_F(", "^TEST_CASE(", "^>>> ",
];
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

pub(super) struct Line<'a> {
    pub path: Rc<str>,
    pub added: bool,
    pub text: &'a str,
}

/// One line for each sign, those inside source files first.
pub(super) fn signs(patch: &str) -> Vec<String> {
    let marked: Vec<_> =
        changed_lines(patch).filter_map(|line| Some((sign(&line)?, line))).collect();
    // A line that is removed in one place and added in another has only moved.
    let mut unmatched = BTreeMap::new();
    for (_, line) in &marked {
        unmatched.insert((!line.added, squeezed(line.text)), 0_usize);
    }
    for line in changed_lines(patch).filter(|_| !marked.is_empty()) {
        unmatched.entry((line.added, squeezed(line.text))).and_modify(|count| *count += 1);
    }
    let mut has_moved = |line: &Line| {
        let count = unmatched.get_mut(&(!line.added, squeezed(line.text)));
        count.filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    };
    let mut found: Vec<_> = marked.iter().filter(|(_, line)| !has_moved(line)).collect();
    found.sort_by_cached_key(|(_, line)| is_test(&line.path));
    let describe = |(sign, line): &&(&str, Line)| {
        format!("{}: {sign}: {}", one_line(&line.path, 200), one_line(line.text, 160))
    };
    let more = found.len().saturating_sub(MOST_SIGNS);
    let more = (more > 0).then(|| format!("and {more} more"));
    found.iter().take(MOST_SIGNS).map(describe).chain(more).collect()
}

/// The files that have more tests than before.
pub(super) fn with_more_tests(patch: &str) -> Vec<String> {
    let mut gained = BTreeMap::<_, i64>::new();
    let begins_test = |line: &Line| {
        TESTS.iter().any(|start| line.text.starts_with(start.trim_start_matches('^')))
    };
    for line in changed_lines(patch).filter(begins_test) {
        *gained.entry(line.path).or_default() += if line.added { 1 } else { -1 };
    }
    gained.into_iter().filter(|(_, count)| *count > 0).map(|(path, _)| path.to_string()).collect()
}

pub(super) fn removed_lines(patch: &str) -> String {
    changed_lines(patch).filter(|line| !line.added).flat_map(|line| [line.text, "\n"]).collect()
}

pub(super) fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn sign(line: &Line) -> Option<&'static str> {
    let text = line.text;
    let is_comment = ["// ", "# ", "* "].iter().any(|start| text.starts_with(start));
    let starts_word = |at: usize| !text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
    let matches = |pattern: &&str| match pattern.strip_prefix('^') {
        Some(start) => text.starts_with(start),
        None => {
            let is_word = pattern.starts_with(|c: char| c.is_alphabetic());
            text.contains(pattern)
                && text.match_indices(pattern).any(|(at, _)| !is_word || starts_word(at))
        }
    };
    match line.added {
        _ if is_comment => None,
        true => SKIPS.iter().any(matches).then_some("added a marker that skips tests"),
        false if TESTS.iter().any(matches) => Some("removed a test"),
        false => ASSERTIONS.iter().any(matches).then_some("removed an assertion"),
    }
}

/// The added and removed lines of code.
pub(super) fn changed_lines(patch: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut reader, mut code) = (DiffReader::default(), None);
    patch.lines().filter_map(move |line| match reader.read(line) {
        DiffLine::Header => {
            code = reader.path().filter(|path| is_code(path)).map(Rc::from);
            None
        }
        kind @ (DiffLine::Added | DiffLine::Removed) => Some(Line {
            path: code.clone()?,
            added: kind == DiffLine::Added,
            text: line[1..].trim(),
        }),
        _ => None,
    })
}
