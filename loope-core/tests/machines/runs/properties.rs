//! What holds for any settings and any behaviour of agents and people.

use std::collections::BTreeSet;

use loope_core::agent::{AgentRef, FailureKind};
use loope_core::git::TreeId;
use loope_core::record::StopReason::{Rejected, StepFailed, TimedOut};
use loope_core::record::{Point, Record, StepStatus, StopReason};
use loope_core::run::{Event, State, files_of, record, resumption};
use loope_core::settings::{Settings, Stage};
use loope_core::step::Step;
use loope_core::{Role, Usage};
use proptest::prelude::*;
use proptest::sample::subsequence;

use super::sim::*;

const MOST_WORDS_FROM_PEOPLE: usize = 8;

prop_compose! {
    fn settings()(
        counts in (0..3usize, 1..4usize, 0..3usize, 1..6u32),
        flags in any::<[bool; 6]>(),
        approve in subsequence(vec!["start", "design", "s0", "s1", "result"], 0..3),
        calls in proptest::option::weighted(0.3, 1..12u32),
    ) -> Settings {
        let mut s = Settings::default();
        s.checks = (0..counts.0).map(|n| format!("check {n}")).collect();
        s.reviewers = agents(&["codex", "gemini", "claude"][..counts.1]);
        s.review = (0..counts.2).map(|n| Stage::new(format!("s{n}"))).collect();
        s.max_iters = counts.3;
        (s.design, s.no_baseline, s.allow_test_changes) = (flags[0], flags[1], flags[2]);
        s.fallback = flags[3].then(|| AgentRef::new("opencode"));
        s.in_place = flags[5];
        s.verifier = flags[4].then(|| AgentRef::new("gemini"));
        s.approve = approve.into_iter().map(Into::into).collect();
        s.approve.retain(|point| point.strip_prefix('s').and_then(|n| n.parse().ok()).is_none_or(|n: usize| n < counts.2));
        s.max_cost = calls.map(|calls| f64::from(calls) * COST);
        s
    }
}

/// Depends on nothing that a crash or the order of finishing could change.
fn behave(seed: u64, state: &State, step: &Step) -> Reply {
    let (id, nth) = (u64::from(step.plan.id), step.attempts.iter().filter(is_finished).count());
    let roll = |salt: u64, sides: u64| mix(&[salt, id, nth as u64, seed]) % sides;
    match (roll(0, 40), step.plan.role) {
        (0, _) => fail(FailureKind::TimedOut),
        (1, _) => fail(FailureKind::Login),
        (2..8, _) => fail(FailureKind::Overloaded),
        (8, _) => fail(FailureKind::UsageLimit),
        (9 | 10, _) => ask("Which?"),
        (11, _) => say("Hm."),
        (_, Role::Designer) => say("A contract."),
        (12..16, Role::Implementer) if step.plan.iteration > 1 => dispute(),
        (_, Role::Implementer) => {
            edit(&format!("{}{}", ["a", "b", "red", "cheat"][roll(1, 4) as usize], roll(2, 5)))
        }
        _ => {
            let rulings = state.open_findings().filter_map(|finding| {
                let salt = loope_core::naming::stable_hash(finding.text.as_bytes());
                let state = *["resolved", "dismissed", "open"].get(roll(salt, 6) as usize)?;
                Some(serde_json::json!({"id": finding.id, "state": state}))
            });
            let findings = ["note", "defect"].get(roll(3, 8) as usize).into_iter();
            let findings = findings.map(
                |severity| serde_json::json!({"text": format!("by {id}"), "severity": severity}),
            );
            let answer = serde_json::json!({
                "verdict": if roll(4, 4) == 0 { "block" } else { "pass" },
                "findings": findings.collect::<Vec<_>>(),
                "rulings": rulings.collect::<Vec<_>>(),
            });
            // A message that stands in as a finding must not depend on findings' ids.
            structured(&format!("message {id}"), &answer.to_string())
        }
    }
}

fn behaving(sim: Sim, seed: u64) -> Sim {
    sim.behaving(move |state, step| behave(seed, state, step))
}

