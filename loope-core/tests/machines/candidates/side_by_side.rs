//! `best_of`: comparing the candidates that have converged, and settling on one.

use loope_core::Progress;
use loope_core::agent::FailureKind;
use loope_core::record::StopReason::*;
use loope_core::settings::Settings;

use super::process::Blow;
use super::sim::*;

/// The test `five` of the second passes on the third, and fails on the first.
const WORDS: [&str; 3] = ["wrong !five", "tested +five", "plain"];

fn best_of(words: &[&str], set: impl FnOnce(&mut Settings)) -> SimSet {
    let best_of = SimSet::new(|s| {
        s.best_of = Some(words.len() as u32);
        set(s);
    });
    best_of.with_named_tests("base").turns(Vec::from_iter(words.iter().map(|word| edit(word))))
}

fn lines_of(set: &SimSet) -> Vec<String> {
    set.record(1).candidates.iter().map(|candidate| candidate.outcome()).collect()
}

#[test]
fn the_reviewer_sees_the_test_that_tells_them_apart_and_its_pick_wins() {
    let set = best_of(&WORDS, |s| s.implementers = agents(&["claude", "gemini", "opencode"]));
    let set = set.picking(|prompt| pick(prompt, "plain"));
    assert_eq!(set.begin(), Converged);
    let outcome = set.outcome();
    assert_eq!(outcome.sentence(), "Run 3 wins: the reviewer picked it: It is the plainest.");
    let disagreements = Vec::from_iter(outcome.disagreements.iter().map(|it| it.sentence()));
    assert_eq!(disagreements, ["`test_five` passes on 2 and 3, and fails on 1 (a test of 2)"]);
    assert_eq!(lines_of(&set), ["Converged; tests of 2 fail on it", "Converged", "Chosen"]);
    assert_eq!(outcome.usage.cost_usd, Some(7.0 * COST));

    let [Paid { prompt, .. }] = &set.paid_picks()[..] else { panic!("not one pick") };
    assert!(prompt.contains("Make it 42"), "{prompt}");
    assert!(prompt.contains("`test_five` passes on A and B, and fails on C"), "{prompt}");
    for name in ["claude", "gemini", "opencode", "make-it-42"] {
        assert!(!prompt.contains(name), "{prompt}");
    }
}

#[test]
fn only_the_new_tests_run_on_the_other_sources() {
    let set = best_of(&WORDS, |_| ());
    set.begin();
    let runs = set.runs.borrow();
    let on_the_third = runs[0].sim.world.suite.ran.iter().filter(|(_, word)| word == "plain");
    assert_eq!(Vec::from_iter(on_the_third.map(|(test, _)| test)), ["five"]);
}

