//! The loop itself: checks, verdicts, rulings, stalls and stages.

use loope_core::Role;
use loope_core::agent::AgentRef;
use loope_core::record::{ProofKind, StopReason::*};
use loope_core::settings::{self, Layer, Stage};

use super::sim::*;

fn edits() -> [Reply; 4] {
    ["a", "b", "c", "d"].map(edit)
}

#[test]
fn a_good_first_turn_converges_even_on_the_last_iteration() {
    let mut sim = Sim::new(|s| s.max_iters = 1);
    assert_eq!((sim.drive(), &*sim.steps()), (Converged, "icr"));
    assert_eq!(sim.world.done, ["prepare", "baseline", "learn"]);
    let record = sim.record();
    assert!(record.converged && record.checked && record.tree == "a" && record.iterations == 1);
    assert_eq!(record.steps[1].dir, "agents/02-check-shell");
    let holds =
        |kind| record.evidence.items.iter().any(|p| p.kind == kind && p.holds == Some(true));
    assert!(holds(ProofKind::Check) && holds(ProofKind::Verdict));
}

#[test]
fn without_checks_it_is_reviewed_not_tested() {
    let mut sim = Sim::new(|s| (s.checks, s.design) = (Vec::new(), true))
        .agent("claude", [say("A contract."), edit("a"), edit("b")])
        .agent("codex", [block("x"), pass()]);
    assert_eq!((sim.drive(), &*sim.steps()), (Converged, "diriv"));
    assert_eq!((sim.record().checked, &*sim.record().detail), (false, "reviewed, not tested"));
}