/// Lets the calls that were in flight when a journal was cut turn out to have answered.
fn finish_in_flight(sim: &mut Sim, seed: u64) {
    for step in sim.state.steps.iter().filter(|step| step.is_in_flight() && step.agent().is_some())
    {
        let (reply, attempt) = (behave(seed, &sim.state, step), step.attempts.len());
        if reply.said.is_ok() {
            let pin = step.plan.role.writes().then(|| format!("step-{}-{attempt}", step.plan.id));
            sim.world.play_unattended(&sim.state.tree, &files_of(step), attempt, pin, reply);
        }
    }
}

/// Answers as a person would, until the run needs none or their patience ends.
fn attend(sim: &mut Sim, seed: u64, drifts: bool) {
    while sim.record().stop_reason == Some(StopReason::AwaitingApproval) {
        let entries = read(&sim.journal.lines);
        let asked = entries.iter().filter(|entry| matches!(entry.event, Event::Asked(_))).count();
        let roll = |salt: u64, sides: u64| mix(&[salt, asked as u64, seed]) % sides;
        if drifts && sim.state.settings().in_place && roll(0, 3) == 0 {
            let kind = ["mine", "red-mine", "cheat-mine"][roll(1, 3) as usize];
            sim.world.checkout = Some(TreeId::new(format!("{kind}{asked}")));
        }
        match roll(2, 12) {
            _ if asked > MOST_WORDS_FROM_PEOPLE => sim.reject(None),
            0 => sim.reject(None),
            1..4 => sim.reject(Some(&format!("Objection {asked}"))),
            _ => sim.approve(None),
        };
    }
}

fn play(settings: &Settings, seed: u64, order: u64, drifts: bool) -> Sim {
    let mut sim = behaving(Sim::new(|s| *s = settings.clone()), seed);
    sim.world.order = order;
    sim.drive();
    attend(&mut sim, seed, drifts);
    sim
}

fn assert_within_caps(sim: &Sim) {
    let (settings, entries) = (sim.state.settings(), read(&sim.journal.lines));
    let sent_back = entries.iter().filter(|e| matches!(e.event, Event::SentBack { .. })).count();
    assert!(sim.state.turns().count() <= settings.max_iters as usize + sent_back);
    let mut spent = 0.0;
    for entry in &entries {
        match &entry.event {
            Event::AttemptEnded { report, .. } => spent += report.usage.cost_usd.unwrap_or(0.0),
            Event::AttemptStarted { agent: Some(_), .. } => {
                assert!(settings.max_cost.is_none_or(|cap| spent < cap));
            }
            _ => {}
        }
    }
}

fn assert_proven(sim: &Sim) {
    let (record, settings) = (sim.record(), sim.state.settings());
    let on_tree = || record.steps.iter().filter(|step| step.tree == record.tree);
    for command in &settings.checks {
        let mut runs = on_tree().filter(|step| step.command.as_ref() == Some(command));
        assert!(runs.any(|step| step.status == StepStatus::Passed) && !record.tree.contains("red"));
    }
    let last = record.steps.last().unwrap();
    assert!(last.role.judges() && last.status == StepStatus::Passed && last.tree == record.tree);
    for stage in &settings.review {
        let mut verdicts = record.steps.iter().filter(|s| s.stage.as_ref() == Some(&stage.name));
        assert!(verdicts.any(|step| step.status == StepStatus::Passed));
    }
    assert_eq!(sim.state.open_defects().count(), 0);
    assert!(sim.world.checkout.iter().all(|tree| **tree == record.tree), "an edit went unnoticed");
    let doubted = record.checked && record.tree.contains("cheat") && !settings.allow_test_changes;
    if doubted || settings.asks_at("result") {
        let mut granted = sim.state.granted.iter().filter(|request| request.point == Point::Result);
        let accepted = granted.find(|request| request.tree.as_ref() == Some(&record.tree)).unwrap();
        assert_eq!(accepted.files.is_empty(), !doubted);
    }
}

fn timeless(mut record: Record) -> Record {
    record.ended_at_ms = record.ended_at_ms.map(|_| 0);
    (record.updated_at_ms, record.elapsed_ms) = (0, 0);
    for step in &mut record.steps {
        step.elapsed_ms = 0;
        step.attempts.iter_mut().for_each(|charge| charge.at_ms = 0);
    }
    record
}

