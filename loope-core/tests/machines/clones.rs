//! The proof in a fresh clone, in runs and ticks.

use loope_core::Role::{Implementer, Reviewer, Verifier};
use loope_core::loops::TickOutcome;
use loope_core::record::Cause;
use loope_core::record::StopReason::{
    AwaitingApproval, Converged, Interrupted, MaxIters, Stalled, StepFailed,
};
use loope_core::settings::{KnownFailures, Settings};
use serde_json::json;

use crate::named::CHECK;
use crate::runs::sim::*;
use crate::ticks::sim::{self as ticks, Edit, Play, scoring};

fn sim(from: &str, edits: &[&str], set: impl FnOnce(&mut Settings)) -> Sim {
    let sim = Sim::starting(|start| {
        start.base = base(from);
        set(&mut start.settings);
    });
    sim.agent("claude", edits.iter().map(|word| edit(word)).collect::<Vec<_>>())
}

fn named(from: &str, edits: &[&str]) -> Sim {
    sim(from, edits, |settings| settings.checks = vec![CHECK.into()])
}

/// What the evidence says of the clone.
fn in_the_evidence(sim: &Sim) -> (Option<bool>, String) {
    let proof =
        sim.record().evidence.items.into_iter().find(|it| it.name == "fresh clone").unwrap();
    (proof.holds, proof.detail)
}

#[test]
fn sound_work_takes_one_clone_and_no_step() {
    let mut sim = sim("base", &["a"], |_| ());
    assert_eq!((sim.drive(), &*sim.steps()), (Converged, "icr"));
    assert_eq!(sim.world.clones, ["a"]);
    assert_eq!(in_the_evidence(&sim).0, Some(true));
    let commands = sim.record().commands;
    let lines: Vec<_> = commands.iter().map(|it| (&*it.purpose, it.after_step)).collect();
    assert_eq!(lines, [("base", 0), ("fresh clone", 3)]);
}

#[test]
fn what_the_workspace_hid_goes_back_to_the_implementer_and_the_revision_is_judged() {
    for is_the_clone_quicker in [false, true] {
        let mut sim = sim("base", &["installs", "a"], |_| ());
        sim.world.is_the_clone_quicker = is_the_clone_quicker;
        assert_eq!((sim.drive(), &*sim.steps()), (Converged, "icricv"));
        let prompt = sim.prompt(Implementer, 1);
        assert!(prompt.contains("failure on installs") && prompt.contains("The workspace hid it"));
        assert!(sim.prompt(Verifier, 0).contains("fails in a fresh clone"));
        assert_eq!(sim.world.clones, ["installs", "base", "installs", "a"]);
        assert!(sim.world.done.contains(&"wipe"));
    }
}

#[test]
fn a_tree_that_failed_in_a_clone_is_not_tried_again() {
    let mut sim = sim("base", &["installs"], |_| ());
    assert_eq!((sim.drive(), &*sim.steps()), (Stalled, "icri"));
    assert!(sim.record().detail.contains("fails in a fresh clone"), "{}", sim.record().detail);
    assert_eq!((sim.world.clones.len(), in_the_evidence(&sim).0), (3, Some(false)));
}

#[test]
fn no_fault_lets_hidden_work_converge_or_buys_a_second_review() {
    let new = || sim("base", &["installs read"], |settings| settings.max_iters = 1);
    let mut whole = new();
    assert_eq!(whole.drive(), MaxIters);
    for fault in (1..=whole.world.acts).flat_map(|at| [(at, Fault::Error), (at, Fault::Cancel)]) {
        let mut sim = new();
        sim.world.fault = Some(fault);
        if matches!(sim.try_drive(), Err(_) | Ok(Interrupted)) {
            sim.resume(|_| ());
        }
        assert_eq!(sim.record().stop_reason, Some(MaxIters), "{fault:?}");
        assert!(sim.calls(Reviewer).len() <= 1, "{fault:?}");
    }
}

