//! What holds wherever a set's process is killed, and killed again while it is resumed.

use std::collections::{BTreeMap, BTreeSet};

use loope_core::Role;
use loope_core::agent::FailureKind;
use loope_core::record::StopReason;
use loope_core::step::Step;
use proptest::prelude::*;

use super::process::{Blow, KILLED};
use super::sim::*;

#[derive(Clone, Debug)]
struct Case {
    tries: u32,
    best_of: u32,
    max_iters: u32,
    /// The number of calls that reaches the cap.
    cap: Option<u32>,
    is_the_cap_on_tokens: bool,
    seed: u64,
}

prop_compose! {
    fn case()(
        (tries, best_of) in prop::sample::select(&[(2, 1), (3, 1), (1, 2), (2, 2), (1, 3)][..]),
        max_iters in 1..3u32,
        cap in proptest::option::weighted(0.4, 1..8u32),
        is_the_cap_on_tokens: bool,
        seed: u64,
    ) -> Case {
        Case { tries, best_of, max_iters, cap, is_the_cap_on_tokens, seed }
    }
}

/// Depends on nothing that a kill could change, and never calls for a retry. So a second call for one
/// step is always a repeated one.
fn behave(seed: u64, number: u32, step: &Step) -> Reply {
    let roll = |salt, sides| mix(&[mix(&[number.into(), step.plan.id.into(), seed]), salt]) % sides;
    match (roll(0, 19), step.plan.role) {
        (0, _) => fail(FailureKind::TimedOut),
        (1, _) => fail(FailureKind::Login),
        (2, Role::Implementer) => ask("Which?"),
        (_, Role::Implementer) => {
            let marks = ["!one", "!five", "+five", "!five +six", "+five !six"][roll(1, 5) as usize];
            edit(&format!("work{number}.{} {marks}", step.plan.iteration))
        }
        (2..6, _) => block("It leaks"),
        _ => pass(),
    }
}

fn set_for(case: &Case) -> SimSet {
    let set = SimSet::new(|s| {
        s.tries = Some(case.tries);
        s.best_of = Some(case.best_of);
        s.max_iters = case.max_iters;
        if case.is_the_cap_on_tokens {
            s.max_tokens = case.cap.map(|calls| u64::from(calls) * 100);
        } else {
            s.max_cost = case.cap.map(|calls| f64::from(calls) * COST);
        }
    });
    let seed = case.seed;
    set.with_named_tests("base")
        .behaving(move |number, step| behave(seed, number, step))
        .picking(|_| say(r#"{"pick": "B"}"#))
}

/// A candidate's number and a step's id. `None` is the pick among them, of which one is enough.
type StepKey = Option<(u32, u32)>;

/// The steps whose agent has been called, and whose journal does not say what came of that.
fn in_flight(set: &SimSet) -> BTreeSet<StepKey> {
    let mut steps = BTreeSet::new();
    for (number, run) in (1..).zip(set.runs.borrow().iter()) {
        let own = run.sim.state.steps.iter().filter(|it| it.is_in_flight() && it.agent().is_some());
        steps.extend(own.map(|step| Some((number, step.plan.id))));
        let last = run.sim.journal.lines.last().unwrap();
        if last.contains(r#""part":"attempt_started""#) {
            steps.insert(None);
        }
    }
    steps
}

/// Kills the set at each of the `moments`, and resumes it until it has an outcome. Returns each step
/// that a kill has found in flight, once for each such kill.
fn play(set: &SimSet, moments: [usize; 2], are_answers_lost: bool) -> Vec<StepKey> {
    let mut cut_off = Vec::new();
    for moment in moments.into_iter().chain([0]) {
        set.process.blow.set(Some((moment, Blow::Kill)));
        let is_new = set.runs.borrow().is_empty();
        let ended = if is_new { set.try_begin() } else { set.try_resume(None, |_| ()) };
        let Err(error) = ended else { break };
        assert_eq!(error.0, KILLED);
        if set.settled().is_some() {
            break;
        }
        cut_off.extend(in_flight(set));
        if are_answers_lost {
            set.runs.borrow_mut().iter_mut().for_each(|run| run.sim.world.forget_transcripts());
        }
    }
    cut_off
}

fn calls_by_step(set: &SimSet) -> BTreeMap<StepKey, usize> {
    let mut calls = BTreeMap::new();
    for call in set.paid() {
        *calls.entry(call.candidate.map(|number| (number, call.step))).or_default() += 1;
    }
    calls
}

fn result(set: &SimSet) -> (StopReason, String, Vec<StopReason>, Vec<String>) {
    let outcome = set.outcome();
    let disagreements = outcome.disagreements.iter().map(|it| it.sentence()).collect();
    (outcome.stop_reason, outcome.lead, set.endings(), disagreements)
}

/// Each case is killed at every so many of its moments, and cases begin to count at different ones.
const STRIDE: usize = 11;

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn after_kills_nothing_is_paid_for_twice_and_the_caps_hold(
        case in case(), first in 1..=STRIDE, later in 1..20usize, are_answers_lost: bool,
    ) {
        let whole = set_for(&case);
        whole.begin();
        for moment in (first..=whole.process.moments.get()).step_by(STRIDE) {
            let set = set_for(&case);
            let cut_off = play(&set, [moment, moment + later], are_answers_lost);

            let records = set.records();
            let numbers = Vec::from_iter(records.iter().map(|run| run.set.as_ref().unwrap().number));
            prop_assert_eq!(&numbers, &Vec::from_iter(1..=numbers.len() as u32), "at {}", moment);
            prop_assert!(numbers.len() as u32 <= case.tries * case.best_of, "at {moment}");

            for (step, calls) in calls_by_step(&set) {
                let kills = cut_off.iter().filter(|it| **it == step).count();
                prop_assert!(calls <= 1 + kills, "{step:?} is repeated after a kill at {moment}");
            }

            // What a call has cost is known only from its answer.
            let unknown = if are_answers_lost { cut_off.len() } else { 0 };
            let counted = set.outcome().usage.total_tokens() as usize / 100;
            let paid = set.paid().len();
            prop_assert!((counted..=counted + unknown).contains(&paid), "at {moment}");
            match case.cap {
                // One call short of the cap, each candidate may begin another.
                Some(cap) => prop_assert!(counted as u32 <= cap - 1 + case.best_of, "at {moment}"),
                None => prop_assert_eq!(result(&set), result(&whole), "at {}", moment),
            }
        }
    }
}

#[test]
fn the_random_sets_reach_every_ending_and_a_comparison() {
    let mut reached = BTreeSet::new();
    for seed in 0..60 {
        let cap = (seed % 4 == 0).then_some(2);
        let case =
            Case { tries: 1, best_of: 2, max_iters: 1, cap, is_the_cap_on_tokens: false, seed };
        let set = set_for(&case);
        reached.insert(set.begin().as_str());
        if !set.outcome().disagreements.is_empty() {
            reached.insert("disagreement");
        }
    }
    for wanted in ["awaiting_approval", "budget", "converged", "disagreement", "step_failed"] {
        assert!(reached.contains(wanted), "{reached:?}");
    }
}