#[test]
fn without_a_clear_pick_the_votes_decide() {
    for (answer, why) in [
        (say("They are all fine."), "the reviewer gave no clear answer"),
        (say(r#"{"pick": "Z"}"#), "the reviewer gave no clear answer"),
        (ask("Which do you like?"), "the reviewer"),
        (fail(FailureKind::Login), "the reviewer failed"),
    ] {
        let set = best_of(&WORDS[..2], |_| ()).picking(move |_| answer.clone());
        assert_eq!(set.begin(), Converged);
        assert_eq!(set.lead(), "tested +five");
        let detail = set.outcome().detail;
        assert!(detail.starts_with("it has the fewest votes") && detail.contains(why), "{detail}");
        assert_eq!(set.paid_picks().len(), 1);
    }
}

#[test]
fn a_cap_keeps_the_reviewer_from_being_asked_but_not_the_set_from_a_winner() {
    let set = best_of(&WORDS[..2], |s| s.max_cost = Some(4.0 * COST));
    assert_eq!(set.begin(), Converged);
    assert_eq!(set.lead(), "tested +five");
    assert!(set.paid_picks().is_empty() && set.outcome().detail.contains("cost cap"));
}

#[test]
fn nobody_is_asked_about_one_result_or_about_equal_ones() {
    for (words, lead) in [(["stuck !one", "plain"], 2), (["same", "same"], 1)] {
        let set = best_of(&words, |_| ());
        assert_eq!(set.begin(), Converged);
        assert_eq!(set.outcome().lead, set.record(lead).id);
        assert!(set.paid_picks().is_empty());
    }
}

#[test]
fn a_question_or_a_login_error_of_one_does_not_hold_back_another_that_has_converged() {
    for turn in [ask("Which answer?"), fail(FailureKind::Login)] {
        let set = SimSet::new(|s| s.best_of = Some(2)).turns([turn, edit("right")]);
        assert_eq!(set.begin(), Converged);
        assert_eq!(set.lead(), "right");
    }
}

#[test]
fn when_all_are_stuck_the_next_try_is_as_many_again() {
    let set = SimSet::new(|s| {
        s.best_of = Some(2);
        s.tries = Some(3);
    });
    let set = set.turns([edit("red"), edit("red"), edit("red"), edit("right")]);
    assert_eq!(set.begin(), Converged);
    assert_eq!(set.endings(), [MaxIters, MaxIters, MaxIters, Converged]);
    assert_eq!(set.outcome().tries, 2);
}

#[test]
fn only_the_winner_gets_the_named_branch_and_a_say_in_the_memory() {
    let set = best_of(&WORDS[..2], |s| {
        s.branch = Some("fee".into());
        s.knowledge_budget = Some(1_000);
    });
    set.begin();
    let branches = Vec::from_iter(set.records().into_iter().filter_map(|run| run.branch));
    assert_eq!(branches, ["loope/0001-make-it-42", "fee"]);
    let runs = set.runs.borrow();
    let has_taught = runs.iter().map(|run| run.sim.world.done.contains(&"learn"));
    assert_eq!(Vec::from_iter(has_taught), [false, true]);
}

#[test]
fn a_person_approves_the_start_once_and_is_asked_about_the_best_result() {
    let set = best_of(&WORDS, |s| s.approve = vec!["start".into(), "result".into()]);
    let set = set.picking(|prompt| pick(prompt, "plain"));
    assert_eq!(set.begin(), AwaitingApproval);
    assert_eq!(set.endings().len(), 1);
    assert_eq!(set.approve(None), AwaitingApproval);
    assert_eq!(set.lead(), "plain");
    assert_eq!(set.approve(None), Converged);
    assert_eq!(set.endings(), [AwaitingApproval, AwaitingApproval, Converged]);
    assert_eq!(set.paid_picks().len(), 1);
    assert_eq!(set.outcome().disagreements.len(), 1);
}

#[test]
fn a_rejection_ends_all_that_wait_and_buys_no_try() {
    let set = best_of(&WORDS[..2], |s| {
        s.approve = vec!["result".into()];
        s.tries = Some(2);
    });
    set.begin();
    assert_eq!(set.reject(None), Rejected);
    assert_eq!(set.endings(), [Rejected, Rejected]);
}

#[test]
fn resuming_a_set_that_has_a_winner_changes_nothing() {
    let set = best_of(&WORDS, |_| ());
    set.begin();
    let before = set.states();
    assert_eq!(set.resume(|_| ()), Converged);
    assert!(set.states() == before);
    let told = set.told.borrow();
    assert!(matches!(told.last(), Some(Progress::Warning(it)) if it.contains("nothing to resume")));
}

#[test]
fn a_comparison_that_is_cut_off_at_any_moment_goes_on_to_the_same_choice() {
    let start = || best_of(&WORDS, |_| ()).picking(|prompt| pick(prompt, "plain"));
    let whole = start();
    whole.begin();
    let lines = whole.runs.borrow()[0].sim.journal.lines.clone();
    let of_the_comparison = lines.iter().filter(|line| line.contains(r#""event":"comparing""#));
    // The winner's `learned` and each candidate's `settled` follow.
    let entries = of_the_comparison.count() + 1 + WORDS.len();
    let last = whole.process.moments.get();
    for moment in last - 2 * entries..=last {
        for blow in [Blow::Kill, Blow::CtrlC] {
            let set = start();
            set.process.blow.set(Some((moment, blow)));
            assert_eq!(set.try_begin().is_err(), blow == Blow::Kill);
            assert_eq!(set.resume(|_| ()), Converged, "{blow:?} at {moment}");
            assert_eq!(lines_of(&set), lines_of(&whole), "{blow:?} at {moment}");
            assert_eq!(set.outcome().usage, whole.outcome().usage, "{blow:?} at {moment}");
            assert_eq!(set.paid().len(), whole.paid().len(), "{blow:?} at {moment}");
        }
    }
}
