//! Whether every test that ran on the base runs and passes with the work, in its original form.

use super::checker::{Abortable, Checker};
use super::examine::Examined;
use super::gate::{Gate, Subject};
use super::trial::Trial;
use crate::git::TreeId;
use crate::host::{Files, Host};
use crate::step::{CheckResult, Command};
use crate::suite::{Difference, Names, Pace, Status, Watch, is_doctest, leaf};
use crate::text::files::{is_test, only_inspects};
use crate::text::head;

const LONGEST_DIFF: usize = 8 * 1024;

impl<H: Host> Checker<'_, H> {
    pub(super) fn try_the_original_tests(
        &mut self,
        subject: &Subject,
        Examined { gate, with_original_tests, removed, .. }: &mut Examined,
        logs: &Files,
    ) -> Abortable<(), H> {
        let Subject { settings, base, tree, .. } = *subject;
        let only_adds = gate.test_files.is_empty() && gate.restored.is_empty();
        // Tests that Loope has spliced into their files need not be in a linter's form.
        let only_splices = gate.test_files.is_empty();
        for (number, (line, work)) in (1..).zip(settings.checks.iter().zip(subject.checks)) {
            let files = &logs.of(&format!("check-{number}"));
            let on_base = Command { settings, line, tree: base, files: &files.of("base") };
            let tests = work.tests.as_deref();
            let has_old_tests = tests.is_some_and(|it| it.has_base && it.passed > it.new.count);
            let is_needed = match only_adds {
                true => has_old_tests,
                false => tests.is_some() || !only_splices || !only_inspects(line),
            };
            let original_tree = with_original_tests.as_ref().filter(|_| is_needed);
            if original_tree.is_none() && tests.is_none_or(|tests| tests.missing().is_empty()) {
                continue;
            }
            let mut before = self.base(on_base)?;
            let original = match original_tree {
                Some(tree) => {
                    let command = Command { tree, files, ..on_base };
                    self.original(command, before.as_ref(), work, gate)?
                }
                None => None,
            };
            let (Some(tests), Some(before)) = (tests, &mut before) else {
                gate.original.extend(original);
                continue;
            };
            let again = original.as_ref().and_then(|result| result.tests.as_deref());
            let has_got_through = original.as_ref().is_none_or(gets_through);
            let lost = again.map_or(tests.missing(), Difference::missing);
            // An id that differs on every run, or a test that the base now skips too, is no loss.
            let is_renewed = !lost.is_empty() && has_got_through && self.renew(on_base, before)?;
            let has = |id: &str, status| before.results.has(id, status);
            let counts =
                |id: &str| !is_renewed || has(id, Status::Passed) || has(id, Status::Failed);
            let lost = lost.filter(counts);
            let is_edit = |id: &str| {
                let has_left_the_source =
                    is_doctest(id) || id.ends_with(']') || removed.contains(leaf(id));
                !has_got_through || tests.gone.has(id) && has_left_the_source
            };
            let missing = tests.missing().filter(counts);
            let in_both =
                if lost.is_whole() { missing.filter(|id| lost.has(id)) } else { missing.clone() };
            let in_both = if lost.is_empty() { Names::default() } else { in_both };
            let vanished = in_both.filter(|id| !is_edit(id));
            gate.dropped.join(&in_both.less(&vanished));
            gate.vanished.join(&vanished);
            if in_both.count < missing.count {
                // These pass in their original form. As many new tests mean that they have new names.
                let (skipped, gone) = (tests.skipped.filter(counts), tests.gone.filter(counts));
                gate.dropped.join(&skipped.less(&in_both));
                let gone = gone.less(&in_both);
                if gone.count > tests.new.count {
                    gate.dropped.join(&gone);
                }
            }
            let Some(mut original) = original else { continue };
            if lost.count > in_both.count {
                gate.changed.join(&lost.less(&in_both));
                original.passed = false;
            }
            gate.original.push(original);
        }
        if gate.changes_tests() {
            let from = with_original_tests.as_ref().unwrap_or(base);
            gate.test_diff = self.start_of_the_diff(from, tree)?;
        }
        Ok(())
    }

    /// How `command` does with the original tests, beside how it did on the `work`. `None` if that
    /// cannot be told.
    fn original(
        &mut self,
        command: Command,
        base: Option<&Trial>,
        work: &CheckResult,
        gate: &mut Gate,
    ) -> Abortable<Option<CheckResult>, H> {
        let mut tried = self.run(command, &Watch::all(Pace::GoOn), base)?;
        if let Some(base) = base {
            tried = self.retry_tests(command, tried, base, &Names::default())?;
        }
        if !holds(&tried.result, work, gate) {
            tried = self.retry_plain(command, tried, base)?;
        }
        let result = tried.result;
        let only_adds = gate.test_files.is_empty() && gate.restored.is_empty();
        if let Some(tests) = &result.tests {
            // A workspace may lack what the checkout has installed.
            if only_adds && command.settings.in_place && tests.passed == 0 {
                return Ok(None);
            }
            gate.changed.join(&no_longer_passing(tests, work));
        }
        Ok(Some(CheckResult { passed: holds(&result, work, gate), excuse: None, ..result }))
    }

    fn start_of_the_diff(&mut self, from: &TreeId, to: &TreeId) -> Abortable<String, H> {
        let (diff, is_whole) = self.host.diff(from, to, LONGEST_DIFF)?;
        let diff = self.host.mask(head(&diff, LONGEST_DIFF));
        Ok(if is_whole { diff } else { format!("{diff}\n[…]") })
    }
}

/// Whether a check came to its end, so that a test without a result did not run for its own reasons.
fn gets_through(result: &CheckResult) -> bool {
    let endings = result.tests.as_ref().map(|tests| &tests.endings);
    result.passed || endings.is_some_and(|it| result.exit_code == Some(0) && !it.failed_otherwise)
}

/// The original tests that fail, less those that fail in the `work`'s form as well.
fn no_longer_passing(original: &Difference, work: &CheckResult) -> Names {
    let known = work.tests.as_ref().map(|tests| tests.known.clone()).unwrap_or_default();
    let are_the_same = !known.is_whole() && known.count == original.known.count;
    let mended = if are_the_same { Names::default() } else { original.known.less(&known) };
    [&original.broken, &mended].into_iter().collect()
}

/// Whether a check with the `original` tests is as good as on the `work`.
fn holds(original: &CheckResult, work: &CheckResult, gate: &Gate) -> bool {
    let Some(tests) = original.tests.as_deref().filter(|_| !original.passed) else {
        return original.passed;
    };
    // Without the new tests there is less coverage, which a runner or its wrapper may object to.
    let has_only_tests = gate.test_files.iter().all(|path| is_test(path));
    let only_adds = gate.test_files.is_empty() && gate.restored.is_empty();
    let has_all_run = tests.has_base && tests.missing().is_empty();
    let is_coverage = has_all_run && (only_adds || has_only_tests && original.exit_code == Some(0));
    let is_as_before = original.excuse.is_some() && original.excuse == work.excuse;
    no_longer_passing(tests, work).is_empty() && (is_coverage || is_as_before)
}