/// A crash may change which reviewer's findings are numbered first, and nothing else.
fn outcome(sim: &Sim) -> impl PartialEq + std::fmt::Debug + use<> {
    let record = sim.record();
    let findings = record.findings.iter().map(|f| format!("{} {} {}", f.text, f.severity, f.state));
    (record.stop_reason, record.tree.clone(), sim.steps(), findings.collect::<BTreeSet<_>>())
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn a_run_ends_within_its_caps_and_converges_only_on_proof(s in settings(), seed: u64) {
        let sim = play(&s, seed, seed, true);
        assert_within_caps(&sim);
        if sim.record().converged {
            assert_proven(&sim);
        }
        let record = sim.record();
        let charges = || record.steps.iter().flat_map(|step| &step.attempts);
        prop_assert_eq!(record.usage, sim.world.spent);
        prop_assert_eq!(charges().map(|charge| charge.usage).sum::<Usage>(), sim.world.spent);
        prop_assert_eq!(charges().count(), sim.world.calls.len());
    }

    #[test]
    fn the_order_in_which_reviewers_finish_changes_nothing(s in settings(), seed: u64, order: u64) {
        let [one, other] = [0, order].map(|order| play(&s, seed, order, false).record());
        prop_assert_eq!(timeless(one), timeless(other));
    }
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn whichever_acts_fail_each_turn_is_kept_and_comes_back_into_the_run(
        mut s in settings(), seed: u64, later in 1..12usize,
    ) {
        s.approve.clear();
        let start = || behaving(Sim::new(|own| *own = s.clone()), seed);
        let mut whole = start();
        whole.drive();
        for act in 1..=whole.world.acts {
            let mut sim = start();
            // The second fault strikes while the first is being recovered from.
            for at in [act, act + later, 0] {
                sim.world.fault = Some((at, Fault::Error));
                if sim.try_drive().is_ok() {
                    break;
                }
                prop_assert!(sim.world.edits.iter().all(|tree| sim.world.has_kept(tree)), "{at}");
                let resumed = resumption(&sim.state, s.clone());
                if let Some(event) = resumed {
                    record(&mut sim.state, &mut sim.journal, event).unwrap();
                }
            }
            let attempts = sim.state.steps.iter().flat_map(|step| &step.attempts);
            let kept: Vec<_> = attempts.filter_map(|it| it.report.as_ref()?.tree.as_deref()).collect();
            prop_assert!(sim.world.edits.iter().all(|tree| kept.contains(&&**tree)), "{act}");
        }
    }

    #[test]
    fn a_journal_cut_at_any_event_resumes_to_the_same_outcome(
        mut s in settings(), seed: u64, recovers: bool,
    ) {
        // Of parallel reviewers, one that outlives a crash can reach the cap, fail or be refused
        // before the others are called again. The run then stops without their findings.
        let parallel = s.reviewers.len() > 1;
        s.max_cost = s.max_cost.filter(|_| !parallel);
        let whole = play(&s, seed, seed, false);
        let stops_early = parallel && whole.state.steps.last().is_some_and(|s| s.plan.role == Role::Reviewer)
            && matches!(whole.record().stop_reason, Some(TimedOut | StepFailed | Rejected));
        let lines = &whole.journal.lines;
        for cut in 1..lines.len() {
            let mut sim = behaving(Sim::from_lines(&lines[..cut]), seed);
            if recovers {
                finish_in_flight(&mut sim, seed);
            }
            if !sim.state.stopped {
                sim.resume(|_| ());
            }
            attend(&mut sim, seed, false);
            if stops_early {
                prop_assert!(!sim.record().converged && sim.record().tree == whole.record().tree);
                prop_assert_eq!(sim.steps(), whole.steps());
                continue;
            }
            prop_assert_eq!(outcome(&sim), outcome(&whole), "cut after line {}", cut);
            for (step, uncut) in sim.state.steps.iter().zip(&whole.state.steps) {
                let paid = |step: &Step| step.attempts.iter().filter(is_finished).count();
                prop_assert_eq!(paid(step), paid(uncut), "cut after line {}", cut);
            }
        }
    }
}

#[test]
fn the_random_runs_reach_every_ending() {
    let mut settings = Settings::default();
    (settings.checks, settings.max_cost) = (vec!["check".into()], Some(8.0 * COST));
    let ending = |seed| play(&settings, seed, 0, false).record().stop_reason.unwrap().as_str();
    let endings: Vec<_> = (0..300).map(ending).collect::<BTreeSet<_>>().into_iter().collect();
    let expected = "budget converged max_iters no_change rejected stalled step_failed timed_out";
    assert_eq!(endings.join(" "), expected);
}
