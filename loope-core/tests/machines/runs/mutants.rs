//! Mutants: what is tried, for how long, and what follows from it.

use std::collections::BTreeSet;
use std::time::Duration;

use loope_core::Role;
use loope_core::agent::FailureKind;
use loope_core::record::StopReason::{Converged, Interrupted, StepFailed};
use loope_core::record::{Caveat, Mutants};
use loope_core::settings::Settings;
use proptest::prelude::*;

use super::sim::*;
use crate::mutated::Effect::{self, DoesNotLoad, Fails, Flakes, Hangs, IsRefused, Nothing};
use crate::mutated::{CHECK, Sums};

const ASKED: &str = "Faults that the tests do not notice";
const SHOWN: &str = "and no test noticed";

fn sums(effects: [Effect; 3]) -> Sums {
    Sums { effects, test_ms: 10, ..Sums::default() }
}

/// A run whose work gets one mutant in each of its three functions.
fn run_on(sums: Sums, set: impl FnOnce(&mut Settings)) -> Sim {
    let mut sim = Sim::new(|settings| {
        settings.checks = vec![CHECK.into()];
        settings.mutants = 3;
        set(settings);
    });
    sim.world.sums = sums;
    sim.agent("claude", [edit("sums")])
}

fn converged(sums: Sums) -> Sim {
    let mut sim = run_on(sums, |settings| settings.max_iters = 1);
    assert_eq!(sim.drive(), Converged);
    sim
}

/// Caught, missed, invalid and not tried.
fn counts(sim: &Sim) -> [usize; 4] {
    let Mutants { caught, missed, invalid, not_tried, .. } = sim.record().mutants.unwrap();
    [caught as usize, missed.len(), invalid as usize, not_tried as usize]
}

fn tries_of(sim: &Sim, function: &str) -> Vec<usize> {
    let tries = sim.world.sums.tries.iter().filter(|(name, _)| *name == function);
    tries.map(|(_, asked)| *asked).collect()
}

#[test]
fn only_a_mutant_that_the_new_tests_miss_costs_a_whole_suite() {
    let sim = converged(sums([Fails("new"), Fails("old_2"), Nothing]));
    assert_eq!(counts(&sim), [2, 1, 0, 0]);
    assert_eq!(["one", "two", "three"].map(|it| tries_of(&sim, it)), [&[1][..], &[1, 0], &[1, 0]]);
    let record = sim.record();
    assert!(record.checked && record.caveats().is_empty());
    let sentence = "Your tests catch 2 of 3 faults put into the change; missed: sums.py:10";
    assert!(record.detail.contains(sentence), "{}", record.detail);
}

#[test]
fn missed_mutants_go_back_once_and_are_then_shown_with_the_answer() {
    let answer = say("Nobody can tell that from outside.").leaving("sums");
    let mut sim = run_on(sums([Fails("new"), Nothing, Nothing]), |settings| settings.max_iters = 9)
        .agent("claude", [edit("sums"), answer, edit("sums revised")])
        .agent("codex", [block("It has no docs."), pass()]);
    assert_eq!(sim.drive(), Converged);
    assert_eq!(sim.steps(), "iciricv");
    let asked = [0, 1, 2].map(|turn| sim.prompt(Role::Implementer, turn).contains(ASKED));
    assert_eq!(asked, [false, true, false]);
    assert!(sim.prompt(Role::Implementer, 1).contains("sums.py:6\n- return x * 2\n+ "));
    let review = sim.prompt(Role::Reviewer, 0);
    assert!(review.contains(SHOWN) && review.contains("Nobody can tell that from outside."));
}

#[test]
fn mended_tests_leave_nothing_to_show() {
    let mut sim =
        run_on(sums([Nothing; 3]), |_| ()).agent("claude", [edit("sums"), edit("sums mended")]);
    assert_eq!(sim.drive(), Converged);
    assert_eq!((&*sim.steps(), counts(&sim)), ("icicr", [3, 0, 0, 0]));
    assert!(sim.record().checked && !sim.prompt(Role::Reviewer, 0).contains(SHOWN));
}

