//! One run of one check on one tree, judged by its tests' names where it gives them.

use crate::step::{CheckResult, Excuse, Ran};
use crate::suite::{Difference, Pace, Results, Status, Watch, compare};
use crate::text::excerpt::first_error;
use crate::text::one_line;

/// A check's result, with that of each test.
#[derive(Default)]
pub(super) struct Trial {
    pub result: CheckResult,
    pub results: Results,
}

impl Trial {
    /// A stored trial, to be judged against another base.
    pub(super) fn into_ran(self) -> Ran {
        let passed = self.result.exit_code == Some(0);
        let excerpt = self.result.excerpt.clone();
        let result = CheckResult { passed, tests: None, ..self.result };
        Ran { result: Some(result), excerpt, results: self.results, ..Ran::default() }
    }

    /// Whether it failed before all of its tests could report, as when they do not compile.
    fn stopped_early(&self) -> bool {
        let results = &self.results;
        let is_incomplete =
            results.is_empty() || results.has_a_failed_group() || results.endings.failed_otherwise;
        !self.result.passed && is_incomplete
    }

    /// Some runners give no summary even when all is well, and Loope must not hold that against the
    /// work. This is how many of them a healthy run on the base had.
    fn usually_unfinished(&self) -> u32 {
        let endings = &self.results.endings;
        let is_healthy = self.result.exit_code == Some(0) && !endings.failed_otherwise;
        if is_healthy { endings.unfinished } else { 0 }
    }
}

/// All tests, at the pace `otherwise`. But if the `base` has failing tests, the runners are told to
/// go on past failures, or `pytest -x` would stop at an old one and hide the rest.
pub(super) fn watch_all(base: Option<&Trial>, otherwise: Pace) -> Watch {
    let has_failures = base.is_some_and(|base| base.results.count(Status::Failed) > 0);
    Watch::all(if has_failures { Pace::GoOn } else { otherwise })
}

/// What a check came to, given how it did on the `base`. `None` if it was interrupted.
pub(super) fn judge(ran: Ran, base: Option<&Trial>) -> Option<Trial> {
    let Ran { result, excerpt, results, .. } = ran;
    let mut result = result?;
    let tests = difference(&results, base);
    let signs = Signs {
        exits_with_zero: result.passed,
        is_unfinished: tests.endings.unfinished > base.map_or(0, Trial::usually_unfinished),
        failed_otherwise: tests.endings.failed_otherwise,
    };

    result.passed = signs.exits_with_zero && signs.are_sound() && tests.failing().is_empty();
    result.is_broken = !result.passed && is_broken(&tests, base);
    if !result.is_broken {
        result.excuse = excuse(&result, &tests, signs, base);
    }
    if !result.passed {
        result.ending = ending(&result, &tests, signs);
        if result.is_broken {
            result.ending += &says_it_is_broken(&tests, &excerpt);
        }
        result.excerpt = excerpt;
    }
    result.denial.take_if(|_| result.passed);
    let base_has_names = base.is_some_and(|base| !base.results.is_empty());
    let has_names = !results.is_empty() || base_has_names;
    let endings = &tests.endings;
    result.finds_no_tests = !has_names && !endings.runners.is_empty() && !endings.too_many;
    if has_names {
        result.tests = Some(Box::new(tests));
    }
    Some(Trial { result, results })
}

fn difference(results: &Results, base: Option<&Trial>) -> Difference {
    let mut tests = compare(base.map(|base| &base.results), results);
    // A failing test that the base lacks is new, unless the base never got as far as that test.
    if !base.is_some_and(Trial::stopped_early) {
        tests.uncovered = 0;
    }
    // A command that stops at a failure has not lost the tests that it never reached.
    if tests.endings.held_back && tests.broken.count > tests.uncovered {
        tests.gone = Default::default();
        tests.skipped = Default::default();
    }
    tests
}

/// How a check ended, apart from its tests.
#[derive(Clone, Copy)]
struct Signs {
    exits_with_zero: bool,
    /// A runner began and gave no summary, as when the source calls `exit(0)`.
    is_unfinished: bool,
    /// A runner failed for more than its tests, such as for too little coverage.
    failed_otherwise: bool,
}

impl Signs {
    fn are_sound(self) -> bool {
        !self.is_unfinished && !self.failed_otherwise
    }
}

/// Whether the suite is of no use as it is, as when it lacks a plugin or its database. Its failures
/// are then no old ones to accept. Work that has one of them pass shows that the suite can pass.
fn is_broken(tests: &Difference, base: Option<&Trial>) -> bool {
    let Some(base) = base else { return false };
    let passes_none_on_the_base = !base.result.passed && base.results.count(Status::Passed) == 0;
    if tests.known.is_empty() {
        // Neither got as far as a test, as with an import that fails in `conftest.py`.
        let has_a_runner = !tests.endings.runners.is_empty();
        let has_no_results = tests.passed == 0 && tests.broken.is_empty();
        return passes_none_on_the_base && has_a_runner && has_no_results;
    }
    if passes_none_on_the_base {
        return tests.fixed.is_empty();
    }
    // If tests that passed now fail, it is the work that is broken.
    tests.passed == 0 && tests.broken.is_empty()
}

/// The end of a broken check's `ending`.
fn says_it_is_broken(tests: &Difference, excerpt: &str) -> String {
    let which = if tests.passed == 0 { "no test" } else { "no test of the base" };
    let error = first_error(excerpt).map(|line| format!(": {}", one_line(line, 200)));
    format!("; the check is broken, since {which} passes{}", error.unwrap_or_default())
}

/// How far old failures account for the check, if all of its failing tests fail on the base too.
fn excuse(
    result: &CheckResult,
    tests: &Difference,
    signs: Signs,
    base: Option<&Trial>,
) -> Option<Excuse> {
    let has_only_old_failures = tests.broken.is_empty() && !tests.known.is_empty();
    if !has_only_old_failures {
        return None;
    }
    if signs.exits_with_zero && signs.are_sound() {
        return Some(Excuse::Whole);
    }
    // Something else is wrong too. That may follow from the old failures, if it does on the base.
    let base = base?;
    let has_ended = result.exit_code.is_some() && !result.cannot_start;
    let exits_alike = signs.exits_with_zero
        || tests.endings.held_back
        || base.result.exit_code == result.exit_code;
    let runners_end_alike =
        signs.are_sound() || (!signs.is_unfinished && base.results.endings.failed_otherwise);
    (has_ended && exits_alike && runners_end_alike).then_some(Excuse::Unsure)
}

/// Why a check has not passed, such as "exit 1; failing: `test_answer`".
fn ending(result: &CheckResult, tests: &Difference, signs: Signs) -> String {
    let mut parts = Vec::new();
    if !signs.exits_with_zero {
        parts.push(result.ending.clone());
    }
    let failing = tests.failing();
    if !failing.is_empty() {
        parts.push(format!("failing: {}", failing.sentence()));
    }
    if signs.exits_with_zero && signs.is_unfinished {
        parts.push("exit 0, but a test runner did not finish".into());
    } else if signs.exits_with_zero && signs.failed_otherwise {
        parts.push("a test runner failed for more than its tests".into());
    }
    parts.join("; ")
}
