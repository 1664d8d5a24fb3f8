//! Questions, approvals, rejections, and edits made while a run waits.

use loope_core::Role::{Designer, Implementer, Reviewer};
use loope_core::agent::FailureKind;
use loope_core::git::TreeId;
use loope_core::record::{Point, StepStatus, StopReason::*};
use loope_core::run::{
    Event, RunError, State, approval, contract_to_store, may_be_told, rejection, resumption,
};
use loope_core::settings::Stage;

use super::sim::*;

fn waiting_at(point: &str) -> Sim {
    let design = [say("Draft one."), say("Draft two.")].into_iter().filter(|_| point == "design");
    let turns: Vec<_> = design.chain(["a", "b", "c"].map(edit)).collect();
    let mut sim = Sim::new(|s| {
        (s.approve, s.max_iters) = (vec![point.into()], 1);
        s.review = vec![Stage::new("first"), Stage::new("second")];
    })
    .agent("claude", turns);
    assert_eq!(sim.drive(), AwaitingApproval);
    sim
}

#[test]
fn each_point_waits_where_it_says_and_a_bare_rejection_ends_the_run() {
    for (name, point, steps) in [
        ("start", Point::Start, ""),
        ("manual", Point::Start, ""),
        ("design", Point::Design, "d"),
        ("first", Point::Stage, "icr"),
        ("second", Point::Stage, "icrr"),
        ("result", Point::Result, "icrr"),
    ] {
        let mut sim = waiting_at(name);
        assert_eq!((sim.record().waiting.unwrap().point, &*sim.steps()), (point, steps));
        assert_eq!(resumption(&sim.state, sim.state.settings().clone()), None);
        assert_eq!((sim.reject(Some(" ")), &*sim.steps()), (Rejected, steps));
        assert!(approval(&sim.state, None, None).is_err());
        assert!(rejection(&sim.state, None, None).is_err());
    }
}

#[test]
fn nothing_runs_before_the_start_is_approved_and_waiting_is_not_work() {
    let mut sim = waiting_at("start");
    assert!(sim.world.done.is_empty());
    assert_eq!(sim.approve(Some("Keep it small")), Converged);
    assert!(sim.world.calls.iter().all(|call| call.prompt.contains("Keep it small")));
    assert_eq!(sim.record().elapsed_ms, 4_000);
}

#[test]
fn a_design_is_redone_when_rejected_and_built_as_edited() {
    let mut sim = waiting_at("design");
    assert_eq!(sim.reject(Some("Too big")), AwaitingApproval);
    assert!(sim.prompt(Designer, 1).contains("Too big"));
    assert_eq!(sim.state.contract().as_deref(), Some("Draft two."));
    assert_eq!(sim.take_up(approval(&sim.state, None, Some("Mine.\n")).unwrap()), Converged);
    for prompt in [sim.prompt(Implementer, 0), sim.prompt(Reviewer, 0)] {
        assert!(prompt.contains("Mine.") && !prompt.contains("Draft"));
    }
}

#[test]
fn a_contract_that_a_person_wrote_reaches_the_next_agent_however_they_answer() {
    let mut sim = waiting_at("start");
    assert_eq!(sim.take_up(approval(&sim.state, None, Some("Mine.")).unwrap()), Converged);
    assert!(sim.prompt(Implementer, 0).contains("Mine."));
    for (point, role, nth) in
        [("start", Implementer, 0), ("design", Designer, 1), ("result", Implementer, 1)]
    {
        let mut sim = waiting_at(point);
        sim.take_up(rejection(&sim.state, Some("No"), Some("Mine.")).unwrap());
        assert!(sim.prompt(role, nth).contains("Mine."), "{point}");
    }
    assert!(approval(&waiting_at("result").state, None, Some("Too late.")).is_err());
    assert!(approval(&waiting_at("design").state, None, Some("\n")).is_err());
}

#[test]
fn a_rejected_design_left_on_disk_is_not_taken_for_an_edit() {
    let mut sim = waiting_at("design").agent("claude", [say("Old."), ask("How?"), say("New.")]);
    assert_eq!(sim.reject(Some("Again")), AwaitingApproval);
    sim.take_up(approval(&sim.state, Some("Thus"), Some("Draft one.")).unwrap());
    assert_eq!(sim.state.contract().as_deref(), Some("New."));
}

