//! When `setup` runs in a workspace, and what stays in the checkout.

use loope_core::Role;
use loope_core::record::Cause;
use loope_core::record::StopReason::{Converged, Interrupted, StepFailed};

use crate::runs::sim::*;

fn with_setup(command: &str, edits: &[&str]) -> Sim {
    let sim = Sim::new(|settings| settings.workspace.setup = Some(command.into()));
    sim.agent("claude", edits.iter().map(|word| edit(word)).collect::<Vec<_>>())
}

/// The edits on which `setup` ran in a workspace, in order.
fn setups(sim: &Sim) -> Vec<&str> {
    let runs = sim
        .world
        .ran
        .iter()
        .filter(|(log, _)| log.ends_with("setup-") && !log.starts_with("clone/"));
    runs.map(|(_, word)| word.as_str()).collect()
}

fn uninstalls(sim: &Sim) -> usize {
    sim.world.done.iter().filter(|done| **done == "uninstall").count()
}

#[test]
fn a_setup_that_only_installs_runs_again_only_for_a_changed_manifest() {
    let mut sim = with_setup("install", &["red", "a"]);
    assert_eq!((sim.drive(), setups(&sim)), (Converged, vec![BASE]));

    let mut sim = with_setup("install", &["manifest"]);
    assert_eq!((sim.drive(), setups(&sim)), (Converged, vec![BASE, "manifest"]));
    assert_eq!(uninstalls(&sim), 1);
}

#[test]
fn a_setup_that_builds_runs_again_for_each_tree_and_keeps_the_dependencies() {
    let mut sim = with_setup("build", &["red", "a"]);
    assert_eq!((sim.drive(), setups(&sim)), (Converged, vec![BASE, "red", "a"]));
    assert_eq!(uninstalls(&sim), 0);
}

#[test]
fn a_gate_that_only_leaves_new_tests_out_uses_the_build_of_the_work() {
    let sim = Sim::starting(|start| {
        start.base = base("base");
        start.settings.checks = vec![crate::named::CHECK.into()];
        start.settings.workspace.setup = Some("build".into());
    });
    let sim = sim.agent("claude", [edit("a +four"), edit("b +four")]);
    let mut sim = sim.agent("codex", [block("Say why."), pass()]);
    assert_eq!((sim.drive(), setups(&sim)), (Converged, vec!["base", "a +four", "b +four"]));
    assert_eq!(sim.world.ran.iter().filter(|(log, _)| log.contains("original-tests")).count(), 2);
}

#[test]
fn a_setup_that_fails_on_the_work_goes_back_to_the_implementer() {
    let mut sim = with_setup("build", &["unbuildable", "a"]);
    assert_eq!((sim.drive(), &*sim.steps()), (Converged, "icicr"));
    let prompt = sim.prompt(Role::Implementer, 1);
    assert!(prompt.contains("cannot build unbuildable") && prompt.contains("`setup` failed"));
}

#[test]
fn a_setup_that_fails_on_the_base_costs_no_agent_call() {
    let mut sim = Sim::starting(|start| {
        start.base = base("unbuildable");
        start.settings.workspace.setup = Some("build".into());
    });
    assert_eq!((sim.drive(), sim.world.calls.len()), (StepFailed, 0));
    assert_eq!(sim.record().cause, Some(Cause::Setup));
    assert!(sim.record().detail.contains("the setup command `build` failed (exit 1)"));
}

#[test]
fn in_place_a_base_on_which_setup_fails_is_not_taken_for_one_without_tests() {
    let mut sim = Sim::starting(|start| {
        start.base = base("unbuildable");
        start.settings.in_place = true;
        start.settings.workspace.setup = Some("build".into());
    });
    while sim.steps() != "ic" {
        sim.advance().unwrap();
    }
    // The checkout has moved on, so the base now has to be run in a workspace.
    sim.world.stored.clear();
    assert!(sim.try_drive().unwrap_err().contains("the setup command `build` failed"));
    assert!(sim.world.stored.is_empty());
}

#[test]
fn a_run_with_setup_survives_a_fault_at_every_act() {
    let new = || with_setup("build", &["unbuildable", "manifest read"]);
    let mut whole = new();
    assert_eq!((whole.drive(), whole.record().checked), (Converged, true));
    for fault in (1..=whole.world.acts).flat_map(|at| [(at, Fault::Error), (at, Fault::Cancel)]) {
        let mut sim = new();
        sim.world.fault = Some(fault);
        if matches!(sim.try_drive(), Err(_) | Ok(Interrupted)) {
            sim.resume(|_| ());
        }
        let outcome = |sim: &Sim| (sim.record().checked, sim.record().tree, sim.world.calls.len());
        assert!(sim.record().converged, "{fault:?}");
        assert_eq!(outcome(&sim), outcome(&whole), "{fault:?}");
    }
}

#[test]
fn in_place_what_a_check_writes_stays_in_the_checkout_and_out_of_the_result() {
    let sim = Sim::new(|settings| {
        settings.in_place = true;
        settings.checks = vec!["stamp".into(), "make test".into()];
    });
    let mut sim = sim.agent("claude", [edit("a")]);
    assert_eq!(sim.drive(), Converged);
    let stamp = |tree: &str| sim.world.tree(tree)["stamp.txt"].clone();
    assert_eq!(stamp(sim.world.checkout.as_ref().unwrap()), "++");
    assert_eq!(stamp(&sim.record().tree), "");
}
