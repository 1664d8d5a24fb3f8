//! What a check's result in a fresh clone means, beside its result where the work was done.

use crate::place::PlaceKind;
use crate::step::CheckResult;
use crate::suite::{Difference, Names};

fn tests(result: &CheckResult) -> Difference {
    result.tests.as_deref().cloned().unwrap_or_default()
}

/// The tests that pass in the `workspace` because of the work.
fn won_by_the_work(workspace: &CheckResult) -> Names {
    let tests = tests(workspace);
    [&tests.fixed, &tests.new].into_iter().collect()
}

/// Counts are compared, since a test with a random id is missing under another name in each run.
fn loses_tests(clone: &CheckResult, workspace: &CheckResult) -> bool {
    tests(clone).missing().count > tests(workspace).missing().count
}

/// Whether the result in a `clone` is as good as the one that the `workspace` gave.
pub(super) fn bears_out(clone: &CheckResult, workspace: &CheckResult) -> bool {
    if loses_tests(clone, workspace) {
        return false;
    }
    if clone.passed {
        return true;
    }
    let in_the_clone = tests(clone);
    // A tick may mend a suite that did not build, although some of its tests then fail.
    if !workspace.is_no_worse() {
        return in_the_clone.only_uncovers() && in_the_clone.passed >= tests(workspace).passed;
    }
    // A test that the work claims to have fixed is no old failure, although it fails on the base.
    let won = won_by_the_work(workspace);
    clone.excuse.is_some() && !in_the_clone.known.listed.iter().any(|id| won.has(id))
}

/// `clone`, which does not bear the `workspace` out, as a failure that nothing excuses.
pub(super) fn as_a_failure(mut clone: CheckResult, workspace: &CheckResult) -> CheckResult {
    if clone.passed {
        let missing = tests(&clone).missing().less(&tests(workspace).missing());
        clone.ending = format!("tests did not run: {}", missing.sentence());
    }
    if let Some(tests) = &mut clone.tests {
        let still_failing = tests.known.filter(|id| won_by_the_work(workspace).has(id));
        tests.known = tests.known.less(&still_failing);
        tests.broken.join(&still_failing);
    }
    CheckResult { passed: false, excuse: None, fails_only_in_a_clone: true, ..clone }
}

/// Whether only tests that the work added or fixed fail. The base could not explain that, and such a
/// test gets no second try.
pub(super) fn blames_the_work(failure: &CheckResult, workspace: &CheckResult) -> bool {
    let broken = tests(failure).broken;
    let won = won_by_the_work(workspace);
    !broken.is_empty() && broken.less(&won).is_empty() && !loses_tests(failure, workspace)
}

/// Whether a clone lacks something that the project needs: the base does worse `in_a_clone` than
/// `as_usual`, which is in the place of this `kind` where the work is done.
pub(super) fn is_not_set_up(
    in_a_clone: &CheckResult,
    as_usual: &CheckResult,
    kind: PlaceKind,
) -> bool {
    if in_a_clone.passed {
        return false;
    }
    let clone_tests = tests(in_a_clone);
    let ends_worse = in_a_clone.exit_code != Some(0) && in_a_clone.exit_code != as_usual.exit_code;
    if clone_tests.passed == 0 {
        return ends_worse || tests(as_usual).passed > 0;
    }
    // In place, a test may need the user's ignored files. Otherwise, one that fails on the base only
    // in a clone is an old failure like any other.
    if kind == PlaceKind::Checkout && clone_tests.passed < tests(as_usual).passed {
        return true;
    }
    ends_worse && clone_tests.failing().is_empty()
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
