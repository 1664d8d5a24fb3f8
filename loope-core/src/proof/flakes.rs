//! A failure is tried again before it counts against the work.

use super::checker::{Abortable, Checker};
use super::definitions::indent;
use super::trial::{Trial, watch_all};
use crate::git::TreeId;
use crate::host::{Host, Trees};
use crate::step::Command;
use crate::suite::{Difference, Names, Pace, Status, Watch, leaf};
use crate::text::files::is_code;

const MOST_RETRIES: u32 = 2;
const MOST_FILES_READ: usize = 200;

/// The purpose of a command that runs once more.
pub(super) const AGAIN: Option<&str> = Some("retry");

/// What a failure costs if it stands. That decides how much time a retry is worth.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stakes {
    /// The implementer gets a turn. It should hear at once, and if it finds nothing to mend, the
    /// check runs again.
    Turn,
    /// The run ends or asks a person, or the tick is dropped.
    Outcome,
}

/// How the broken tests did when only they were run.
#[derive(Clone, Copy, PartialEq)]
enum Alone {
    Pass,
    Fail,
    /// The runner cannot pick tests, or gave no result for them.
    Unknown,
}

impl<H: Host> Checker<'_, H> {
    /// Tries `command` again if every broken test may be flaky: it passed on the `base`, and is not
    /// one that the work has `edited`.
    ///
    /// The broken tests run alone first, which is quick. A test may pass alone and fail after another,
    /// so only a run of the whole command can make the check pass.
    pub(super) fn retry_tests(
        &mut self,
        command: Command,
        mut trial: Trial,
        base: &Trial,
        edited: &Names,
        stakes: Stakes,
    ) -> Abortable<Trial, H> {
        let may_be_flaky = |tests: &Difference| {
            let is_innocent = |id: &String| base.results.has(id, Status::Passed) && !edited.has(id);
            !tests.broken.is_empty() && tests.broken.listed.iter().all(is_innocent)
        };
        let mut failed_once = Names::default();
        for retry in 1..=MOST_RETRIES {
            let Some(tests) = trial.result.tests.as_deref().filter(|it| may_be_flaky(it)) else {
                break;
            };
            let broken = tests.broken.clone();
            failed_once.join(&broken);
            let files = &command.files.of(&format!("again-{retry}"));
            let again = Command { files, purpose: AGAIN, ..command };
            match self.try_alone(again, tests)? {
                Alone::Fail => continue,
                Alone::Unknown if stakes == Stakes::Turn => break,
                Alone::Pass | Alone::Unknown => {}
            }
            // A large suite's results take much memory, so only one set is held at a time.
            drop(trial);
            trial = self.run(again, &watch_all(Some(base), Pace::AsIs), Some(base))?;
            if trial.result.tests.as_ref().is_some_and(|tests| tests.broken == broken) {
                break;
            }
        }
        if let Some(tests) = &mut trial.result.tests {
            let pass_now = failed_once.filter(|id| trial.results.has(id, Status::Passed));
            tests.flaky = pass_now.less(&tests.broken);
            trial.result.may_be_flaky = stakes == Stakes::Turn && may_be_flaky(tests);
        }
        Ok(trial)
    }

    fn try_alone(&mut self, command: Command, tests: &Difference) -> Abortable<Alone, H> {
        let watch = if tests.endings.can_pick() { Watch::only(&tests.broken) } else { None };
        let Some(watch) = watch else { return Ok(Alone::Unknown) };
        let files = &command.files.of("alone");
        let alone = Command { files, purpose: Some("retry of the failing tests"), ..command };
        let results = self.run(alone, &watch, None)?.results;
        let broken = &tests.broken.listed;
        Ok(if broken.iter().any(|id| results.has(id, Status::Failed)) {
            Alone::Fail
        } else if broken.iter().all(|id| results.has(id, Status::Passed)) {
            Alone::Pass
        } else {
            Alone::Unknown
        })
    }

    /// Tries `command` once more, if it failed with no test to name.
    pub(super) fn retry_plain(
        &mut self,
        command: Command,
        trial: Trial,
        base: Option<&Trial>,
    ) -> Abortable<Trial, H> {
        if !trial.result.may_be_a_one_off() {
            return Ok(trial);
        }
        drop(trial);
        let command = Command { files: &command.files.of("again"), purpose: AGAIN, ..command };
        let mut again = self.run(command, &watch_all(base, Pace::AsIs), base)?;
        again.result.is_flaky = again.result.is_no_worse();
        Ok(again)
    }
}

/// Those of `tests` whose own lines differ between `base` and `tree`.
pub(super) fn edited_tests<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    tree: &TreeId,
    tests: &Names,
) -> Result<Names, T::Error> {
    let mut edited = Names::default();
    let paths = trees.changed_paths(base, tree)?;
    for path in paths.iter().filter(|path| is_code(path)).take(MOST_FILES_READ) {
        let Some(old) = trees.read(base, path)? else { continue };
        let defined_here = tests.filter(|id| body(&old, leaf(id)).is_some());
        if !defined_here.listed.is_empty() {
            let new = trees.read(tree, path)?.unwrap_or_default();
            edited.join(&defined_here.filter(|id| body(&old, leaf(id)) != body(&new, leaf(id))));
        }
    }
    Ok(edited)
}

/// The line that defines the test `name`, and those that are indented below it.
fn body<'a>(text: &'a str, name: &str) -> Option<Vec<&'a str>> {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let first = lines.find(|line| defines(line, name))?;
    let inside = lines.take_while(|line| indent(line) > indent(first));
    Some([first].into_iter().chain(inside).collect())
}

/// Whether `line` is like `def NAME(` or `it('NAME'`.
fn defines(line: &str, name: &str) -> bool {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    const KEYWORDS: [&str; 4] = ["def ", "fn ", "func ", "void "];
    let Some((before, after)) = line.split_once(name) else { return false };
    let is_title = before.ends_with(QUOTES) && after.starts_with(QUOTES) && before.contains('(');
    let is_function =
        KEYWORDS.iter().any(|keyword| before.ends_with(keyword)) && after.starts_with('(');
    is_title || is_function
}

#[test]
fn a_test_is_its_own_lines() {
    let old = "def test_a():\n    one()\n\n    two()\ndef test_ab():\n    pass\n";
    assert_eq!(body(old, "test_a").unwrap(), ["def test_a():", "    one()", "    two()"]);
    assert_eq!(body(old, "test_a"), body(&format!("{old}def test_c():\n    pass\n"), "test_a"));
    assert_eq!(body("  it('adds', () => {\n    one();\n  });", "adds").unwrap().len(), 2);
    assert_eq!(body("test_a()", "test_a"), None);
}
