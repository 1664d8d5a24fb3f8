//! The lines of code that a patch adds and removes.

use std::collections::BTreeMap;
use std::rc::Rc;

use loope_knowledge::{DiffLine, DiffReader};

use crate::text::files::is_code;

/// How a test's first line starts, in the languages that Loope knows.
#[rustfmt::skip]
const TEST_STARTS: &[&str] = &[
    "#[test", "#[tokio::test", "#[rstest", "#[cfg(test)]", "def test", "async def test",
    "func Test", "func test", "@Test", "@ParameterizedTest", "[Fact", "[Theory", "[Test",
    "it(", "test(", "describe(", "it.each", "test.each", "it \"", "it '", "test \"",
    "@test ", "TEST(", "TEST_F(", "TEST_CASE(", ">>> ",
];

pub(super) struct Line<'a> {
    pub path: Rc<str>,
    /// False if the patch removes it.
    pub is_added: bool,
    /// Without the sign and the indentation.
    pub text: &'a str,
}

impl Line<'_> {
    pub(super) fn begins_a_test(&self) -> bool {
        TEST_STARTS.iter().any(|start| self.text.starts_with(start))
    }
}

/// The added and removed lines in files of code.
pub(super) fn changed_lines(patch: &str) -> impl Iterator<Item = Line<'_>> {
    let mut reader = DiffReader::default();
    let mut code_file = None;
    patch.lines().filter_map(move |line| match reader.read(line) {
        DiffLine::Header => {
            code_file = reader.path().filter(|path| is_code(path)).map(Rc::from);
            None
        }
        kind @ (DiffLine::Added | DiffLine::Removed) => Some(Line {
            path: code_file.clone()?,
            is_added: kind == DiffLine::Added,
            text: line[1..].trim(),
        }),
        _ => None,
    })
}

/// The lines that a patch adds to each file and removes from it, with their signs.
pub(super) type Edits = BTreeMap<String, Vec<String>>;

/// For files of any kind. A patch that is so long that it may have been cut off gives none.
pub(super) fn edits_by_file(patch: &str) -> Edits {
    const LONGEST: usize = 1 << 20;
    let mut edits = Edits::new();
    if patch.len() > LONGEST {
        return edits;
    }
    let mut reader = DiffReader::default();
    for line in patch.lines() {
        if matches!(reader.read(line), DiffLine::Added | DiffLine::Removed)
            && let Some(path) = reader.path()
        {
            edits.entry(path.into()).or_default().push(line.into());
        }
    }
    edits
}

/// `text` without white space, so that a line that was only reformatted compares as the same.
pub(super) fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}
