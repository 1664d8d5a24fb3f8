//! What deserves a second look in a result that has converged.

use super::named::named;
use super::run::Record;

/// The names of two gates in the evidence.
pub(crate) const ORIGINAL_TESTS: &str = "original tests";
pub(crate) const WEAKENED_TESTS: &str = "weakened tests";

named! {
    /// Why a converged run proves less than it might.
    Caveat {
        /// The checks notice no fault in the change.
        NotTested = "not_tested",
        /// They notice nothing in some of the changed source files.
        PartlyTested = "partly_tested",
        /// Tests no longer pass as they were, or look weaker.
        TestsChanged = "tests_changed",
        /// Tests that ran on the base no longer do.
        TestsMissing = "tests_missing",
        /// Tests fail, as they do on the base.
        OldFailures = "old_failures",
        /// Tests fail because the sandbox denies them something.
        StoppedBySandbox = "stopped_by_sandbox",
        /// Tests failed, and then passed.
        Flaky = "flaky",
    }
}

impl Record {
    /// None unless it has converged.
    pub fn caveats(&self) -> Vec<Caveat> {
        let is_changed = self.evidence.items.iter().any(|proof| {
            proof.name == WEAKENED_TESTS
                || proof.name == ORIGINAL_TESTS && proof.holds == Some(false)
        });
        let tests = self.tests.as_ref();
        let all = [
            (Caveat::NotTested, !self.checked),
            (Caveat::PartlyTested, self.checked && !self.untested_files.is_empty()),
            (Caveat::TestsChanged, is_changed),
            (Caveat::TestsMissing, tests.is_some_and(|it| !it.missing.is_empty())),
            (Caveat::OldFailures, tests.is_some_and(|it| !it.known.is_empty())),
            (Caveat::StoppedBySandbox, tests.is_some_and(|it| !it.stopped_by_sandbox.is_empty())),
            (Caveat::Flaky, tests.is_some_and(|it| !it.flaky.is_empty())),
        ];
        let applies = |(caveat, holds): (Caveat, bool)| {
            (holds && self.converged && !self.dry_run).then_some(caveat)
        };
        all.into_iter().filter_map(applies).collect()
    }
}
