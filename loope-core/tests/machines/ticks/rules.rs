use std::time::Duration;

use loope_core::Role;
use loope_core::agent::FailureKind;
use loope_core::host::Now;
use loope_core::loops::TickOutcome::{Failed, Kept, Reverted};
use loope_core::loops::{self, Definition, Due, HaltReason, LoopStatus, Runner};
use serde_json::json;

use super::sim::{Edit, Play, Sim, scoring};
use crate::replies::limited_until;

const SCORER: &str = "sh score.sh";

#[test]
fn a_measured_score_must_beat_the_base_by_more_than_the_least_gain() {
    let keys = json!({"score_cmd": SCORER, "min_gain": 1, "max_iterations": 5});
    let mut sim = Sim::new(keys, [9.0, 10.0, 11.0, 11.5, 12.0].map(scoring).into());
    assert_eq!(sim.run(), [Reverted, Reverted, Reverted, Kept, Reverted]);
    assert_eq!((&*sim.store.state.tree, sim.halt()), ("4", Some(HaltReason::MaxIterations)));
    assert_eq!(sim.world.calls.iter().filter(|call| call.role == Role::Verifier).count(), 1);
}

#[test]
fn the_verifier_can_block_a_measured_gain() {
    let plays = vec![Play { verdict: "block", ..scoring(20.0) }, scoring(11.0)];
    let mut sim = Sim::new(json!({"score_cmd": SCORER, "max_iterations": 2}), plays);
    assert_eq!(sim.run(), [Reverted, Kept]);
}

#[test]
fn the_bases_noise_is_measured_unasked() {
    let keys = json!({"score_cmd": SCORER, "max_iterations": 2});
    let mut sim = Sim::new(keys, [11.0, 14.0].map(scoring).into());
    sim.script.borrow_mut().base.scores = vec![9.0, 10.0, 11.0];
    assert_eq!(sim.run(), [Reverted, Kept]);
}

#[test]
fn a_tick_may_uncover_failures_as_it_gets_the_tests_to_load() {
    let words = ["!one !two !three", "!three", "!two", ""];
    let plays = words.map(|word| Play { edit: Edit::Named(word), ..scoring(1.0) });
    let mut sim =
        Sim::new(json!({"checks": crate::named::CHECK, "max_iterations": 4}), plays.into());
    sim.script.borrow_mut().base.edit = Edit::Named("unbuilt");
    assert_eq!(sim.run(), [Reverted, Kept, Reverted, Kept]);
}

#[test]
fn a_tick_is_kept_if_it_fixes_a_test_and_breaks_none() {
    let words = ["!one !two", "!two !three", "!two ~three", "!two =one =two", "!two", "!one", ""];
    let plays = words.map(|word| Play { edit: Edit::Named(word), ..scoring(1.0) });
    let keys = json!({"checks": crate::named::CHECK, "max_iterations": 7, "plateau": 9});
    let mut sim = Sim::new(keys, plays.into());
    sim.script.borrow_mut().base.edit = Edit::Named("!one !two");
    assert_eq!(sim.run(), [Reverted, Reverted, Reverted, Reverted, Kept, Reverted, Kept]);
}

#[test]
fn a_gain_within_the_spread_of_the_runs_is_noise() {
    let runs = |scores: [f64; 3]| Play { scores: scores.into(), ..scoring(0.0) };
    let keys = json!({"score_cmd": SCORER, "score_runs": 3, "minimize": true, "max_iterations": 2});
    let mut sim = Sim::new(keys, vec![runs([1.0, 8.0, 9.0]), runs([7.5, 8.0, 8.5])]);
    assert_eq!(sim.run(), [Reverted, Kept]);
    assert_eq!(sim.store.state.history[1].score, Some(8.0));
}

#[test]
fn an_agents_score_need_only_be_no_worse_but_a_tie_is_a_plateau() {
    let mut sim = Sim::new(json!({"plateau": 3}), [5.0, 5.0, 4.0, 5.0].map(scoring).into());
    assert_eq!(sim.run(), [Kept, Kept, Reverted, Kept]);
    assert_eq!(sim.halt(), Some(HaltReason::Plateau));
    sim.store.state.resume(&sim.config);
    assert!(sim.may_tick());
}

#[test]
fn done_counts_only_while_the_checks_pass() {
    let done = |edit| Play { edit, decision: "done", ..scoring(11.0) };
    let plays = [Edit::Nothing, Edit::BreaksTheCheck, Edit::BendsATest, Edit::Sound].map(done);
    let mut sim = Sim::new(json!({}), plays.into());
    sim.script.borrow_mut().base.edit = Edit::BreaksTheCheck;
    assert_eq!(sim.run(), [Reverted, Reverted, Reverted, Kept]);
    assert_eq!(sim.halt(), Some(HaltReason::Done));
}

#[test]
fn only_three_failures_in_a_row_halt_it() {
    let fails = || Play { fault: Some((Role::Implementer, FailureKind::Other)), ..scoring(1.0) };
    let plays = vec![fails(), fails(), scoring(1.0), fails(), fails(), fails()];
    let mut sim = Sim::new(json!({}), plays);
    assert_eq!(sim.run(), [Failed, Failed, Kept, Failed, Failed, Failed]);
    assert_eq!(sim.halt(), Some(HaltReason::Failures));
}

