//! Whether the checks notice a difference between the work and a variant of it.

use super::checker::{Abortable, Checker};
use super::subject::Subject;
use super::trial::watch_all;
use crate::git::TreeId;
use crate::host::{Files, Host};
use crate::step::{CheckResult, Command};
use crate::suite::Pace;

impl<H: Host> Checker<'_, H> {
    /// Whether a check that tests does worse on `tree` than it did on the work. It stops at the first.
    /// The feed names the `purpose`.
    pub(super) fn does_worse(
        &mut self,
        subject: &Subject,
        tree: &TreeId,
        logs: &Files,
        purpose: &str,
    ) -> Abortable<bool, H> {
        for check in subject.checks_that_test() {
            let files = &logs.of(&format!("check-{}", check.number));
            let command = subject.command(check, tree, files, purpose);
            // Only a check with old failures needs the base, to tell those from new ones.
            let mut base = None;
            if !check.result.passed {
                base =
                    self.base(Command { tree: subject.base, files: &files.of("base"), ..command })?;
            }
            let watch = watch_all(base.as_ref(), Pace::StopEarly);
            let trial = self.run(command, &watch, base.as_ref())?;
            if is_worse(&trial.result, check.result) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// This does not go by `passed`. With no base to compare, a runner that never gives a summary would
/// count as failing on every tree.
fn is_worse(variant: &CheckResult, work: &CheckResult) -> bool {
    let exits_badly = variant.exit_code != Some(0);
    let fails = match &variant.tests {
        None => exits_badly,
        Some(tests) if work.passed => exits_badly || !tests.broken.is_empty(),
        Some(_) => variant.excuse != work.excuse,
    };
    let passing = |result: &CheckResult| result.tests.as_ref().map_or(0, |tests| tests.passed);
    fails || passing(variant) < passing(work)
}
