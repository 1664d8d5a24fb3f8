//! The gates as units: each has its own entry in the journal.

use loope_core::record::StopReason::{Converged, Interrupted};
use loope_core::run::Event;
use serde_json::json;

use crate::runs::sim::*;

/// Two gates run a check on this work: one for the edited test, and one for the new source.
fn run_with_two_busy_gates() -> Sim {
    let sim = Sim::new(|settings| {
        settings.allow_test_changes = true;
        settings.no_baseline = true;
    });
    sim.agent("claude", [edit("cheat read")])
}

/// The logs of the checks that the gates ran, in order.
fn gate_checks(sim: &Sim) -> Vec<&str> {
    sim.world.ran.iter().filter_map(|(log, _)| log.strip_prefix("gates/1/")).collect()
}

fn gates_in_the_journal(sim: &Sim) -> Vec<String> {
    let entries = read(&sim.journal.lines).into_iter();
    let gates = entries.filter(|entry| matches!(entry.event, Event::GateEnded(_)));
    gates.map(|entry| json!(entry)["result"]["gate"].as_str().unwrap().into()).collect()
}

#[test]
fn a_fault_repeats_only_the_gate_that_was_running() {
    let mut whole = run_with_two_busy_gates();
    assert_eq!(whole.drive(), Converged);
    let checks = gate_checks(&whole);
    assert_eq!(
        checks,
        ["original-tests-check-1-", "original-tests-check-1-again-", "witness-check-1-"]
    );

    let mut resumed_between_gates = 0;
    for fault in (1..=whole.world.acts).flat_map(|at| [(at, Fault::Error), (at, Fault::Cancel)]) {
        let mut sim = run_with_two_busy_gates();
        sim.world.fault = Some(fault);
        if matches!(sim.try_drive(), Err(_) | Ok(Interrupted)) {
            let first_has_ended = !gates_in_the_journal(&sim).is_empty();
            let has_more_to_run = gates_in_the_journal(&sim) != gates_in_the_journal(&whole);
            sim.world.ran.clear();
            sim.resume(|_| ());
            if first_has_ended && has_more_to_run {
                resumed_between_gates += 1;
                assert!(!gate_checks(&sim).contains(&checks[0]), "{fault:?}");
            }
        }
        assert_eq!(gates_in_the_journal(&sim), gates_in_the_journal(&whole), "{fault:?}");
        assert_eq!(sim.record().evidence, whole.record().evidence, "{fault:?}");
    }
    assert!(resumed_between_gates > 0);
}