#[test]
fn nobody_waits_for_the_proof_of_a_tree_that_the_reviewer_has_blocked() {
    let mut sim = sim("base", &["a", "b"], |_| ()).agent("codex", [block("Say why."), pass()]);
    assert_eq!(sim.drive(), Converged);
    let in_clones = sim.world.ran.iter().filter(|(log, _)| log.starts_with("clone/"));
    assert_eq!(Vec::from_iter(in_clones.map(|(_, word)| word)), ["b"]);
}

#[test]
fn another_run_proves_the_same_tree_only_if_it_is_asked_to() {
    let mut first = sim("base", &["a"], |_| ());
    assert_eq!(first.drive(), Converged);
    for is_fresh in [false, true] {
        let mut second = sim("base", &["a"], |settings| settings.fresh = is_fresh);
        second.world.stored = first.world.stored.clone();
        second.world.clock.set(first.world.clock.get());
        assert_eq!((second.drive(), second.world.clones.len()), (Converged, usize::from(is_fresh)));
        assert_eq!(in_the_evidence(&second).1.contains("an earlier fresh clone"), !is_fresh);
    }
}

#[test]
fn a_flake_in_a_clone_is_tried_again_in_another_and_named() {
    let mut plain = sim("base", &["a"], |_| ());
    plain.world.fails_in_clone = |number| number == 1;
    assert_eq!((plain.drive(), &*plain.steps()), (Converged, "icr"));
    assert_eq!(plain.world.clones, ["a", "base", "a"]);
    assert!(plain.record().detail.contains("is flaky"));

    let mut sim = named("base", &["a"]);
    sim.world.suite.chance.insert(("two", "a"), vec![false, true]);
    assert_eq!((sim.drive(), sim.record().tests.unwrap().flaky.len()), (Converged, 1));
}

#[test]
fn a_project_that_fails_in_any_clone_stops_for_its_user_and_loses_nothing() {
    let mut sim = sim("base", &["a"], |_| ());
    sim.world.fails_in_clone = |_| true;
    assert_eq!((sim.drive(), sim.record().cause), (StepFailed, Some(Cause::Setup)));
    assert!(sim.record().detail.contains("even without the work"));
    assert_eq!(sim.resume(|_| ()), StepFailed);

    sim.world.fails_in_clone = |_| false;
    assert_eq!((sim.resume(|_| ()), sim.world.calls.len()), (Converged, 2));
}

#[test]
fn without_the_clone_the_outcome_promises_less() {
    let mut sim = named("base", &["a ^one"]);
    assert_eq!(sim.drive(), Stalled);
    let clones = sim.world.clones.len();
    assert_eq!(sim.resume(|settings| settings.fresh_clone = false), Converged);
    assert_eq!((sim.world.clones.len(), in_the_evidence(&sim).0), (clones, None));
    assert!(sim.record().detail.contains("not in a fresh clone"));
}

#[test]
fn in_place_the_clone_counts_wherever_it_can_be_set_up() {
    let in_place = |edits| sim("base", edits, |settings| settings.in_place = true);
    assert_eq!(in_place(&["installs"]).drive(), Stalled);

    let mut sim = in_place(&["a"]);
    sim.world.fails_in_clone = |_| true;
    assert_eq!((sim.drive(), in_the_evidence(&sim).0), (Converged, None));
    assert!(sim.record().detail.contains("not in a fresh clone"));
}

#[test]
fn a_test_that_the_work_fixed_only_in_the_workspace_is_no_old_failure() {
    for from in ["base !one", "base !one !two"] {
        let still_broken = if from.contains("!two") { "a ^one !two" } else { "a ^one" };
        let mut sim = sim(from, &[still_broken], |settings| {
            settings.checks = vec![CHECK.into()];
            settings.known_failures = KnownFailures::Allow;
        });
        assert_eq!(sim.drive(), Stalled, "{from}");
        assert_eq!(sim.record().tests.unwrap().broken, ["tests/test_named.py::test_one"]);
    }
}