#[test]
fn a_failure_of_their_turn_stops_nothing_and_one_of_a_revision_does() {
    let start = |turns: Vec<Reply>| {
        run_on(sums([Fails("new"), Nothing, Nothing]), |_| ()).agent("claude", turns)
    };
    let mut sim = start(vec![edit("sums"), fail(FailureKind::Other)]);
    assert_eq!(sim.drive(), Converged);
    assert_eq!((&*sim.steps(), counts(&sim)), ("icir", [1, 2, 0, 0]));

    let mut sim =
        start(vec![edit("sums"), fail(FailureKind::Other)]).agent("codex", [block("No.")]);
    assert_eq!(sim.drive(), StepFailed);
    let mut sim = sim.agent("claude", [edit("sums revised")]).agent("codex", [pass()]);
    assert_eq!(sim.resume(|_| ()), Converged);
    assert_eq!(sim.state.steps[2].attempts.len(), 1, "their turn is not taken again");
}

#[test]
fn the_last_turn_is_kept_for_the_review() {
    let mut sim = run_on(sums([Fails("new"), Nothing, Nothing]), |settings| settings.max_iters = 2)
        .agent("claude", [edit("sums"), edit("sums revised")])
        .agent("codex", [block("It has no docs."), pass()]);
    assert_eq!(sim.drive(), Converged);
    assert_eq!(sim.steps(), "icricv");
    assert!(!sim.prompt(Role::Implementer, 1).contains(ASKED));
}

#[test]
fn work_in_which_none_is_caught_is_not_checked() {
    let record = converged(sums([Nothing, Nothing, DoesNotLoad])).record();
    assert_eq!(record.caveats(), [Caveat::NotTested]);
    assert!(
        record.detail.starts_with("reviewed, not tested: the tests notice no fault in sums.py")
    );
}

#[test]
fn a_file_that_no_check_reads_beside_a_tested_one_is_named() {
    let mut sim = run_on(sums([Fails("new"); 3]), |_| ()).agent("claude", [edit("sums unread")]);
    assert_eq!(sim.drive(), Converged);
    let record = sim.record();
    assert_eq!(
        (record.caveats(), record.untested_files),
        (vec![Caveat::PartlyTested], vec!["other.py".into()])
    );
    assert!(record.detail.ends_with("Partly tested: the tests notice nothing in other.py"));
}

#[test]
fn where_none_loads_the_witness_serves() {
    let sim = converged(sums([DoesNotLoad; 3]));
    assert_eq!(counts(&sim), [0, 0, 6, 0]);
    let record = sim.record();
    assert!(record.detail.ends_with("No fault was tested in sums.py"), "{}", record.detail);
    assert!(record.checked && record.evidence.items.iter().any(|proof| proof.name == "witness"));
}

#[test]
fn a_linter_that_refuses_every_mutant_does_not_make_work_checked() {
    let sim = converged(sums([IsRefused; 3]));
    assert_eq!((counts(&sim), sim.record().checked), ([0, 3, 3, 0], false));
}

#[test]
fn nor_does_one_failure_by_chance() {
    let sim = converged(sums([Nothing, Flakes, Nothing]));
    assert_eq!((counts(&sim), sim.record().checked), ([0, 3, 0, 0], false));
}

#[test]
fn a_test_that_fails_alone_catches_nothing() {
    let sim = converged(Sums { fails_alone: true, ..sums([Fails("old_1"), Nothing, Nothing]) });
    assert_eq!(counts(&sim), [1, 2, 0, 0]);
}

#[test]
fn a_hang_is_caught_and_a_slow_build_is_no_hang() {
    assert_eq!(counts(&converged(sums([Hangs, Fails("new"), Fails("new")]))), [3, 0, 0, 0]);
    let [caught, missed, ..] = counts(&converged(Sums { build_ms: 60_000, ..sums([Nothing; 3]) }));
    assert!(caught == 0 && missed > 0, "{caught} caught, {missed} missed");
}