#[test]
fn a_rejection_with_words_is_a_finding_and_a_turn_beyond_the_cap() {
    for (point, steps, at_last) in
        [("first", "icricv", "icricvr"), ("result", "icrricv", "icrricv")]
    {
        let mut sim = waiting_at(point);
        assert_eq!((sim.reject(Some("Explain it")), &*sim.steps()), (AwaitingApproval, steps));
        assert!(sim.prompt(Implementer, 1).contains("from a person):\nExplain it"));
        assert_eq!((sim.approve(None), &*sim.steps()), (Converged, at_last));
        assert_eq!(sim.findings(), ["F1 defect resolved"]);
    }
}

#[test]
fn an_answered_question_continues_the_same_turn() {
    let mut sim = Sim::new(|s| s.max_iters = 1).agent("claude", [ask("Hex?"), edit("a")]);
    assert_eq!((sim.drive(), &*sim.record().detail), (AwaitingApproval, "Hex?"));
    assert_eq!((sim.approve(Some("Decimal")), &*sim.steps()), (Converged, "icr"));
    assert!(sim.prompt(Implementer, 1).contains("Asked: Hex?\nThey answered: Decimal"));
    assert!(sim.record().steps[0].attempts.iter().all(|charge| !charge.retried));
}

#[test]
fn a_question_holds_up_a_pass_but_not_a_block() {
    let review = |verdict: &str| {
        let answer = say(&format!(r#"{{"verdict": "{verdict}", "question": "Why?"}}"#));
        Sim::new(|s| s.max_iters = 1).agent("codex", [answer]).drive()
    };
    assert_eq!((review("pass"), review("block")), (AwaitingApproval, MaxIters));
}

#[test]
fn a_question_waits_for_the_other_reviewers_results() {
    let beside = |other: Reply| {
        let mut sim = Sim::new(|s| s.reviewers = agents(&["codex", "gemini"]))
            .agent("codex", [ask("Why?")])
            .agent("gemini", [other]);
        (sim.drive(), sim.findings().len())
    };
    assert_eq!(beside(block("x")), (AwaitingApproval, 1));
    assert_eq!(beside(fail(FailureKind::Login)), (StepFailed, 0));
}

#[test]
fn changed_tests_converge_only_once_approved_or_allowed() {
    let cheat = |allowed| {
        Sim::new(|s| s.allow_test_changes = allowed).agent("claude", [edit("cheat"), edit("b")])
    };
    assert_eq!(cheat(true).drive(), Converged);
    let ways_on: [fn(&mut Sim) -> _; 3] = [
        |sim| sim.approve(None),
        |sim| sim.resume(|s| s.allow_test_changes = true),
        |sim| sim.reject(Some("Put the test back")),
    ];
    for (go_on, tree) in ways_on.into_iter().zip(["cheat", "cheat", "b"]) {
        let mut sim = cheat(false);
        assert_eq!(sim.drive(), AwaitingApproval);
        assert!(sim.record().detail.contains("tests/a.sh"));
        assert!(sim.prompt(Reviewer, 0).contains("tests/a.sh"));
        assert_eq!((go_on(&mut sim), &*sim.record().tree), (Converged, tree));
        assert_eq!(sim.record().notes.is_empty(), tree == "b");
    }
}

#[test]
fn a_checkout_that_drifted_is_checked_and_reviewed_from_the_first_stage() {
    let mut sim = waiting_at("first");
    sim.world.checkout = Some(TreeId::new("mine"));
    assert_eq!((sim.approve(None), &*sim.steps()), (Converged, "icrcrr"));
    assert_eq!(sim.record().tree, "mine");
}

#[test]
fn a_review_of_a_tree_that_is_gone_is_superseded() {
    let mut sim = Sim::new(|s| (s.in_place, s.max_iters) = (true, 1))
        .agent("codex", [pass().leaving("red"), pass()]);
    assert_eq!(sim.drive(), StepFailed);
    assert!(sim.record().detail.contains("data.txt changed during the review, which voids"));
    sim.world.checkout = Some(TreeId::new("red"));
    assert_eq!((sim.resume(|_| ()), &*sim.steps()), (MaxIters, "icrc"));
    assert_eq!(sim.record().steps[2].status, StepStatus::Superseded);
}

#[test]
fn a_contract_is_stored_only_while_its_run_waits_and_never_over_a_newer_one() {
    let mut sim = waiting_at("design");
    let store = |text, is_stale| contract_to_store(&sim.state, "Draft one.\n", text, is_stale);
    assert_eq!(store("Mine.\r\nAll mine. ", false), Ok(Some("Mine.\nAll mine.\n".into())));
    assert_eq!(store("Draft one.", true), Ok(None));
    assert_eq!(store("Mine.", true), Err(RunError::ContractChanged));
    assert_eq!(store(" ", false), Err(RunError::ContractEmpty));
    assert_eq!(store("a\0b", false), Err(RunError::ContractNotText));
    assert_eq!(sim.reject(None), Rejected);
    let too_late = contract_to_store(&sim.state, "Draft one.", "Mine.", false);
    assert!(matches!(too_late, Err(RunError::ContractFixed { .. })));
}

#[test]
fn a_run_that_waits_or_has_ended_takes_no_message() {
    let mut sim = waiting_at("result");
    assert!(matches!(may_be_told(&sim.state, true), Err(RunError::Waiting { .. })));
    assert_eq!(sim.approve(None), Converged);
    assert!(matches!(may_be_told(&sim.state, true), Err(RunError::Ended { .. })));
}

#[test]
fn a_rejection_without_words_keeps_the_work_so_far() {
    let mut sim = waiting_at("result");
    assert_eq!(sim.reject(Some("Explain it")), AwaitingApproval);
    assert_eq!(sim.reject(None), Rejected);
    assert_eq!(sim.record().commit.as_deref(), Some("of-b"));
}

#[test]
fn in_place_an_edit_made_while_the_result_waits_is_judged_and_asked_about_again() {
    let mut sim = Sim::new(|s| (s.in_place, s.approve) = (true, vec!["result".into()]));
    assert_eq!(sim.drive(), AwaitingApproval);
    sim.world.checkout = Some(TreeId::new("mine"));
    assert_eq!((sim.approve(None), &*sim.steps()), (AwaitingApproval, "icrcr"));
    assert_eq!((sim.approve(None), &*sim.record().tree), (Converged, "mine"));
}

/// Formats 1 and 2 have none of the decisions that are taken out here.
#[test]
fn an_older_journal_reads_as_if_it_had_the_decisions_of_its_release() {
    let mut told = Sim::new(|s| s.review = vec![Stage::new("first"), Stage::new("second")])
        .agent("claude", [edit("a"), edit("b")]);
    while told.state.halt.is_none() && told.steps() != "icrr" {
        told.advance().unwrap();
    }
    told.journal.inbox.push("Use tabs".into());
    told.drive();
    let mut drifted = waiting_at("first");
    drifted.world.checkout = Some(TreeId::new("mine"));
    drifted.approve(None);
    let mut allowed = Sim::new(|_| ()).agent("claude", [edit("cheat")]);
    allowed.drive();
    allowed.resume(|s| s.allow_test_changes = true);
    let mut installed = Sim::new(|s| s.checks = vec!["missing".into()]);
    installed.drive();
    installed.resume(|s| s.no_baseline = true);

    for sim in [told, drifted, allowed, installed] {
        let whole = read(&sim.journal.lines);
        let mut entries = whole.clone();
        entries.retain(|entry| entry.event != Event::ReviewsVoided);
        for entry in &mut entries {
            match &mut entry.event {
                Event::Told { grants_a_turn, stage, .. } => {
                    *grants_a_turn = false;
                    *stage = 0;
                }
                Event::Resumed { drops_baseline, withdraws_question, .. } => {
                    *drops_baseline = false;
                    *withdraws_question = false;
                }
                _ => {}
            }
        }
        assert!(entries != whole, "this journal has no such decision");
        let Event::Started(start) = &mut entries[0].event else { panic!("it has no start") };
        start.format = 2;
        let mut old = State::replay(&entries);
        old.start.format = sim.state.start.format;
        assert_eq!(old, sim.state);
    }
}