#[test]
fn a_test_that_fails_in_every_clone_is_an_old_failure() {
    let mut sim = named("base ^two", &["a ^two"]);
    assert_eq!((sim.drive(), &*sim.steps()), (AwaitingApproval, "icr"));
    assert_eq!(sim.record().waiting.unwrap().tests, ["tests/test_named.py::test_two"]);
    assert!(
        sim.record().notes.concat().contains("pass in the workspace, and fail in a fresh clone")
    );
}

#[test]
fn a_test_that_a_clone_skips_counts_only_if_the_base_runs_it_there() {
    let mut skipped_in_ci = named("base %two", &["a %two"]);
    assert_eq!(skipped_in_ci.drive(), Converged);
    assert!(skipped_in_ci.record().caveats().is_empty());

    let mut hides = named("base", &["a %two"]);
    assert_eq!(hides.drive(), Stalled);
    assert!(hides.record().detail.contains("tests did not run: `test_two`"));
}

#[test]
fn tests_that_skip_themselves_in_ci_are_proven_in_a_second_clone() {
    let mut sound = named("base !two ?two", &["a ?two"]);
    assert_eq!((sound.drive(), sound.record().tests.unwrap().fixed.len()), (Converged, 1));
    assert_eq!(sound.world.clones, ["a ?two"; 2]);
    assert_eq!(named("base ?two", &["a ?two ^two"]).drive(), Stalled);
}

#[test]
fn a_new_test_has_to_run_in_the_clone() {
    let mut sim = named("base", &["a +four %four"]);
    assert_eq!(sim.drive(), Stalled);
    assert!(sim.record().detail.contains("tests did not run: `test_four`"));
}

#[test]
fn work_is_not_tested_if_a_clone_skips_every_test() {
    let mut sim = named("base %one %two %three", &["a %one %two %three"]);
    assert_eq!((sim.drive(), sim.record().checked), (Converged, false));
}

#[test]
fn with_no_setup_a_new_dependency_stops_the_run_for_its_user() {
    let mut sim = sim("base", &["manifest installs"], |_| ());
    assert_eq!((sim.drive(), sim.record().cause), (StepFailed, Some(Cause::Setup)));
    assert!(sim.record().detail.contains("give a `setup`") && sim.calls(Implementer).len() == 1);
}

#[test]
fn a_turn_after_the_last_stage_is_reviewed() {
    let mut sim = sim("base", &["a", "b"], |settings| settings.approve = vec!["result".into()]);
    assert_eq!(sim.drive(), AwaitingApproval);
    sim.world.stored.clear();
    sim.world.fails_in_clone = |number| number == 2 || number == 4;
    let reload = |settings: &mut Settings| {
        settings.workspace.copy = vec![".env".into()];
        settings.known_failures = KnownFailures::Allow;
    };
    assert_eq!((sim.resume(reload), &*sim.steps()), (AwaitingApproval, "icrcicr"));
}

#[test]
fn a_tick_is_kept_only_if_it_passes_in_a_clone() {
    let hidden = Play { edit: Edit::Named("installs"), ..scoring(99.0) };
    for keys in [json!({}), json!({"score_cmd": "sh score.sh"})] {
        let mut sim = ticks::Sim::new(keys, vec![hidden.clone(), scoring(99.0)]);
        let dropped = sim.tick().unwrap().record;
        assert_eq!(dropped.outcome, TickOutcome::Reverted);
        assert!(dropped.reason.contains("fails in a fresh clone"), "{}", dropped.reason);
        assert_eq!(sim.tick().unwrap().record.outcome, TickOutcome::Kept);
        let next_turn = sim.world.calls.iter().rfind(|call| call.role == Implementer).unwrap();
        assert!(next_turn.prompt.contains("The workspace hid it"));
    }
}
