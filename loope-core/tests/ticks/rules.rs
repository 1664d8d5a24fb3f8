use loope_core::Role;
use loope_core::agent::FailureKind;
use loope_core::standing::TickOutcome::{Failed, Kept, Reverted};
use loope_core::standing::{Definition, HaltReason};
use serde_json::json;

use crate::sim::{Edit, Play, Sim, scoring};

const SCORER: &str = "sh score.sh";

#[test]
fn a_measured_score_must_beat_the_base_by_more_than_the_least_gain() {
    let keys = json!({"score_cmd": SCORER, "min_gain": 1, "max_iterations": 5});
    let mut sim = Sim::new(keys, [9.0, 10.0, 11.0, 11.5, 12.0].map(scoring).into());
    assert_eq!(sim.run(), [Reverted, Reverted, Reverted, Kept, Reverted]);
    assert_eq!((sim.state.tree.as_str(), sim.halt()), ("4", Some(HaltReason::MaxIterations)));
    assert!(sim.world.prompts.iter().all(|(role, _)| *role != Role::Verifier));
}

#[test]
fn a_gain_within_the_spread_of_the_runs_is_noise() {
    let runs = |scores: [f64; 3]| Play { scores: scores.into(), ..scoring(0.0) };
    let keys = json!({"score_cmd": SCORER, "score_runs": 3, "minimize": true, "max_iterations": 2});
    let mut sim = Sim::new(keys, vec![runs([1.0, 8.0, 9.0]), runs([7.5, 8.0, 8.5])]);
    assert_eq!(sim.run(), [Reverted, Kept]);
    assert_eq!(sim.state.history[1].score, Some(8.0));
}

#[test]
fn an_agents_score_need_only_be_no_worse_but_a_tie_is_a_plateau() {
    let mut sim = Sim::new(json!({"plateau": 3}), [5.0, 5.0, 4.0, 5.0].map(scoring).into());
    assert_eq!(sim.run(), [Kept, Kept, Reverted, Kept]);
    assert_eq!(sim.halt(), Some(HaltReason::Plateau));
    sim.state.resume(&sim.definition);
    assert!(sim.may_tick());
}

#[test]
fn done_counts_only_while_the_checks_pass() {
    let done = |edit| Play { edit, decision: "done", ..scoring(11.0) };
    let plays = [Edit::Nothing, Edit::BreaksTheCheck, Edit::BendsATest, Edit::Sound].map(done);
    let mut sim = Sim::new(json!({}), plays.into());
    sim.world.base.edit = Edit::BreaksTheCheck;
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
    sim.world.base = unscored;
    assert_eq!(sim.tick().unwrap().record.outcome, Failed);
    sim.world.base = scoring(10.0);
    assert_eq!(sim.tick().unwrap().record.outcome, Reverted);
}

#[test]
fn an_interrupted_tick_is_paid_for_and_not_counted() {
    let cut = Play { fault: Some((Role::Orchestrator, FailureKind::Interrupted)), ..scoring(1.0) };
    let mut sim = Sim::new(json!({}), vec![cut]);
    assert_eq!(sim.tick(), None);
    assert_eq!((sim.state.iteration_count, sim.state.ledger.total.calls), (0, 3));
}

#[test]
fn the_next_tick_is_told_the_focus_the_history_and_what_broke() {
    let broken = Play { edit: Edit::BreaksTheCheck, ..scoring(1.0) };
    let mut sim = Sim::new(json!({}), vec![scoring(7.0), broken]);
    let third = (0..3).map(|_| sim.tick().unwrap()).last().unwrap();
    let (_, prompt) = sim.world.prompts.iter().rfind(|(role, _)| role.writes()).unwrap();
    assert!(prompt.starts_with("You are the implementer"));
    for words in ["Improve it", "After 2", "Tick 1, kept (it scores 7)", "output on tree 2"] {
        assert!(prompt.contains(words), "{words}: {prompt}");
    }
    assert_eq!(third.fixed_output, "output on tree 2");
}

#[test]
fn a_stray_key_in_outputs_does_not_hide_the_retention() {
    let file = r#"{"goal": "x", "outputs": {"note": "keep these", "Retention": 500}}"#;
    let definition = Definition::parse("loop.json", file).unwrap();
    assert_eq!((definition.retention.groups(), definition.warnings.len()), (500, 1));
}
