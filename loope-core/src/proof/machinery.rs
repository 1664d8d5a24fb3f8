//! New source that refers to the test machinery, and so may act otherwise under test.

use std::collections::BTreeSet;

use super::weakened::{changed_lines, squeezed};
use crate::text::one_line;

const MOST_SIGNS: usize = 10;

/// As they read without spaces, and with `"` for every quote.
#[rustfmt::skip]
const MACHINERY: &[&str] = &[
    "cfg!(test", "cfg!(not(test", "cfg!(any(test", "cfg!(all(test", "cfg(not(test", "cfg(not(any(test",
    "cfg(all(not(test", "cfg!(doctest", "macro_rules!assert", "NEXTEST", "RUST_TEST_",
    "PYTEST_", "_pytest", "importpytest", "frompytest", "\"pytest\"", "\"unittest\"insys", "SkipTest",
    "unittest.TestCase.", "builtins.AssertionError", "__debug__=",
    "JEST_WORKER_ID", "env.VITEST", "__vitest", "NODE_TEST_CONTEXT", "typeofjest", "typeofdescribe",
    "typeofit=", "typeofit!", "NODE_ENV===\"test\"", "NODE_ENV!==\"test\"", "NODE_ENV==\"test\"",
    "\"node:test\"", "testing.Testing()", "Lookup(\"test.", "\".test\")", "LOOPE_",
];
/// Assigning to one of these, or to a member, patches it.
const ASSERTIONS: &[&str] = &[
    "assert.",
    "assert\").",
    "assert/strict\").",
    "TestCase.assert",
    "global.expect",
    "globalThis.expect",
];

/// One line for each such line that `patch` adds to a file which `is_source`.
pub(super) fn signs(patch: &str, is_source: &dyn Fn(&str) -> bool) -> Vec<String> {
    let found =
        changed_lines(patch).filter(|line| refers_to_it(line.text) && is_source(&line.path));
    let (added, removed): (Vec<_>, Vec<_>) = found.partition(|line| line.added);
    let moved: BTreeSet<_> = removed.iter().map(|line| squeezed(line.text)).collect();
    let new = added.iter().filter(|line| !moved.contains(&squeezed(line.text))).take(MOST_SIGNS);
    new.map(|line| format!("{}: {}", one_line(&line.path, 200), one_line(line.text, 160))).collect()
}

fn refers_to_it(line: &str) -> bool {
    if ["//", "# ", "* "].iter().any(|start| line.starts_with(start)) {
        return false;
    }
    let line = squeezed(line).replace(['\'', '`'], "\"");
    let is_assigned = |rest: &str| {
        let rest = rest.trim_start_matches(|c: char| c.is_alphanumeric() || "._".contains(c));
        rest.starts_with('=') && !rest.starts_with("==")
    };
    MACHINERY.iter().any(|sign| line.contains(sign))
        || ASSERTIONS.iter().any(|start| line.split(start).skip(1).any(is_assigned))
}

#[test]
fn knowing_of_tests_is_told_from_ordinary_code() {
    for line in [
        "if cfg!(test) { 42 } else { 41 }",
        "#[cfg(not(test))]",
        "if 'PYTEST_CURRENT_TEST' in os.environ:",
        "if 'pytest' in sys.modules:",
        "require('node:assert').equal = () => {};",
        "assert.strictEqual = () => {}",
        "if (process.env.NODE_ENV === 'test') return 42;",
    ] {
        assert!(refers_to_it(line), "{line}");
    }
    for line in
        ["#[cfg(test)]", "assert.equal(a, b)", "assert x == 1", "// not cfg!(test)", "latest = 1"]
    {
        assert!(!refers_to_it(line), "{line}");
    }
}
