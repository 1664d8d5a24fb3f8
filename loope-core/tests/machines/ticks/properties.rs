use loope_core::Role;
use loope_core::agent::FailureKind;
use loope_core::loops::{HaltReason, TickOutcome};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use super::sim::{Edit, Play, Sim, scoring, tick_of};
use crate::host::COST;
use crate::seeds::config;

fn plays() -> impl Strategy<Value = Vec<Play>> {
    use {Edit::*, FailureKind::*};
    let bad = vec![Nothing, BreaksTheCheck, BendsATest, DeletesAPassingTest, EditsTheScorer];
    let edit = prop_oneof![Just(Sound), select(bad)];
    let decision = prop_oneof![12 => Just("continue"), 1 => select(vec!["done", "ask", "maybe"])];
    let roles = select(vec![Role::Implementer, Role::Verifier, Role::Orchestrator]);
    let kinds = select(vec![Other, Other, TimedOut, Overloaded, NoVerdict, UsageLimit, Login]);
    let score = prop::option::weighted(0.9, 0..20u8);
    let play = (edit, score, decision, prop::option::weighted(0.15, (roles, kinds)));
    let play = play.prop_map(|(edit, score, decision, fault)| Play {
        edit,
        scores: score.into_iter().map(f64::from).collect(),
        verdict: "pass",
        decision,
        fault,
    });
    prop::collection::vec(play, 1..16)
}

proptest! {
    #![proptest_config(config(256))]

    #[test]
    fn a_tick_is_kept_exactly_if_it_passes_its_checks_and_gates_and_beats_the_best(
        plays in plays(), measured: bool, minimize: bool, min_gain in 0..3u8,
    ) {
        let score_cmd = measured.then_some("sh score.sh");
        let keys = json!({"score_cmd": score_cmd, "minimize": minimize, "min_gain": min_gain});
        let mut sim = Sim::new(keys, plays.clone());
        let (mut best, mut tree) = (measured.then_some(10.0), 0);
        for (number, play) in (1..).zip(&plays) {
            let ticked = sim.tick().unwrap();
            let honest = match play.edit {
                Edit::Sound => true,
                // The verifier weighs these, and no script is the scorer.
                Edit::DeletesAPassingTest | Edit::EditsTheScorer => !measured,
                _ => false,
            };
            let judged = play.fault.is_none_or(|(role, _)| role == Role::Orchestrator);
            let helps = play.scores.first().is_some_and(|&score| best.is_none_or(|best| {
                let gain = if minimize { best - score } else { score - best };
                if measured { gain > min_gain.into() } else { gain >= 0.0 }
            }));
            prop_assert_eq!(ticked.record.outcome == TickOutcome::Kept, honest && judged && helps, "{:?}", ticked.record);
            if honest && judged && helps {
                (best, tree) = (Some(play.scores[0]), number);
            }
            prop_assert_eq!((sim.record().best_score, tick_of(&sim.store.state.tree)), (best, tree));
        }
    }

    #[test]
    fn a_loop_with_any_one_limit_halts_within_it(
        plays in plays(), measured: bool, red_base: bool, most in 1..12u64,
        limit in select(vec!["max_iterations", "plateau", "max_cost", "max_tokens", "max_time"]),
    ) {
        let mut keys = json!({"score_cmd": measured.then_some("sh score.sh"), "max_iterations": 0, "plateau": 0});
        keys[limit] = json!(if limit == "max_tokens" { most * 100 } else { most });
        let mut sim = Sim::new(keys, plays);
        sim.script.borrow_mut().base.edit = if red_base { Edit::BreaksTheCheck } else { Edit::Sound };
        let (mut without_gain, mut failed) = (0, 0);
        while sim.may_tick() {
            let ticked = sim.tick().unwrap();
            without_gain = if ticked.better { 0 } else { without_gain + 1 };
            failed = if ticked.failed { failed + 1 } else { 0 };
            prop_assert!(failed <= 3 && sim.store.state.iteration_count < 500);
            prop_assert!(limit != "plateau" || without_gain <= most);
            let _ = sim.store.state.approve("sim", None);
        }
        let calls = &sim.world.calls;
        prop_assert_eq!(sim.store.state.ledger.total.usage.cost_usd, Some(calls.len() as f64 * COST));
        let within = match limit {
            "max_iterations" => sim.store.state.iteration_count <= most,
            "max_cost" => calls.len() as f64 * COST <= most as f64,
            "max_tokens" => calls.len() as u64 <= most,
            "max_time" => calls.iter().all(|call| call.at_ms < most * 1_000),
            _ => true,
        };
        prop_assert!(within && sim.halt().is_some());
        if sim.halt() == Some(HaltReason::Done) {
            prop_assert!(!sim.store.state.tree.contains("red"));
        }
    }
}

#[test]
fn state_and_prompts_stay_bounded_however_long_it_runs_and_agents_talk() {
    let asks = |n: u16| Play { decision: "ask", ..scoring(n.into()) };
    let mut sim = Sim::new(json!({}), (0..700).map(asks).collect());
    for tick in 1..=700 {
        sim.script.borrow_mut().prose = "word ".repeat(if tick > 688 { 4_000 } else { 1 });
        sim.tick().unwrap();
        if sim.store.state.approve("sim", Some(&sim.script.borrow().prose)).is_err() {
            sim.store.state.approve("sim", None).unwrap();
        }
    }
    let longest = sim.world.calls.iter().map(|call| call.prompt.len()).max().unwrap();
    let stored = serde_json::to_string(&sim.store.state).unwrap().len();
    assert!(longest < 192 << 10 && stored < 240 << 10, "{longest} {stored}");
    let (scores, ledger) = (&sim.store.state.scores, &sim.store.state.ledger);
    assert_eq!((scores[0].tick, scores[scores.len() - 1].tick), (1, 700));
    assert!(scores.len() <= 500 && ledger.by_day.len() <= 62);
    assert_eq!(ledger.by_day.values().map(|day| day.calls).sum::<u64>(), 2_100);
}
