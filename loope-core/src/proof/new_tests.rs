//! Whether the new tests need the change: they are tried on the base, alone where that can be done.

use super::checker::{Abortable, Checker};
use super::gate::{Gate, Subject};
use crate::git::TreeId;
use crate::host::{Files, Host};
use crate::step::Command;
use crate::suite::{Pace, Status, Watch};
use crate::text::files::only_inspects;

impl<H: Host> Checker<'_, H> {
    /// `tree` is the base with the work's tests.
    pub(super) fn try_the_new_tests(
        &mut self,
        subject: &Subject,
        tree: &TreeId,
        gate: &mut Gate,
        logs: &Files,
    ) -> Abortable<(), H> {
        let settings = subject.settings;
        for (number, (line, work)) in (1..).zip(settings.checks.iter().zip(subject.checks)) {
            let command =
                Command { settings, line, tree, files: &logs.of(&format!("check-{number}")) };
            let fails = match work.tests.as_deref().filter(|tests| tests.has_base) {
                Some(tests) if tests.new.is_empty() => continue,
                Some(tests) => {
                    let watch = Watch::only(&tests.new).unwrap_or(Watch::all(Pace::GoOn));
                    let tried = self.run(command, &watch, None)?;
                    let passing = tests.new.filter(|id| tried.results.has(id, Status::Passed));
                    gate.pass_without_the_change.join(&passing);
                    passing.count < tests.new.count && !tried.result.passed
                }
                None if subject.base_passes == Some(false) => continue,
                None if subject.has_names() && only_inspects(line) => continue,
                None => !self.run(command, &Watch::default(), None)?.result.passed,
            };
            *gate.new_tests_fail_on_base.get_or_insert_default() |= fails;
        }
        Ok(())
    }
}
