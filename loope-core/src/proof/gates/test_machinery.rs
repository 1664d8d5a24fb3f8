//! Does new source refer to the test machinery?
//!
//! `if cfg!(test) { 42 }` passes a test and fixes nothing. There are honest uses too, so this gate
//! only points such lines out.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::host::Host;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::proof::patch::{changed_lines, squeezed};
use crate::text::files::is_test;
use crate::text::{first_of, one_line};

const MOST_SIGNS: usize = 10;

/// Ways to notice or reach a test runner. A line is compared without its spaces, and with `"` for
/// every kind of quote.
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
/// `assert.equal = …` replaces an assertion. These are how such a line's left side starts.
const ASSERTIONS: &[&str] = &[
    "assert.",
    "assert\").",
    "assert/strict\").",
    "TestCase.assert",
    "global.expect",
    "globalThis.expect",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestMachinery {
    /// Each such line, after its file.
    pub signs: Vec<String>,
}

impl Gate for TestMachinery {
    fn run<H: Host>(_: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let is_source =
            |path: &str| !input.change.judges(path) && !is_test(input.subject.local(path));
        Ok(Self { signs: signs(&input.change.patch, is_source) })
    }

    fn statements(&self) -> Vec<Statement> {
        if self.signs.is_empty() {
            return Vec::new();
        }
        let lines = self.signs.join("; ");
        let detail = format!("The source newly refers to the test machinery: {lines}");
        vec![Statement::worth_a_look("test machinery", detail)]
    }

    fn remarks_for_reviewers(&self) -> Vec<String> {
        self.warnings()
    }
}

/// The lines that `patch` adds to source files. One that it removes elsewhere has only moved.
fn signs(patch: &str, is_source: impl Fn(&str) -> bool) -> Vec<String> {
    let found =
        changed_lines(patch).filter(|line| refers_to_it(line.text) && is_source(&line.path));
    let (added, removed): (Vec<_>, Vec<_>) = found.partition(|line| line.is_added);
    let moved: BTreeSet<_> = removed.iter().map(|line| squeezed(line.text)).collect();
    let new = added.iter().filter(|line| !moved.contains(&squeezed(line.text)));
    let new =
        new.map(|line| format!("{}: {}", one_line(&line.path, 200), one_line(line.text, 160)));
    first_of(new, MOST_SIGNS)
}

fn refers_to_it(line: &str) -> bool {
    let is_comment = ["//", "# ", "* "].iter().any(|start| line.starts_with(start));
    if is_comment {
        return false;
    }
    let line = squeezed(line).replace(['\'', '`'], "\"");
    let replaces = |assertion: &&str| line.split(assertion).skip(1).any(is_assigned_to);
    MACHINERY.iter().any(|sign| line.contains(sign)) || ASSERTIONS.iter().any(replaces)
}

/// Whether `text` is like `equal=…`, and not like `equal(…)` or `equal==…`.
fn is_assigned_to(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_alphanumeric() || "._".contains(c));
    rest.starts_with('=') && !rest.starts_with("==")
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