#[test]
fn those_for_which_there_is_no_time_are_counted() {
    let sim = converged(Sums { test_ms: 10_000, ..sums([Nothing; 3]) });
    assert_eq!(counts(&sim), [0, 2, 0, 1]);
    assert!(sim.record().detail.contains("1 not tried, for lack of time"));
}

#[test]
fn in_place_they_are_tried_in_a_workspace_if_the_tests_pass_there() {
    for needs_the_checkout in [false, true] {
        let sums = Sums { needs_the_checkout, ..sums([Fails("new"); 3]) };
        let mut sim = run_on(sums, |settings| {
            settings.in_place = true;
            settings.fresh_clone = false;
        });
        assert_eq!(sim.drive(), Converged);
        let record = sim.record();
        assert_eq!(record.mutants.map(|it| it.caught), (!needs_the_checkout).then_some(3));
        assert_eq!(
            record.notes.iter().any(|it| it.contains("No mutant was tried")),
            needs_the_checkout
        );
        assert_eq!(sim.world.checkout.as_deref(), Some(&*record.tree));
    }
}

#[test]
fn a_fault_repeats_at_most_the_mutant_that_was_being_tried() {
    let start = || run_on(sums([Fails("new"), Fails("old_2"), Nothing]), |it| it.max_iters = 1);
    let mut whole = start();
    whole.drive();
    let of_mutants = |sim: &Sim| sim.world.sums.tries.iter().filter(|it| it.0 != "work").count();
    for fault in (1..=whole.world.acts).flat_map(|at| [(at, Fault::Error), (at, Fault::Cancel)]) {
        let mut sim = start();
        sim.world.fault = Some(fault);
        if matches!(sim.try_drive(), Err(_) | Ok(Interrupted)) {
            sim.resume(|_| ());
        }
        assert_eq!(sim.record().mutants, whole.record().mutants, "{fault:?}");
        assert_eq!(sim.record().tree, whole.record().tree, "{fault:?}");
        assert!(of_mutants(&sim) <= of_mutants(&whole) + 1, "{fault:?}");
    }
}

fn effect() -> impl Strategy<Value = Effect> {
    prop::sample::select(vec![Nothing, Fails("new"), Fails("old_3"), DoesNotLoad, Hangs])
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn no_verdict_is_wrong_and_the_time_is_bounded(
        effects in [effect(), effect(), effect()],
        test_ms in prop::sample::select(vec![10, 1_000, 20_000]),
        build_ms in prop::sample::select(vec![0, 2_000, 100_000]),
        fails_alone: bool,
    ) {
        let sums = Sums { test_ms, build_ms, fails_alone, ..sums(effects) };
        let mut sim = run_on(sums, |settings| {
            settings.max_iters = 1;
            settings.check_timeout = Some(Duration::from_secs(600));
        });
        prop_assert_eq!(sim.drive(), Converged);
        let count = |is_it: fn(&Effect) -> bool| effects.iter().filter(|it| is_it(it)).count();
        let [caught, missed, invalid, not_tried] = counts(&sim);
        prop_assert!(caught <= count(|it| matches!(it, Fails(_) | Hangs)));
        prop_assert!(invalid <= 2 * count(|it| *it == DoesNotLoad));
        prop_assert!(caught + missed + not_tried <= 3 && caught + missed + invalid + not_tried >= 3);
        let lines = BTreeSet::from_iter(sim.record().mutants.unwrap().missed.iter().map(|it| it.line));
        prop_assert!(lines.iter().all(|line| effects[*line as usize / 4] == Nothing));

        let suite_ms = 7 * test_ms + build_ms;
        let most_ms = if effects.contains(&Hangs) { 9 * suite_ms / 2 + 15_000 } else { 3 * suite_ms + 10_000 };
        let most_ms = most_ms + if caught == 1 { suite_ms } else { 0 };
        prop_assert!(sim.world.sums.spent_ms <= most_ms.min(600_000), "{:?}", sim.world.sums);
    }
}
