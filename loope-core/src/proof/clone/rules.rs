//! What a check's result in a fresh clone means, beside its result where the work was done.

use crate::proof::trial::Trial;
use crate::step::CheckResult;
use crate::suite::{Difference, Names, Status};

pub(super) fn tests(result: &CheckResult) -> Difference {
    result.tests.as_deref().cloned().unwrap_or_default()
}

/// The tests that pass in the `workspace` because of the work.
fn won_by_the_work(workspace: &CheckResult) -> Names {
    let tests = tests(workspace);
    [&tests.fixed, &tests.new].into_iter().collect()
}

/// How many fewer tests have run in a `clone` than in the `workspace`.
pub(super) fn fewer_tests(clone: &CheckResult, workspace: &CheckResult) -> u64 {
    let ran = |tests: Difference| tests.passed + tests.failing().count;
    ran(tests(workspace)).saturating_sub(ran(tests(clone)))
}

/// The tests that should have run in a `clone` and did not. Those are the tests that ran on the base,
/// and the ones that the work added or fixed. A test with a random id has another name in each run,
/// so a missing name counts only if fewer tests ran, too.
pub(super) fn lost_tests(clone: &Trial, workspace: &CheckResult) -> Names {
    let has_fewer = fewer_tests(&clone.result, workspace) > 0;
    let has = |id: &str, status| clone.results.has(id, status);
    let is_absent = |id: &str| !has(id, Status::Passed) && !has(id, Status::Failed);
    let mut lost = won_by_the_work(workspace)
        .filter(|id| is_absent(id) && (has_fewer || has(id, Status::Skipped)));
    let missing = tests(&clone.result).missing();
    let already_missing = tests(workspace).missing();
    if missing.count > already_missing.count {
        lost.join(&missing.less(&already_missing));
    }
    lost
}

/// Whether a check fails in a `clone` for something that it did not fail for in the `workspace`.
pub(super) fn fails_anew(clone: &CheckResult, workspace: &CheckResult) -> bool {
    if clone.passed {
        return false;
    }
    let in_the_clone = tests(clone);
    // A tick may mend a suite that did not build, although some of its tests then fail.
    if !workspace.is_no_worse() {
        return !in_the_clone.only_uncovers() || in_the_clone.passed < tests(workspace).passed;
    }
    // The task was to fix `test_answer`, and only a file in `target/` does that. The test fails in the
    // clone as it does on the base, but it is no old failure.
    let won = won_by_the_work(workspace);
    clone.excuse.is_none() || in_the_clone.known.listed.iter().any(|id| won.has(id))
}

/// `clone` as a failure that nothing excuses. It fails anew, or has `lost` tests.
pub(super) fn as_a_failure(
    mut clone: CheckResult,
    workspace: &CheckResult,
    lost: &Names,
) -> CheckResult {
    if !fails_anew(&clone, workspace) {
        clone.ending = format!("tests did not run: {}", lost.sentence());
    }
    if let Some(tests) = &mut clone.tests {
        let won = won_by_the_work(workspace);
        let still_failing = tests.known.filter(|id| won.has(id));
        tests.known = tests.known.less(&still_failing);
        tests.broken.join(&still_failing);
    }
    CheckResult { passed: false, excuse: None, fails_only_in_a_clone: true, ..clone }
}

/// Whether to make one more clone after these `failures`, the latest last. A failure that repeats
/// itself is no flake.
pub(super) fn deserves_another_try(failures: &[CheckResult]) -> bool {
    let is_the_same = |one: &CheckResult, other: &CheckResult| {
        one.command == other.command && tests(one).broken == tests(other).broken
    };
    match failures {
        [only] => only.exit_code.is_some(),
        [first, second] => second.exit_code.is_some() && !is_the_same(first, second),
        _ => false,
    }
}

/// `clone`, with what was flaky in the `workspace` and in the `failures` of earlier clones.
pub(super) fn with_flakes(
    mut clone: CheckResult,
    workspace: &CheckResult,
    failures: &[CheckResult],
) -> CheckResult {
    clone.is_flaky = workspace.is_flaky;
    let mut flaky = tests(workspace).flaky;
    for failure in failures.iter().filter(|failure| failure.command == clone.command) {
        let broken = tests(failure).broken;
        clone.is_flaky |= broken.is_empty() && failure.exit_code != Some(0);
        // A test that still fails was an old failure in a clone.
        flaky.join(&broken.less(&tests(&clone).failing()));
    }
    if let Some(tests) = &mut clone.tests {
        tests.flaky = flaky;
    }
    clone
}
