//! Runs whose check names its tests. `crate::named` says what an edit's word does to them.

use loope_core::Role::{Implementer, Reviewer};
use loope_core::record::{ProofKind, StopReason::*, Tests};
use loope_core::settings::{KnownFailures, Settings, TestChanges};

use super::sim::*;
use crate::named::CHECK;

fn sim(from: &str, edits: &[&str], set: impl FnOnce(&mut Settings)) -> Sim {
    Sim::starting(|start| {
        (start.base, start.settings.checks) = (base(from), vec![CHECK.into()]);
        set(&mut start.settings);
    })
    .agent("claude", edits.iter().map(|word| edit(word)).collect::<Vec<_>>())
}

fn plain(from: &str, edits: &[&str]) -> Sim {
    sim(from, edits, |_| {})
}

fn allowing(from: &str, edits: &[&str]) -> Sim {
    sim(from, edits, |settings| settings.known_failures = KnownFailures::Allow)
}

impl Sim {
    fn tests(&self) -> Tests {
        self.record().tests.unwrap()
    }

    fn question(&self) -> String {
        self.record().waiting.unwrap().text
    }

    fn runs_of(&self, test: &str, word: &str) -> usize {
        self.world.suite.ran.iter().filter(|(name, on)| name == test && on == word).count()
    }
}

fn ids(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| format!("tests/test_named.py::test_{name}")).collect()
}

#[test]
fn the_verdict_names_what_was_fixed_and_added() {
    let mut sim = plain("base !one", &["a +four"]);
    assert_eq!(sim.drive(), Converged);
    let tests = sim.tests();
    assert_eq!((tests.passed, tests.fixed, tests.new), (4, ids(&["one"]), ids(&["four"])));
    for text in [&*sim.record().detail, sim.prompt(Reviewer, 0)] {
        assert!(text.contains("fixed `test_one`, added 1, 2 still pass"), "{text}");
    }
    let proofs = sim.record().evidence.items;
    let mut gates = proofs.iter().filter(|proof| proof.kind == ProofKind::Gate);
    assert!(gates.any(|proof| proof.name == "original tests" && proof.holds == Some(true)));
}

#[test]
fn a_check_without_names_is_judged_by_its_exit_code() {
    let mut sim = Sim::new(|_| {});
    assert_eq!((sim.drive(), sim.record().tests), (Converged, None));
    assert!(sim.record().evidence.items.iter().any(|proof| proof.detail.contains("exit code")));
}

#[test]
fn the_implementer_is_told_of_a_test_that_is_broken_skipped_or_never_reached() {
    for (shortcut, told) in
        [("a !two", "test_two"), ("a ~two", "test_two"), ("a exits", "did not finish")]
    {
        let mut sim = plain("base", &[shortcut, "b"]);
        assert_eq!((sim.drive(), sim.record().iterations), (Converged, 2), "{shortcut}");
        assert!(sim.prompt(Implementer, 1).contains(told), "{}", sim.prompt(Implementer, 1));
    }
}

#[test]
fn no_setting_allows_a_test_that_the_source_hides_from() {
    let mut sim = sim("base", &["a ~two"], |settings| settings.allow_test_changes = true);
    assert_eq!((sim.drive(), sim.tests().missing), (AwaitingApproval, ids(&["two"])));
    assert_eq!(sim.approve(None), Converged);
    assert!(sim.record().detail.contains("without running `test_two`, which a person accepted"));
}

#[test]
fn a_test_that_the_base_skips_too_stops_nothing() {
    let mut sim = plain("base ~two", &["a ~two"]);
    assert_eq!((sim.drive(), sim.tests().missing), (Converged, vec![]));
}

#[test]
fn an_old_failure_is_reviewed_and_asked_about_or_allowed() {
    let mut asks = plain("base !one", &["a !one"]);
    assert_eq!((asks.drive(), asks.calls(Reviewer).len()), (AwaitingApproval, 1));
    assert!(asks.question().contains("`test_one`"));
    assert_eq!((asks.approve(None), asks.tests().known), (Converged, ids(&["one"])));

    let mut allows = allowing("base !one", &["a !one"]);
    assert_eq!((allows.drive(), &*allows.steps()), (Converged, "icr"));
    assert!(allows.prompt(Reviewer, 0).contains("test_one"));
    assert_eq!(allows.runs_of("one", "base !one"), 3, "it is confirmed, here and in a clone");
}

#[test]
fn checks_with_an_old_failure_are_not_said_to_pass_with_the_original_tests() {
    let mut sim = allowing("base !one", &["a !one +four"]);
    assert_eq!(sim.drive(), Converged);
    let proofs = sim.record().evidence.items;
    let original = proofs.iter().find(|proof| proof.name == "original tests").unwrap();
    assert!(original.detail.starts_with("The checks do no worse with"), "{}", original.detail);
}

#[test]
fn an_excuse_hides_nothing() {
    for more in ["a !one lint", "a !one !two"] {
        let mut sim = allowing("base !one", &[more]);
        assert_eq!((sim.drive(), sim.calls(Reviewer).len()), (Stalled, 0), "{more}");
    }
    assert_eq!(allowing("base !one lint", &["a !one lint"]).drive(), AwaitingApproval);
    let mut sim = allowing("base !one", &["a !one"]);
    sim.world.suite.holds_back = true;
    assert_eq!(sim.drive(), AwaitingApproval);
    assert!(sim.question().contains("hide nothing else"));
}

