//! What one run of one check shows about a mutant.

use crate::git::TreeId;
use crate::host::Exit;
use crate::step::{CheckResult, Ran};
use crate::suite::{Names, Results, Status, name};
use crate::text::one_line;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Reaction {
    Passes,
    /// The test with this name failed.
    TestFails(String),
    /// The runner died among its tests.
    Crashes,
    /// A check that names no tests failed.
    ExitsBadly,
    /// The tests did not get to run, or something else than a test failed.
    DoesNotRun,
    /// It wrote the mutant's file anew, as the work has it.
    Overwrites,
    /// Loope had to end it.
    GoesOn,
}

/// How a check does without any fault.
pub(super) struct Usual<'a> {
    /// The work.
    pub tree: &'a TreeId,
    pub on_work: &'a CheckResult,
    /// The tests and groups that fail on the work, or have failed there once.
    pub failing: &'a Names,
    /// Whether all of its tests were asked for.
    pub is_whole: bool,
    /// A check that names its tests comes later, so if this one names none, it may be their build.
    pub may_be_a_build: bool,
}

impl Reaction {
    pub(super) fn of(ran: &Ran, usual: &Usual) -> Self {
        if ran.result.as_ref().is_some_and(|result| result.has_setup_failed) {
            return Self::DoesNotRun;
        }
        if ran.undone.kept.as_ref() == Some(usual.tree) {
            return Self::Overwrites;
        }
        if let Some(reaction) = Self::by_failures(&ran.results, usual.failing) {
            return reaction;
        }
        if matches!(ran.exit, Some(Exit::TimedOut | Exit::Idle | Exit::OutputLimit)) {
            return Self::GoesOn;
        }
        let exits_as_usual =
            ran.exit == Some(Exit::Code(0)) || ran.exit == usual.on_work.exit_code.map(Exit::Code);
        let Some(tests) = &usual.on_work.tests else {
            return match (exits_as_usual, usual.may_be_a_build) {
                (true, _) => Self::Passes,
                (false, true) => Self::DoesNotRun,
                (false, false) => Self::ExitsBadly,
            };
        };
        let passed = ran.results.count(Status::Passed);
        if passed > 0 && ran.results.endings.unfinished > tests.endings.unfinished {
            return Self::Crashes;
        }
        // Some tests alone may well fail a threshold of coverage, so only their names count.
        let all_pass =
            if usual.is_whole { exits_as_usual && passed >= tests.passed } else { passed > 0 };
        if all_pass { Self::Passes } else { Self::DoesNotRun }
    }

    /// A file that cannot be loaded may also make tests fail that load it later. They show nothing.
    fn by_failures(results: &Results, usual: &Names) -> Option<Self> {
        let failed = results.iter().filter(|(status, _)| *status == Status::Failed);
        let mut reaction = None;
        for (_, id) in failed.filter(|(_, id)| !usual.has(id)) {
            if !id.contains("::") {
                return Some(Self::DoesNotRun);
            }
            reaction.get_or_insert_with(|| Self::TestFails(one_line(name(&id), 80)));
        }
        reaction
    }

    /// For the feed. `is_the_last` says that the mutant has no more tests to meet.
    pub(super) fn ending(&self, is_the_last: bool) -> String {
        match self {
            Self::Passes if is_the_last => "missed".into(),
            Self::Passes => "not caught so far".into(),
            Self::TestFails(test) => format!("caught by {test}"),
            Self::Crashes => "caught by a crash".into(),
            Self::ExitsBadly => "caught".into(),
            Self::DoesNotRun => "does not build, load or pass a lint".into(),
            Self::Overwrites => "the check writes this file anew".into(),
            Self::GoesOn => "does not end in time".into(),
        }
    }

    /// The same for a run without any fault.
    pub(super) fn ending_of_a_control(&self) -> String {
        if *self == Self::Passes { "passes" } else { "does not pass, so these tests show nothing" }
            .into()
    }
}

#[cfg(test)]
mod tests {
    use super::Reaction::*;
    use super::*;
    use crate::suite::Difference;
    use crate::suite::Status::{Failed, Passed, Skipped};

    const A: (Status, &str, &str) = (Passed, "t.py", "a");
    const B: (Status, &str, &str) = (Passed, "t.py", "b");
    const OLD: (Status, &str, &str) = (Failed, "t.py", "old");

    fn ran(exit: Exit, tests: &[(Status, &str, &str)]) -> Ran {
        Ran { exit: Some(exit), results: Results::of(tests.iter().copied()), ..Ran::default() }
    }

    /// Of a check in which `a` and `b` pass on the work, and `old` fails.
    fn by_name(ran: &Ran, is_whole: bool) -> Reaction {
        let tests = Some(Box::new(Difference { passed: 2, ..Difference::default() }));
        let on_work = &CheckResult { exit_code: Some(0), tests, ..CheckResult::default() };
        let failing = &Names { count: 1, listed: vec!["t.py::old".into()] };
        Reaction::of(
            ran,
            &Usual {
                tree: &TreeId::new("work"),
                on_work,
                failing,
                is_whole,
                may_be_a_build: false,
            },
        )
    }

    #[test]
    fn only_a_test_that_passes_on_the_work_catches_a_fault() {
        let fails = ran(Exit::Code(0), &[A, (Failed, "t.py", "b"), OLD]);
        assert_eq!(by_name(&fails, true), TestFails("b".into()));
        assert_eq!(by_name(&ran(Exit::Code(0), &[A, B, OLD]), true), Passes);
    }

    #[test]
    fn what_does_not_build_or_load_is_neither_caught_nor_missed() {
        let not_loaded = [(Failed, "u.py", ""), (Failed, "t.py", "b")];
        for (code, tests) in [(101, &[][..]), (2, &not_loaded), (1, &[A, B])] {
            assert_eq!(by_name(&ran(Exit::Code(code), tests), true), DoesNotRun, "{tests:?}");
        }
        assert_eq!(by_name(&ran(Exit::Code(0), &[A, (Skipped, "t.py", "b")]), true), DoesNotRun);
    }

    #[test]
    fn some_tests_alone_are_judged_by_their_names() {
        assert_eq!(by_name(&ran(Exit::Code(1), &[A]), false), Passes);
        assert_eq!(by_name(&ran(Exit::Code(0), &[]), false), DoesNotRun);
    }

    #[test]
    fn a_runner_that_dies_among_its_tests_has_noticed() {
        for (tests, reaction) in [(&[A][..], Crashes), (&[], DoesNotRun)] {
            let mut died = ran(Exit::Signal(11), tests);
            died.results.endings.unfinished = 1;
            assert_eq!(by_name(&died, true), reaction);
        }
        assert_eq!(by_name(&ran(Exit::TimedOut, &[A]), true), GoesOn);
    }

    #[test]
    fn an_exit_code_counts_unless_named_tests_wait_for_that_check() {
        let on_work = &CheckResult { exit_code: Some(0), ..CheckResult::default() };
        let reaction = |code, may_be_a_build| {
            let usual = Usual {
                tree: &TreeId::new("work"),
                on_work,
                failing: &Names::default(),
                is_whole: true,
                may_be_a_build,
            };
            Reaction::of(&ran(Exit::Code(code), &[]), &usual)
        };
        assert_eq!([reaction(0, false), reaction(1, false)], [Passes, ExitsBadly]);
        assert_eq!([reaction(0, true), reaction(1, true)], [Passes, DoesNotRun]);
    }
}
