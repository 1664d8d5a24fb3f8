//! What holds for a step, whether a run or a tick asks for it.

use std::collections::VecDeque;

use loope_core::agent::{AgentRef, FailureKind};
use loope_core::loops::{self, TickOutcome};
use loope_core::record::StopReason::{Converged, Interrupted};
use loope_core::run::{self, Event};
use loope_core::{Progress, Role};
use serde_json::json;

use crate::runs::sim::*;
use crate::ticks::sim::{self as ticks, Edit, Play, scoring};

/// A run and a loop whose implementer replies so, and whose other agents are content.
fn both(keys: serde_json::Value, replies: &[Reply]) -> [World; 2] {
    let mut of_loop = ticks::Sim::new(keys, vec![scoring(1.0)]);
    let settings = of_loop.config.settings.clone();
    let mut of_run = Sim::new(|s| *s = settings);
    for world in [&mut of_run.world, &mut of_loop.world] {
        let mut turns = VecDeque::from(replies.to_vec());
        world.agents = Box::new(move |call| match call.role {
            Role::Implementer => turns.pop_front().unwrap(),
            _ => say(r#"{"verdict": "pass", "score": 1}"#),
        });
    }
    assert_eq!(of_run.drive(), Converged);
    assert_eq!(of_loop.tick().unwrap().record.outcome, TickOutcome::Kept);
    [of_run.world, of_loop.world]
}

#[test]
fn retries_waits_and_the_fallback_are_the_same() {
    let replies = [fail(FailureKind::Overloaded).leaving("half"), limited_until(99), edit("1")];
    for world in both(json!({"fallback": "gemini"}), &replies) {
        let turns = world.calls[..3].iter().map(|it| (&*it.agent, it.at_ms, &*it.tree["data.txt"]));
        let later: Vec<_> = turns.skip(1).collect();
        assert_eq!(later, [("claude", 2_000, "half"), ("gemini", 3_000, "half")]);
        let warned =
            |told: &Progress| matches!(told, Progress::Warning(it) if it.contains("takes over"));
        assert_eq!(world.told.iter().filter(|told| warned(told)).count(), 1);
    }
}

#[test]
fn protected_paths_are_put_back() {
    for world in both(json!({"protect": "docs"}), &[edit("1 lax")]) {
        let result = world.branches.values().next().unwrap().strip_prefix("of-").unwrap();
        assert_eq!(
            (&*world.tree(result)[RULES], &*world.tree(result)["data.txt"]),
            ("Be strict.", "1 lax")
        );
    }
}

#[test]
fn only_the_implementer_sees_its_edits_to_the_rules() {
    for world in both(json!({}), &[edit("1 lax")]) {
        let reader = &world.calls[1];
        assert_eq!((&*reader.tree[RULES], &*reader.tree["data.txt"]), ("Be strict.", "1 lax"));
    }
}

#[test]
fn kept_ticks_never_change_the_rules_that_later_ones_are_judged_by() {
    let lax = Play { edit: Edit::RelaxesTheRules, ..scoring(1.0) };
    let broken = Play { edit: Edit::BreaksTheCheck, ..scoring(3.0) };
    let mut sim = ticks::Sim::new(json!({"max_iterations": 3}), vec![lax, scoring(2.0), broken]);
    assert_eq!(sim.run(), [TickOutcome::Kept, TickOutcome::Kept, TickOutcome::Reverted]);
    for call in &sim.world.calls[1..] {
        assert_eq!(call.tree[RULES] == "Be strict.", !call.role.writes(), "{call:?}");
    }
}

#[test]
fn in_place_a_reviewer_leaves_the_checkout_only_if_the_rules_there_were_edited() {
    for (word, place) in [("a", Place::Checkout), ("lax", Place::Workspace)] {
        let mut sim = Sim::new(|s| s.in_place = true).agent("claude", [edit(word)]);
        assert_eq!((sim.drive(), sim.calls(Role::Reviewer)[0].place), (Converged, place));
    }
}

#[test]
fn what_is_left_of_the_nearer_cost_cap_is_shared_by_calls_side_by_side() {
    for (shared, caps) in [(None, [2.25, 1.0, 1.0]), (Some(1.0), [1.0, 0.5, 0.5])] {
        let reviewers = agents(&["codex", "codex"]);
        let mut sim = Sim::new(|s| (s.max_cost, s.reviewers) = (Some(2.25), reviewers));
        sim.world.now.shared_cost_left = shared;
        sim.drive();
        assert_eq!(Vec::from_iter(sim.world.calls.iter().map(|it| it.cost_cap)), caps.map(Some));
    }
}

#[test]
fn a_run_of_an_older_format_is_upgraded_before_anything_is_added() {
    let mut sim = Sim::new(|s| s.max_iters = 1).agent("claude", [edit("red")]);
    sim.drive();
    let (worked, cut) = (sim.state.active_ms, sim.journal.lines.len());
    sim.state.start.format = 2;
    sim.world.clock.set(999_000);
    let resumed = run::resumption(&sim.state, sim.state.settings().clone()).unwrap();
    run::record(&mut sim.state, &mut sim.journal, resumed.clone()).unwrap();
    let added = read(&sim.journal.lines[cut..]).into_iter().map(|entry| entry.event);
    assert_eq!(Vec::from_iter(added), [Event::Upgraded { format: run::FORMAT }, resumed]);
    assert_eq!((sim.record().format, sim.state.active_ms), (run::FORMAT, worked));
}

/// A run with a design, a failing check, a retry, two reviewers, a changed test and a verifier.
pub(crate) fn eventful_run(in_place: bool) -> Sim {
    let sim = Sim::new(|s| {
        (s.design, s.allow_test_changes, s.max_iters, s.in_place) = (true, true, 9, in_place);
        (s.reviewers, s.protect) = (agents(&["codex", "gemini"]), vec!["score.sh".into()]);
        s.fallback = Some(AgentRef::new("opencode"));
    });
    sim.behaving(|_, step| match (step.plan.role, step.plan.iteration) {
        (Role::Designer, _) => say("A contract."),
        (Role::Implementer, 1) => edit("red1"),
        (Role::Implementer, 2) if !step.attempts.iter().any(|it| it.failure().is_some()) => {
            limited_until(99).leaving("half")
        }
        (Role::Implementer, 2) => edit("lax"),
        (Role::Implementer, _) => edit("cheat scorer"),
        (Role::Reviewer, _) if step.agent().unwrap().name() == "gemini" => block("x"),
        _ => pass(),
    })
}

#[test]
fn a_run_survives_a_fault_at_every_act_and_pays_for_no_answer_twice() {
    for in_place in [false, true] {
        let mut whole = eventful_run(in_place);
        assert_eq!((whole.drive(), &*whole.steps()), (Converged, "dicicrricv"));
        assert!(whole.world.acts > 80);
        for fault in (1..=whole.world.acts).flat_map(|at| [(at, Fault::Error), (at, Fault::Cancel)])
        {
            let mut sim = eventful_run(in_place);
            sim.world.fault = Some(fault);
            if matches!(sim.try_drive(), Err(_) | Ok(Interrupted)) {
                sim.resume(|_| ());
            }
            let record = sim.record();
            assert!(record.converged && sim.world.fault.is_none(), "{fault:?}");
            assert_eq!(
                (&record.tree, sim.steps()),
                (&whole.record().tree, whole.steps()),
                "{fault:?}"
            );
            assert_eq!(record.usage.cost_usd, sim.world.spent.cost_usd, "{fault:?}");
            assert!(sim.world.calls.len() <= whole.world.calls.len(), "{fault:?}");
        }
    }
}

#[test]
fn a_loop_survives_a_fault_at_every_act_and_counts_all_that_it_spent() {
    let plays = [Edit::RelaxesTheRules, Edit::BreaksTheCheck, Edit::BendsATest, Edit::Sound];
    let plays: Vec<_> =
        (11..).zip(plays).map(|(n, edit)| Play { edit, ..scoring(n.into()) }).collect();
    for score_cmd in [None, Some("sh score.sh")] {
        let new =
            || ticks::Sim::new(json!({"max_iterations": 4, "score_cmd": score_cmd}), plays.clone());
        let mut whole = new();
        assert_eq!((whole.run().len(), whole.record().kept_count), (4, 2));
        for fault in (1..=whole.world.acts).flat_map(|at| [(at, Fault::Error), (at, Fault::Cancel)])
        {
            let mut sim = new();
            sim.world.fault = Some(fault);
            while sim.may_tick() {
                if sim.try_tick().is_err() {
                    let state = sim.store.state.clone();
                    let publish =
                        |host: &mut _| loops::publish(host, &mut sim.store, "sim", &state);
                    SimHost::default().with(&mut sim.world, publish).unwrap();
                }
            }
            assert_eq!(
                (sim.record().history, sim.world.fault),
                (whole.record().history, None),
                "{fault:?}"
            );
            assert_eq!(sim.world.branches, whole.world.branches, "{fault:?}");
            assert_eq!(sim.record().usage.cost_usd, sim.world.spent.cost_usd, "{fault:?}");
        }
    }
}

#[test]
fn a_formatters_edits_join_the_work_and_a_stamp_does_not() {
    for world in both(json!({"checks": ["stamp", "format", "test"]}), &[edit("1 untidy")]) {
        let result =
            world.tree(world.branches.values().next().unwrap().strip_prefix("of-").unwrap());
        assert_eq!((&*result["data.txt"], &*result["stamp.txt"]), ("1 neat", ""));
        assert_eq!(world.calls.iter().filter(|call| call.role.writes()).count(), 1);
    }
}

#[test]
fn source_counts_as_tested_only_if_a_check_reads_it() {
    for (word, is_read) in [("read", true), ("unread", false)] {
        let mut sim = Sim::new(|_| ()).agent("claude", [edit(word)]);
        assert_eq!((sim.drive(), sim.record().checked), (Converged, is_read));
    }
}

#[test]
fn a_long_diff_is_judged_in_parts_and_a_person_is_asked_about_an_endless_one() {
    for world in both(json!({}), &[edit("1 long")]) {
        let judges = world.calls.iter().filter(|call| call.role.judges());
        let lines: Vec<_> = judges.map(|call| call.prompt.matches("+one\n").count()).collect();
        assert_eq!((lines.len(), lines.iter().sum()), (3, 50_000));
    }
    let mut sim = Sim::new(|_| ()).agent("claude", [edit("endless")]);
    sim.drive();
    assert!(sim.record().waiting.unwrap().text.contains("no reviewer saw all of data.txt"));
}

#[test]
fn joins_parts_and_the_witness_survive_a_fault_at_every_act() {
    let new = || {
        let checks = ["stamp", "format", "test"].map(Into::into).into();
        Sim::new(|settings| settings.checks = checks).behaving(|_, step| match step.plan.role {
            Role::Implementer => edit("untidy long unread"),
            _ => pass(),
        })
    };
    let mut whole = new();
    assert_eq!((whole.drive(), whole.record().checked), (Converged, false));
    for fault in (1..=whole.world.acts).flat_map(|at| [(at, Fault::Error), (at, Fault::Cancel)]) {
        let mut sim = new();
        sim.world.fault = Some(fault);
        if matches!(sim.try_drive(), Err(_) | Ok(Interrupted)) {
            sim.resume(|_| ());
        }
        let outcome = |sim: &Sim| {
            let record = sim.record();
            (record.converged, record.checked, sim.world.tree(&record.tree), sim.world.calls.len())
        };
        assert_eq!(outcome(&sim), outcome(&whole), "{fault:?}");
    }
}
