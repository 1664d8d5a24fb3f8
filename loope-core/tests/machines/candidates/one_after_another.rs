//! `tries` and `implementers`: what buys a fresh start, and what that start is given.

use std::time::Duration;

use loope_core::Role;
use loope_core::agent::FailureKind;
use loope_core::record::{Cause, StopReason::*};
use loope_core::settings::Settings;

use super::process::Blow;
use super::sim::*;

fn three_tries(set: impl FnOnce(&mut Settings)) -> SimSet {
    SimSet::new(|s| {
        s.tries = Some(3);
        set(s);
    })
}

#[test]
fn each_way_of_being_stuck_buys_the_next_try_and_the_first_that_converges_wins() {
    for (turn, max_iters, ending) in [
        (edit("red"), 1, MaxIters),
        (edit("red"), 9, Stalled),
        (say("There is nothing to do."), 9, NoChange),
        (fail(FailureKind::TimedOut), 9, TimedOut),
    ] {
        let set = three_tries(|s| s.max_iters = max_iters).turns([turn, edit("right")]);
        assert_eq!(set.begin(), Converged);
        assert_eq!(set.endings(), [ending, Converged]);
        assert_eq!(set.outcome().sentence(), "Run 2 wins: it is the first that converged");
        assert_eq!(set.outcome().usage.cost_usd, Some(set.paid().len() as f64 * COST));
    }
}

#[test]
fn the_next_try_hears_what_failed_and_has_none_of_the_code() {
    let set = three_tries(|_| ()).behaving(|number, step| match (number, step.plan.role) {
        (1, Role::Implementer) => say("I used a lookup table.").leaving("dead-end"),
        (1, _) => block("It leaks a handle:\n```\nlet table = open();\n```"),
        _ => turn_or_pass(step, edit("right")),
    });
    assert_eq!(set.begin(), Converged);
    let turns = set.paid_turns();
    assert!(!turns[0].prompt.contains("It ended so"));
    let prompt = &turns[1].prompt;
    assert!(prompt.contains("It ended so") && prompt.contains("It leaks a handle"), "{prompt}");
    for of_the_first in ["dead-end", "lookup table", "let table"] {
        assert!(!prompt.contains(of_the_first), "{prompt}");
    }
    assert_eq!(set.runs.borrow()[1].sim.calls(Role::Implementer)[0].tree["data.txt"], BASE);
}

#[test]
fn with_no_try_left_the_one_that_got_furthest_stands_for_the_set() {
    let set = three_tries(|_| ()).behaving(|number, step| match (number, step.plan.role) {
        (2, Role::Implementer) => edit("green"),
        (_, Role::Implementer) => edit("red"),
        _ => block("It leaks"),
    });
    assert_eq!(set.begin(), MaxIters);
    assert_eq!(set.lead(), "green");
    assert_eq!(set.outcome().tries, 3);
    assert!(set.record(2).candidates.iter().all(|candidate| !candidate.chosen));
}

#[test]
fn implementers_take_turns_and_imply_as_many_tries() {
    let called = |tries, turns: &[Reply]| {
        let set = SimSet::new(|s| {
            s.implementers = agents(&["gemini", "claude"]);
            s.tries = tries;
        });
        let set = set.turns(turns);
        set.begin();
        Vec::from_iter(set.paid_turns().into_iter().map(|call| call.agent))
    };
    assert_eq!(called(None, &[edit("right")]), ["gemini"]);
    assert_eq!(called(None, &[edit("red")]), ["gemini", "claude"]);
    assert_eq!(called(Some(3), &[edit("red")]), ["gemini", "claude", "gemini"]);
}

#[test]
fn a_question_a_login_error_or_ctrl_c_buys_no_try() {
    for (turn, ending) in [
        (ask("Which answer?"), AwaitingApproval),
        (fail(FailureKind::Login), StepFailed),
        (fail(FailureKind::Interrupted), Interrupted),
    ] {
        let set = three_tries(|_| ()).turns([turn]);
        assert_eq!(set.begin(), ending);
        assert_eq!(set.endings(), [ending]);
    }
}

#[test]
fn a_failed_step_is_tried_again_only_once_the_person_has_heard_of_it() {
    let failing = || {
        three_tries(|_| ()).behaving(|_, step| {
            let is_first = step.attempts.len() == 1;
            turn_or_pass(step, if is_first { fail(FailureKind::Login) } else { edit("right") })
        })
    };
    let whole = failing();
    whole.begin();
    let set = failing();
    let before_the_outcome = whole.process.moments.get() - 1;
    set.process.blow.set(Some((before_the_outcome, Blow::Kill)));
    set.try_begin().unwrap_err();
    assert_eq!(set.resume(|_| ()), StepFailed);
    assert_eq!(set.paid().len(), 1);
    assert_eq!(set.resume(|_| ()), Converged);
    assert_eq!(set.endings(), [Converged]);
}

