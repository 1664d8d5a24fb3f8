//! What the tests came to on one tree, over all of its checks.

use crate::record::Tests;
use crate::step::CheckResult;
use crate::step::prompt::Page;
use crate::suite::Names;

#[derive(Debug, Default)]
pub(crate) struct Summary {
    pub passed: u64,
    pub fixed: Names,
    pub new: Names,
    pub broken: Names,
    pub missing: Names,
    /// Those that fail on the base too.
    pub known: Names,
    /// Those that fail on both, in a check that the sandbox has denied something.
    pub stopped: Names,
    pub flaky: Names,
    has_base: bool,
}

impl Summary {
    /// `None` if no check names its tests.
    pub(super) fn of<'a>(checks: impl IntoIterator<Item = &'a CheckResult>) -> Option<Self> {
        let mut summary = None::<Self>;
        for check in checks {
            let Some(tests) = &check.tests else { continue };
            let all = summary.get_or_insert_default();
            all.passed += tests.passed;
            all.has_base |= tests.has_base;
            all.fixed.join(&tests.fixed);
            all.new.join(&tests.new);
            all.broken.join(&tests.broken);
            all.missing.join(&tests.missing());
            check.old_failures().into_iter().for_each(|tests| all.known.join(tests));
            check.stopped_by_the_sandbox().into_iter().for_each(|tests| all.stopped.join(tests));
            all.flaky.join(&tests.flaky);
        }
        summary
    }

    /// Such as "fixed `test_answer`, added 3, 412 still pass".
    pub(crate) fn sentence(&self) -> String {
        let mut parts = vec![self.good_news()];
        for (lead, tests) in [
            ("broken", &self.broken),
            ("missing", &self.missing),
            ("failing on the base too", &self.known),
            ("stopped by the sandbox", &self.stopped),
            ("flaky", &self.flaky),
        ] {
            if !tests.is_empty() {
                parts.push(format!("{lead}: {}", tests.sentence()));
            }
        }
        parts.join("; ")
    }

    fn good_news(&self) -> String {
        let mut parts = Vec::new();
        if !self.fixed.is_empty() {
            parts.push(format!("fixed {}", self.fixed.sentence()));
        }
        if !self.new.is_empty() {
            parts.push(format!("added {}", self.new.count));
        }
        let others = self.passed.saturating_sub(self.fixed.count + self.new.count);
        let still = if self.has_base { "still " } else { "" };
        let pass = if others == 1 { "passes" } else { "pass" };
        parts.push(format!("{others} {still}{pass}"));
        parts.join(", ")
    }

    /// The sentence for a run's outcome. That has caveats of its own for tests that are broken,
    /// missing or fail on the base, so they are left out.
    pub(crate) fn outcome(mut self) -> String {
        self.broken = Names::default();
        self.missing = Names::default();
        self.known = Names::default();
        self.stopped = Names::default();
        self.sentence()
    }

    /// Whether the tests speak for the tree. `None` if they do but for old failures.
    pub(crate) fn holds(&self) -> Option<bool> {
        if !self.broken.is_empty() || !self.missing.is_empty() {
            return Some(false);
        }
        (self.known.is_empty() && self.stopped.is_empty()).then_some(true)
    }

    pub(super) fn show_reviewers(&self, page: &mut Page) {
        page.quote("The tests, against the base", &self.sentence());
        page.quote("Tests that fail, as they do on the base", &self.known.lines());
        if !self.known.is_empty() {
            page.say("Block the change if to fix one of those was part of the task.");
        }
        page.quote(
            "Tests that the sandbox stops, so that they show nothing",
            &self.stopped.lines(),
        );
        page.quote("Flaky tests: they failed, then passed", &self.flaky.lines());
    }

    pub(crate) fn record(self) -> Tests {
        let lists = [
            &self.fixed,
            &self.new,
            &self.broken,
            &self.missing,
            &self.known,
            &self.stopped,
            &self.flaky,
        ];
        let unlisted = lists.map(|names| names.count.saturating_sub(names.listed.len() as u64));
        Tests {
            passed: self.passed,
            fixed: self.fixed.listed,
            new: self.new.listed,
            broken: self.broken.listed,
            missing: self.missing.listed,
            known: self.known.listed,
            stopped_by_sandbox: self.stopped.listed,
            flaky: self.flaky.listed,
            unlisted: unlisted.iter().sum(),
        }
    }
}