#[test]
fn a_design_alone_runs_no_check_and_must_say_something() {
    let design = |replies: Vec<Reply>| {
        let mut sim = Sim::starting(|start| start.kind = loope_core::run::Kind::Design)
            .agent("claude", replies);
        (sim.drive(), sim.world.calls.len(), sim.world.done.contains(&"baseline"))
    };
    assert_eq!(design(vec![say("A contract.")]), (Designed, 1, false));
    assert_eq!(design(vec![say(r#"{"verdict": "pass"}"#)]), (StepFailed, 2, false));
}

#[test]
fn a_failing_check_goes_back_to_the_implementer_unreviewed() {
    let mut sim =
        Sim::new(|s| s.checks.push("lint".into())).agent("claude", [edit("red"), edit("a")]);
    assert_eq!((sim.drive(), &*sim.steps()), (Converged, "icciccr"));
}

#[test]
fn the_iteration_cap_holds_until_it_is_raised() {
    let mut sim = Sim::new(|s| s.max_iters = 2)
        .agent("claude", edits())
        .agent("codex", [block("x"), block("x"), pass()]);
    assert_eq!((sim.drive(), &*sim.steps()), (MaxIters, "icricv"));
    assert_eq!(sim.findings(), ["F1 defect open"]);
    assert!(!sim.world.done.contains(&"learn"));
    assert_eq!((sim.resume(|_| ()), &*sim.steps()), (MaxIters, "icricv"));
    assert_eq!((sim.resume(|s| s.max_iters = 3), &*sim.steps()), (Converged, "icricvicv"));
    assert_eq!(sim.findings(), ["F1 defect resolved"]);
}

#[test]
fn a_first_turn_without_an_edit_is_no_change_whatever_it_says() {
    for reply in [pass(), dispute()] {
        let mut sim = Sim::new(|_| ()).agent("claude", [reply]);
        assert_eq!((sim.drive(), &*sim.steps()), (NoChange, "i"));
    }
}

#[test]
fn a_tree_seen_before_is_a_stall() {
    for trees in [&["red1", "red1"][..], &["red1", BASE], &["red1", "red2", "red1"]] {
        let turns: Vec<_> = trees.iter().map(|tree| edit(tree)).collect();
        let mut sim = Sim::new(|s| s.max_iters = 20).agent("claude", turns);
        assert_eq!((sim.drive(), sim.record().iterations as usize), (Stalled, trees.len()));
    }
}

#[test]
fn findings_may_be_disputed_once_and_failing_checks_never() {
    let run = |first: &str, codex: Vec<Reply>| {
        let mut sim = Sim::new(|s| s.max_iters = 9)
            .agent("claude", [edit(first), dispute()])
            .agent("codex", codex);
        (sim.drive(), sim.steps(), sim.findings().join(", "))
    };
    let dismissed = "F1 defect dismissed".into();
    assert_eq!(run("a", vec![block("x"), pass()]), (Converged, "icriv".into(), dismissed));
    assert_eq!(run("a", vec![block("x")]), (Stalled, "icrivi".into(), "F1 defect open".into()));
    assert_eq!(run("red", vec![pass()]), (Stalled, "icic".into(), String::new()));
}

#[test]
fn the_verifier_is_the_one_named_or_else_the_first_that_blocked() {
    for (named, expected) in [(None, "gemini"), (Some("codex"), "codex")] {
        let mut sim = Sim::new(|s| {
            s.reviewers = agents(&["codex", "gemini", "opencode"]);
            s.verifier = named.map(AgentRef::new);
        })
        .agent("claude", edits())
        .agent("gemini", [block("x"), pass()])
        .agent("opencode", [block("y")]);
        assert_eq!((sim.drive(), &*sim.steps()), (Converged, "icrrricv"));
        assert_eq!(sim.calls(Role::Verifier)[0].agent, expected);
    }
}

#[test]
fn rulings_close_findings_and_every_doubt_keeps_one_open() {
    let rule = |answer: &str| {
        let two = say(r#"{"verdict": "block", "findings": ["x", "y"]}"#);
        let mut sim = Sim::new(|s| s.max_iters = 2)
            .agent("claude", edits())
            .agent("codex", [two, say(answer)]);
        (sim.drive(), sim.findings().join(", ").replace(" defect", ""))
    };
    let ruling = |verdict: &str, id: &str, state: &str| {
        format!(r#"{{"verdict": "{verdict}", "rulings": [{{"id": "{id}", "state": "{state}"}}]}}"#)
    };
    for (answer, reason, findings) in [
        (ruling("pass", "F2", "dismissed"), Converged, "F1 resolved, F2 dismissed"),
        (ruling("pass", "F2", "open"), MaxIters, "F1 resolved, F2 open"),
        (ruling("block", "F2", "open"), MaxIters, "F1 open, F2 open"),
        (ruling("block", "F1", "resolved"), MaxIters, "F1 resolved, F2 open, F3 open"),
        (ruling("pass", "F9", "open"), Converged, "F1 resolved, F2 resolved"),
    ] {
        assert_eq!(rule(&answer), (reason, findings.into()), "{answer}");
    }
}

#[test]
fn only_defects_block() {
    let review = |severity: &str| {
        let finding = format!(r#"{{"text": "x", "severity": "{severity}"}}"#);
        let answer = say(&format!(r#"{{"verdict": "pass", "findings": [{finding}]}}"#));
        let mut sim = Sim::new(|s| s.max_iters = 1).agent("codex", [answer]);
        (sim.drive(), sim.findings().join(", "))
    };
    assert_eq!(review("note"), (Converged, "F1 note open".into()));
    assert_eq!(review("defect"), (MaxIters, "F1 defect open".into()));
}

#[test]
fn a_block_always_gives_the_implementer_something_to_read() {
    let json = r#"{"verdict": "block", "findings": [{"text": "odd", "severity": "note"}]}"#;
    let reply = structured("", json);
    let mut sim = Sim::new(|s| s.max_iters = 1).agent("codex", [reply]);
    assert_eq!(sim.drive(), MaxIters);
    assert_eq!(sim.state.open_defects().map(|f| &*f.text).collect::<Vec<_>>(), ["odd"]);
}

#[test]
fn stages_run_in_order_each_with_its_own_cycle() {
    let mut second = Stage::new("second");
    second.agent = Some(AgentRef::new("gemini"));
    let mut sim = Sim::new(|s| s.review = vec![Stage::new("first"), second])
        .agent("claude", edits())
        .agent("codex", [block("x"), pass()])
        .agent("gemini", [block("y"), pass()]);
    assert_eq!((sim.drive(), &*sim.steps()), (Converged, "icricvricv"));
    let reviews = sim.record().steps.into_iter().filter_map(|s| Some(s.stage? + " " + &s.agent));
    let expected = ["first codex", "first codex", "second gemini", "second gemini"];
    assert_eq!(reviews.collect::<Vec<_>>(), expected);
}

#[test]
fn the_last_green_tree_is_handed_over_and_the_run_says_so() {
    let mut sim = Sim::new(|s| s.max_iters = 2)
        .agent("claude", [edit("a"), edit("red"), edit("b")])
        .agent("codex", [block("x"), pass()]);
    assert_eq!((sim.drive(), &*sim.record().tree), (MaxIters, "a"));
    assert!(sim.record().notes[0].contains("the last tree that did"));
    assert_eq!((sim.resume(|s| s.max_iters = 3), &*sim.record().tree), (Converged, "b"));
    assert!(sim.record().notes.is_empty());

    let mut sim = Sim::new(|s| s.max_iters = 1).agent("claude", [edit("red")]);
    assert_eq!((sim.drive(), &*sim.record().tree), (MaxIters, "red"));
}

fn configured(toml: &str) -> Sim {
    let file = Layer::from_project_file("loope.toml", &format!("checks = ['test']\n{toml}"));
    Sim::new(|own| *own = settings::resolve(&[&file.unwrap()]).unwrap().settings)
}

/// Such as `reviewer codex first`, for each agent's step.
fn agent_steps(sim: &Sim) -> String {
    let steps = sim.record().steps.into_iter().filter(|step| step.role != Role::Check);
    let words =
        steps.map(|it| format!("{} {} {}", it.role, it.agent, it.stage.unwrap_or_default()));
    words.map(|words| words.trim_end().to_owned()).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_stage_in_the_settings_file_has_its_own_agent_and_prompt() {
    let toml = "[[review]]\nname = 'first'\n\
                [[review]]\nname = 'second'\nagent = 'claude'\nprompt = 'Look at the locks.'";
    let mut sim = configured(toml).agent("claude", [edit("a"), block("x"), edit("b"), pass()]);
    assert_eq!(sim.drive(), Converged);
    let steps = "implementer claude, reviewer codex first, reviewer claude second, \
                 implementer claude, verifier claude second";
    assert_eq!(agent_steps(&sim), steps);
    assert!(!sim.prompt(Role::Reviewer, 0).contains("locks"));
    assert!(sim.prompt(Role::Reviewer, 1).contains("Look at the locks."));
}

#[test]
fn the_thorough_preset_waits_twice_and_ends_with_a_referee_who_sees_the_record() {
    let mut sim = configured("preset = 'thorough'")
        .agent("claude", [say("A contract."), edit("a"), edit("b")])
        .agent("codex", [pass(), block("a race"), pass()]);
    assert_eq!(sim.drive(), AwaitingApproval);
    assert_eq!(agent_steps(&sim), "designer claude");
    assert_eq!(sim.approve(None), AwaitingApproval);
    assert_eq!(sim.record().waiting.unwrap().stage.as_deref(), Some("code_review"));
    assert_eq!(sim.approve(None), Converged);
    let steps = "designer claude, implementer claude, reviewer codex code_review, \
                 reviewer codex bug_find, implementer claude, verifier codex bug_find, \
                 reviewer codex adversarial_bug_find, reviewer codex doc_review, \
                 reviewer codex referee";
    assert_eq!(agent_steps(&sim), steps);
    for words in ["The record of this run", "Caught and fixed", "a race"] {
        assert!(sim.prompt(Role::Reviewer, 4).contains(words), "{words}");
    }
}

#[test]
fn the_other_presets_name_pairings() {
    for (preset, steps) in [
        ("claude-codex", "implementer claude, reviewer codex review"),
        ("codex-claude", "implementer codex, reviewer claude review"),
        ("claude-solo", "implementer claude, reviewer claude review"),
        ("dual-review", "implementer claude, reviewer codex review, reviewer claude review"),
    ] {
        let mut sim = configured(&format!("preset = '{preset}'"))
            .behaving(|_, step| if step.plan.role.judges() { pass() } else { edit("a") });
        assert_eq!(sim.drive(), Converged);
        assert_eq!(agent_steps(&sim), steps);
    }
}
