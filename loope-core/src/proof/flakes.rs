//! A failure is tried again before it counts against the work.

use super::trial::{Bench, Done, Tried, pace};
use crate::git::TreeId;
use crate::host::{Host, Trees};
use crate::step::Command;
use crate::suite::{Names, Pace, Status, Watch, leaf};
use crate::text::files::is_code;

const MOST_RETRIES: u32 = 2;
const MOST_FILES_READ: usize = 200;

impl<H: Host> Bench<'_, H> {
    /// Tries `command` again while all that is broken passed on the `base` and is not `edited`.
    /// Only a whole run that gets through counts, since a test may pass alone and fail in company.
    pub(super) fn retry_tests(
        &mut self,
        command: Command,
        mut tried: Tried,
        base: &Tried,
        edited: &dyn Fn(&str) -> bool,
    ) -> Done<Tried, H> {
        let mut failed = Names::default();
        for retry in 1..=MOST_RETRIES {
            let Some(tests) = tried.result.tests.as_deref() else { break };
            let may_be_flaky = |id: &String| base.results.has(id, Status::Passed) && !edited(id);
            if tests.broken.is_empty() || !tests.broken.listed.iter().all(may_be_flaky) {
                break;
            }
            failed.join(&tests.broken);
            let files = &command.files.of(&format!("again-{retry}"));
            if let Some(watch) = Watch::only(&tests.broken).filter(|_| tests.endings.can_pick()) {
                let alone = Command { files: &files.of("alone"), ..command };
                let alone = self.run(alone, &watch, None)?.results;
                if tests.broken.listed.iter().any(|id| alone.has(id, Status::Failed)) {
                    continue;
                }
            }
            drop(tried);
            tried =
                self.run(Command { files, ..command }, &pace(Some(base), Pace::AsIs), Some(base))?;
        }
        let Tried { result, results } = &mut tried;
        if let Some(tests) = &mut result.tests {
            tests.flaky = failed.filter(|id| results.has(id, Status::Passed)).less(&tests.broken);
        }
        Ok(tried)
    }

    /// Tries `command` once more, if it failed with no test to name.
    pub(super) fn retry_plain(
        &mut self,
        command: Command,
        tried: Tried,
        base: Option<&Tried>,
    ) -> Done<Tried, H> {
        if !tried.result.may_be_a_one_off() {
            return Ok(tried);
        }
        drop(tried);
        let command = Command { files: &command.files.of("again"), ..command };
        let mut again = self.run(command, &pace(base, Pace::AsIs), base)?;
        again.result.is_flaky = again.result.is_no_worse();
        Ok(again)
    }
}

/// Those of `tests` whose own lines differ between the two trees.
pub(super) fn edited<T: Trees>(
    trees: &mut T,
    (base, tree): (&TreeId, &TreeId),
    tests: &Names,
) -> Result<Names, T::Error> {
    let mut edited = Names::default();
    let paths = trees.changed_paths(base, tree)?;
    for path in paths.iter().filter(|path| is_code(path)).take(MOST_FILES_READ) {
        let Some(old) = trees.read(base, path)? else { continue };
        let named = tests.filter(|id| body(&old, leaf(id)).is_some());
        if !named.listed.is_empty() {
            let new = trees.read(tree, path)?.unwrap_or_default();
            edited.join(&named.filter(|id| body(&old, leaf(id)) != body(&new, leaf(id))));
        }
    }
    Ok(edited)
}

/// The line that defines the test `name`, and those that are indented below it.
fn body<'a>(text: &'a str, name: &str) -> Option<Vec<&'a str>> {
    let defines = |line: &&str| {
        line.split_once(name).is_some_and(|(before, after)| {
            let is_title =
                before.ends_with(['"', '\'', '`']) && after.starts_with(['"', '\'', '`']);
            let is_function =
                ["def ", "fn ", "func ", "void "].iter().any(|it| before.ends_with(it));
            is_title && before.contains('(') || is_function && after.starts_with('(')
        })
    };
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let first = lines.find(defines)?;
    let depth = |line: &str| line.len() - line.trim_start().len();
    Some([first].into_iter().chain(lines.take_while(|line| depth(line) > depth(first))).collect())
}

#[test]
fn a_test_is_its_own_lines() {
    let old = "def test_a():\n    one()\n\n    two()\ndef test_ab():\n    pass\n";
    assert_eq!(body(old, "test_a").unwrap(), ["def test_a():", "    one()", "    two()"]);
    assert_eq!(body(old, "test_a"), body(&format!("{old}def test_c():\n    pass\n"), "test_a"));
    assert_eq!(body("  it('adds', () => {\n    one();\n  });", "adds").unwrap().len(), 2);
    assert_eq!(body("test_a()", "test_a"), None);
}