#[test]
fn ctrl_c_at_any_moment_starts_no_further_try() {
    let stuck = || three_tries(|_| ()).turns([edit("red")]);
    let alone = SimSet::new(|_| ()).turns([edit("red")]);
    alone.begin_alone();
    for moment in 1..=alone.process.moments.get() {
        let set = stuck();
        set.process.blow.set(Some((moment, Blow::CtrlC)));
        assert_eq!(set.begin(), Interrupted, "at {moment}");
        assert_eq!(set.endings().len(), 1, "at {moment}");
        assert_eq!(set.resume(|_| ()), MaxIters, "at {moment}");
        assert_eq!(set.paid_turns().len(), 3, "at {moment}");
    }
}

#[test]
fn a_broken_check_buys_no_try_unless_a_person_asks_for_more() {
    let set = three_tries(|s| s.checks = vec!["missing".into()]);
    assert_eq!(set.begin(), StepFailed);
    assert_eq!(set.endings(), [StepFailed]);

    let set = three_tries(|_| ()).with_named_tests("base unbuilt unplugged");
    let set = set.turns([edit("work unbuilt unplugged")]);
    assert_eq!(set.begin(), MaxIters);
    assert!(set.outcome().detail.contains("a fresh start would not help"));
    assert_eq!(set.endings().len(), 1);
    set.resume(|s| s.tries = Some(4));
    assert_eq!(set.endings().len(), 2);
}

#[test]
fn each_cap_counts_over_all_tries_and_holds_across_resume() {
    type Cap = fn(&mut Settings);
    let caps: [(Cap, _); 3] = [
        (|s| s.max_cost = Some(2.0 * COST), Cause::MaxCost),
        (|s| s.max_tokens = Some(200), Cause::MaxTokens),
        (|s| s.max_time = Some(Duration::from_secs(4)), Cause::MaxTime),
    ];
    for (cap, cause) in caps {
        let set = three_tries(cap).turns([edit("red"), edit("red"), edit("right")]);
        assert_eq!(set.begin(), Budget);
        assert_eq!(set.outcome().cause, Some(cause));
        assert_eq!(set.resume(|_| ()), Budget);
        assert_eq!(set.endings(), [MaxIters, MaxIters]);
        let lift = |s: &mut Settings| {
            s.max_cost = None;
            s.max_tokens = None;
            s.max_time = None;
        };
        assert_eq!(set.resume(lift), Converged);
        assert_eq!(set.paid_turns().len(), 3);
    }
}

#[test]
fn a_person_approves_the_start_and_answers_a_question_once_for_all_tries() {
    let set = three_tries(|s| s.approve = vec!["start".into()]).behaving(|number, step| {
        let turn = match (number, step.attempts.len()) {
            (1, 1) => ask("Which answer?"),
            (1, _) => edit("red"),
            _ => edit("right"),
        };
        turn_or_pass(step, turn)
    });
    assert_eq!(set.begin(), AwaitingApproval);
    assert_eq!(set.approve(None), AwaitingApproval);
    assert_eq!(set.approve(Some("The one in decimal")), Converged);
    assert_eq!(set.endings(), [MaxIters, Converged]);
    assert!(set.paid_turns().last().unwrap().prompt.contains("The one in decimal"));
}

#[test]
fn a_stuck_run_opens_a_set_when_it_is_resumed_with_tries() {
    let set = SimSet::new(|_| ()).turns([edit("red"), edit("right")]);
    assert_eq!(set.begin_alone(), MaxIters);
    assert_eq!(set.resume(|s| s.tries = Some(2)), Converged);
    assert_eq!(set.endings(), [MaxIters, Converged]);
    assert_eq!(set.paid_turns().len(), 2);
}

#[test]
fn a_message_gives_the_last_try_another_turn() {
    let set = SimSet::new(|s| s.tries = Some(2)).behaving(|_, step| {
        turn_or_pass(step, edit(if step.plan.iteration == 1 { "red" } else { "right" }))
    });
    assert_eq!(set.begin(), MaxIters);
    set.try_resume(Some("Look at the rounding"), |_| ()).unwrap();
    assert_eq!(set.endings(), [MaxIters, Converged]);
    assert!(set.paid_turns()[2].prompt.contains("Look at the rounding"));
}