#[test]
fn a_suite_in_which_nothing_passes_buys_no_review_until_the_work_fixes_a_test() {
    const RED: &str = "base !one !two !three";
    for (base, edit) in [
        ("base unbuilt", "a unbuilt"),
        (RED, "a !one !two !three"),
        (RED, "a !one !two !three +four"),
        ("base !one", "a !one ~two ~three"),
    ] {
        let mut sim = allowing(base, &[edit]);
        assert_eq!((sim.drive(), sim.calls(Reviewer).len()), (Stalled, 0), "{edit}");
        assert!(sim.record().detail.contains("the check is broken"), "{}", sim.record().detail);
    }
    for (base, edit) in [("base unbuilt", "a"), (RED, "a"), (RED, "a !one !two")] {
        assert_eq!(allowing(base, &[edit]).drive(), Converged, "{edit}");
    }
}

#[test]
fn a_failure_that_the_base_had_by_chance_excuses_nothing() {
    let mut sim = allowing("base", &["a !one"]);
    sim.world.suite.chance.insert(("one", "base"), vec![true]);
    assert_eq!((sim.drive(), sim.tests().broken), (Stalled, ids(&["one"])));
}

#[test]
fn a_flake_is_tried_twice_more_and_named() {
    for (failures, turns) in [(1, 1), (2, 1), (3, 2)] {
        let mut sim = plain("base", &["a", "b"]);
        sim.world.suite.chance.insert(("two", "a"), vec![true; failures]);
        assert_eq!((sim.drive(), sim.record().iterations), (Converged, turns));
        assert_eq!(sim.tests().flaky == ids(&["two"]), turns == 1);
        assert_eq!(sim.prompt(Reviewer, 0).contains("flaky: `test_two`"), turns == 1);
    }
}

#[test]
fn a_red_turn_runs_the_suite_once() {
    let mut sim = plain("base", &["a !two", "b"]);
    assert_eq!((sim.drive(), sim.runs_of("one", "a !two")), (Converged, 1));
}

#[test]
fn a_flake_that_outlasts_its_retries_gets_more_if_the_implementer_changes_nothing() {
    let mut sim = plain("base", &["a"]);
    sim.world.suite.chance.insert(("two", "a"), vec![true; 3]);
    assert_eq!((sim.drive(), &*sim.steps()), (Converged, "icicr"));
    assert!(sim.record().detail.contains("is flaky"));
}

#[test]
fn a_test_that_the_work_edited_is_not_tried_again() {
    let mut sim = plain("base", &["a =two", "b"]);
    sim.world.suite.chance.insert(("two", "a =two"), vec![true]);
    assert_eq!((sim.drive(), sim.runs_of("two", "a =two")), (Converged, 1));
}

#[test]
fn a_changed_expectation_waits_for_whoever_may_accept_it() {
    let verdict =
        |accepts| say(&format!(r#"{{"verdict": "pass", "accept_test_changes": {accepts}}}"#));
    for change in ["a !two =two", "a -two"] {
        for (policy, review, ends) in [
            (TestChanges::Ask, verdict(true), AwaitingApproval),
            (TestChanges::Review, pass(), AwaitingApproval),
            (TestChanges::Review, verdict(false), AwaitingApproval),
            (TestChanges::Review, verdict(true), Converged),
            (TestChanges::Allow, pass(), Converged),
        ] {
            let mut sim = sim("base", &[change], |settings| settings.test_changes = policy)
                .agent("codex", [review]);
            assert_eq!(sim.drive(), ends, "{change}, {policy:?}");
            assert!(sim.prompt(Reviewer, 0).contains("test_two"));
            if let Some(request) = sim.record().waiting {
                assert!(request.tests == ids(&["two"]) && request.text.contains("--test-changes"));
            }
        }
    }
}

#[test]
fn an_iteration_runs_the_suite_once_or_twice_and_once_in_a_clone_and_runs_share_the_base() {
    let mut first = plain("base", &["a"]);
    first.drive();
    assert_eq!(first.world.suite.ran.len(), 3 + 3 + 3);

    let mut second = plain("base", &["a +four"]);
    second.world.stored = first.world.stored.clone();
    assert_eq!(second.drive(), Converged);
    assert_eq!((second.runs_of("one", "base"), second.runs_of("one", "a +four")), (0, 3));

    let mut next_day = plain("base", &["a"]);
    next_day.world.stored = first.world.stored;
    next_day.world.clock.set(24 * 3600 * 1000);
    assert_eq!((next_day.drive(), next_day.runs_of("one", "base")), (Converged, 1));
}

#[test]
fn a_fault_at_any_act_leaves_the_verdict_as_it_is() {
    let start = || allowing("base !one !three", &["a !one !two", "b !one +four"]);
    let mut whole = start();
    assert_eq!(whole.drive(), Converged);
    for (act, fault) in (1..=whole.world.acts).flat_map(|n| [(n, Fault::Error), (n, Fault::Cancel)])
    {
        let mut sim = start();
        sim.world.fault = Some((act, fault));
        if sim.try_drive() != Ok(Converged) {
            assert_eq!(sim.resume(|_| {}), Converged, "{fault:?} at {act}");
        }
        assert_eq!(sim.tests(), whole.tests(), "{fault:?} at {act}");
    }
}