#[test]
fn a_base_without_a_score_is_measured_again_before_anything_is_kept() {
    let unscored = Play { scores: Vec::new(), ..scoring(0.0) };
    let mut sim = Sim::new(json!({"score_cmd": SCORER}), vec![unscored.clone(), scoring(9.0)]);
    sim.script.borrow_mut().base = unscored;
    assert_eq!(sim.tick().unwrap().record.outcome, Failed);
    sim.script.borrow_mut().base = scoring(10.0);
    assert_eq!(sim.tick().unwrap().record.outcome, Reverted);
}

#[test]
fn an_interrupted_tick_is_paid_for_and_not_counted() {
    let cut = Play { fault: Some((Role::Orchestrator, FailureKind::Interrupted)), ..scoring(1.0) };
    let mut sim = Sim::new(json!({}), vec![cut]);
    assert_eq!(sim.tick(), None);
    assert_eq!((sim.store.state.iteration_count, sim.store.state.ledger.total.calls), (0, 3));
}

#[test]
fn the_next_tick_is_told_the_focus_the_history_and_what_broke() {
    let broken = Play { edit: Edit::BreaksTheCheck, ..scoring(1.0) };
    let mut sim = Sim::new(json!({}), vec![scoring(7.0), broken]);
    let third = (0..3).map(|_| sim.tick().unwrap()).last().unwrap();
    let prompt = &sim.world.calls.iter().rfind(|call| call.role.writes()).unwrap().prompt;
    assert!(prompt.starts_with("You are the implementer"));
    for words in ["Improve it", "After 2", "Tick 1, kept (it scores 7)", "failure on 2 red"] {
        assert!(prompt.contains(words), "{words}: {prompt}");
    }
    assert_eq!(third.failing_output, "failure on 2 red");
}

#[test]
fn a_stray_key_in_outputs_does_not_hide_the_retention() {
    let file = r#"{"goal": "x", "outputs": {"note": "keep these", "Retention": 500}}"#;
    let definition = Definition::parse("loop.json", file).unwrap();
    assert_eq!((definition.retention.groups(), definition.warnings.len()), (500, 1));
}

#[test]
fn a_failing_setup_halts_it_with_the_reason_and_costs_no_tick() {
    let mut sim = Sim::new(json!({}), vec![scoring(1.0)]);
    sim.world.setup_failure = Some("the setup command failed".into());
    assert_eq!((sim.tick(), sim.world.calls.len(), sim.may_tick()), (None, 0, false));
    let record = sim.record();
    assert_eq!((record.status, record.exit_code()), (LoopStatus::Halted, 1));
    assert!(record.detail.starts_with("the setup command failed; correct"));
    assert_eq!(record.iteration_count, 0);
    assert_eq!(sim.store.log, [format!("halted: failures: {}", record.detail)]);
    sim.store.state.resume(&sim.config);
    assert_eq!(sim.tick().unwrap().record.outcome, Kept);
}

#[test]
fn a_refusal_is_news_once_and_lifts_itself_but_a_failure_needs_a_person() {
    for lifts in [true, false] {
        let mut sim = Sim::new(json!({}), vec![scoring(1.0)]);
        let end = |error| loops::Runner::new(1).end(&mut sim.store, Some(error), lifts).is_news;
        let news = ["a", "a", "b"].map(end);
        assert_eq!((news, sim.store.log.len()), ([true, false, true], 2));
        assert_eq!((sim.record().halt_reason, sim.may_tick()), (Some(HaltReason::Failures), lifts));
        let state = sim.store.state.clone();
        loops::lift_refusal(&mut sim.store, &state).unwrap();
        assert_eq!(sim.record().status == LoopStatus::Idle, lifts);
    }
}

#[test]
fn a_wait_that_would_pass_the_time_cap_halts_it_until_the_cap_is_raised() {
    let mut sim = Sim::new(json!({"max_time": "10m"}), vec![scoring(1.0)]);
    sim.world.agents = Box::new(|_| limited_until(3_600));
    assert_eq!((sim.run(), sim.halt()), (vec![Failed], Some(HaltReason::Budget)));
    assert_eq!((sim.world.calls.len(), sim.record().elapsed_ms), (1, 1_000));
    sim.config.settings.max_time = Some(Duration::from_secs(7_200));
    assert!(sim.may_tick());
}

#[test]
fn a_runner_rests_between_ticks_and_not_after_its_last() {
    let (sim, mut runner) = (Sim::new(json!({"interval": 5}), Vec::new()), Runner::new(2));
    let next = [(); 4].map(|()| runner.next(&sim.store.state, &sim.config, &Now::default()));
    assert_eq!(next, [Due::Tick, Due::Rest(Duration::from_secs(5)), Due::Tick, Due::Stop]);
}

#[test]
fn a_refusal_never_hides_why_a_loop_has_halted() {
    let mut sim = Sim::new(json!({"max_iterations": 1}), vec![scoring(1.0)]);
    sim.tick();
    let runner = loops::Runner::new(1);
    runner.end(&mut sim.store, Some("a typo"), true);
    assert_eq!(sim.record().halt_reason, Some(HaltReason::MaxIterations));

    runner.end(&mut sim.store, Some("setup failed"), false);
    runner.end(&mut sim.store, Some("a typo"), true);
    assert_eq!(sim.record().detail, "setup failed");
}
