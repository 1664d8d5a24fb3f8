//! Failures, retries, caps and interruptions.

use std::time::Duration;

use loope_core::Role::{Implementer, Reviewer};
use loope_core::agent::{AgentRef, FailureKind};
use loope_core::record::{Cause, StepStatus, StopReason::*};
use loope_core::settings::Settings;

use super::sim::*;

fn turn_times(sim: &Sim) -> Vec<u64> {
    sim.calls(Implementer).iter().map(|call| call.at_ms).collect()
}

#[test]
fn a_check_that_cannot_start_or_a_failed_setup_costs_no_agent_call() {
    let mut sim = Sim::new(|s| s.checks = vec!["missing".into()]);
    assert_eq!((sim.drive(), sim.world.calls.len()), (StepFailed, 0));
    assert!(sim.record().detail.contains("`missing` cannot start"));
    assert_eq!(sim.resume(|_| ()), StepFailed);
    assert_eq!(sim.world.done, ["prepare", "baseline", "prepare", "baseline"]);

    let mut sim = Sim::new(|s| s.no_baseline = true);
    sim.world.setup_failure = Some("setup failed".into());
    assert_eq!((sim.drive(), sim.world.calls.len()), (StepFailed, 0));
    assert_eq!(sim.resume(|_| ()), Converged);
    assert!(!sim.world.done.contains(&"baseline"));
}

#[test]
fn a_final_failure_halts_with_its_edits_and_only_resume_retries_it() {
    for (kind, reason) in [
        (FailureKind::TimedOut, TimedOut),
        (FailureKind::Idle, TimedOut),
        (FailureKind::Login, StepFailed),
        (FailureKind::Budget, Budget),
    ] {
        let mut sim = Sim::new(|_| ()).agent("claude", [fail(kind).leaving("half"), edit("a")]);
        assert_eq!((sim.drive(), sim.world.calls.len()), (reason, 1));
        assert_eq!(sim.record().tree, "half");
        assert_eq!((sim.resume(|_| ()), &*sim.steps()), (Converged, "icr"));
        assert!(sim.prompt(Implementer, 1).contains("stopped part-way"));
    }
}

#[test]
fn a_missing_verdict_is_asked_for_once_more() {
    let mut sim = Sim::new(|_| ()).agent("codex", [say("Hm.")]);
    assert_eq!((sim.drive(), sim.calls(Reviewer).len()), (StepFailed, 2));

    let replies = [say("Hm."), fail(FailureKind::Overloaded), pass()];
    let mut sim = Sim::new(|_| ()).agent("codex", replies);
    assert_eq!(sim.drive(), Converged);
    let nudged = [0, 1, 2].map(|nth| sim.prompt(Reviewer, nth).contains("no clear verdict"));
    assert_eq!(nudged, [false, true, true]);
}

#[test]
fn overload_backs_off_uses_no_iteration_and_stays_in_the_ledger() {
    let mut turns = vec![fail(FailureKind::Overloaded); 4];
    assert_eq!(Sim::new(|_| ()).agent("claude", turns.clone()).drive(), StepFailed);
    let outage = [vec![fail(FailureKind::Overloaded); 30], vec![edit("a")]].concat();
    let mut sim = Sim::new(|_| ()).agent("claude", outage);
    assert!(sim.drive() == Converged && turn_times(&sim)[30] > 3_600_000);
    turns[3] = edit("a");
    let mut sim = Sim::new(|s| s.max_iters = 1).agent("claude", turns);
    assert_eq!((sim.drive(), turn_times(&sim)), (Converged, vec![0, 2_000, 5_000, 10_000]));
    let record = sim.record();
    assert_eq!(record.usage.cost_usd, Some(5.0 * COST));
    assert_eq!(record.steps[0].attempts.iter().filter(|charge| charge.retried).count(), 3);
}

#[test]
fn a_usage_limit_is_waited_out_within_the_caps() {
    let run = |set: fn(&mut Settings)| {
        let mut sim = Sim::new(set).agent("claude", [limited_until(3_600), edit("a")]);
        (sim.drive(), turn_times(&sim))
    };
    assert_eq!(run(|_| ()), (Converged, vec![0, 3_603_000]));
    assert_eq!(run(|s| s.max_wait = Duration::from_secs(60)), (StepFailed, vec![0]));
    assert_eq!(run(|s| s.max_time = Some(Duration::from_secs(60))), (Budget, vec![0]));
}

#[test]
fn a_fallback_takes_over_at_once() {
    let mut sim = Sim::new(|s| s.fallback = Some(AgentRef::new("gemini")))
        .agent("claude", [limited_until(9_999)])
        .agent("gemini", [edit("a")]);
    assert_eq!((sim.drive(), turn_times(&sim)), (Converged, vec![0, 1_000]));
    assert_eq!(sim.record().steps[0].agent, "gemini");
}

#[test]
fn limits_and_caps_that_other_runs_met_hold_here_too() {
    let mut sim = Sim::new(|_| ());
    sim.world.now.limited = vec![(AgentRef::new("claude"), 50_000)];
    assert_eq!((sim.drive(), turn_times(&sim)), (Converged, vec![50_000]));

    let mut sim = Sim::new(|_| ());
    sim.world.now.shared_cap = Some(Cause::MaxCost.because("the batch's cap is reached"));
    assert_eq!((sim.drive(), sim.world.calls.len()), (Budget, 0));
}

#[test]
fn each_cap_stops_the_next_agent_step_and_holds_across_resume() {
    let caps: [fn(&mut Settings); 3] = [
        |s| s.max_cost = Some(COST),
        |s| s.max_tokens = Some(100),
        |s| s.max_time = Some(Duration::from_secs(1)),
    ];
    for cap in caps {
        let mut sim = Sim::new(cap);
        assert_eq!((sim.drive(), &*sim.steps()), (Budget, "ic"));
        assert_eq!((sim.resume(|_| ()), sim.world.calls.len()), (Budget, 1));
        let lift = |s: &mut Settings| (s.max_cost, s.max_tokens, s.max_time) = (None, None, None);
        assert_eq!((sim.resume(lift), sim.world.calls.len()), (Converged, 2));
    }
}

#[test]
fn a_cap_does_not_undo_a_finished_run() {
    assert_eq!(Sim::new(|s| s.max_cost = Some(1.5 * COST)).drive(), Converged);
}

#[test]
fn an_interrupt_repeats_only_the_attempt_that_it_cut_off() {
    let mut sim = Sim::new(|s| s.reviewers = agents(&["codex", "gemini"]))
        .agent("gemini", [fail(FailureKind::Interrupted), pass()]);
    assert_eq!(sim.drive(), Interrupted);
    assert_eq!(sim.record().steps[3].status, StepStatus::Interrupted);
    assert_eq!(sim.resume(|_| ()), Converged);
    assert_eq!(sim.world.calls.iter().map(|call| call.step).collect::<Vec<_>>(), [1, 3, 4, 4]);
}

#[test]
fn the_implementer_hears_once_of_a_file_that_git_refuses() {
    let mut sim = Sim::new(|_| ()).agent("claude", [edit("a refused")]);
    assert_eq!((sim.drive(), &*sim.steps()), (Converged, "iicr"));
    assert!(sim.prompt(Implementer, 1).contains("big.bin (too large)"));
    assert!(sim.record().notes[0].contains("big.bin"));
}

#[test]
fn a_stall_names_the_finding_that_stays_open() {
    let mut sim = Sim::new(|_| ()).agent("codex", [block("It leaks")]);
    assert!(sim.drive() == Stalled && sim.record().detail.contains("F1 is open: It leaks"));
}
