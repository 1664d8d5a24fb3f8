//! After a SIGKILL, `resume` goes on with a set and pays for nothing twice.

use super::{
    FEE_TASK, best_of, calls, choices, chooser_plays, implementers_play, let_go, shop, show,
    side_by_side, sorted_calls, wait_for_marks,
};
use crate::gates::has;
use crate::lab::{CHECK, wait_for};

const BOTH: &[&str] = &["sloppy", "careful"];

#[test]
fn a_kill_among_the_candidates_repeats_only_the_turn_that_it_cut_off() {
    let lab = shop("[ $me = sloppy ] || hang; solve");
    let run = best_of(&lab, BOTH, &[]);
    wait_for_marks(&lab, &["hanging"]);
    wait_for("the first has converged", || show(&lab, "1")["converged"] == true);
    drop(run);
    // The one that has converged is not the result for being the only one so far.
    lab.loope(&["land"]).exits(1).says("loope resume");

    implementers_play(&lab, "solve");
    lab.loope(&["resume"]).exits(0).says("Run 2 wins");
    assert_eq!(sorted_calls(&lab), ["careful", "careful", "sloppy"]);
    assert_eq!((lab.runs().len(), lab.prompts("codex").len()), (2, 3));
    assert_eq!(lab.survivors(), [""; 0]);
}

#[test]
fn a_kill_while_tests_are_exchanged_repeats_only_those_that_were_running() {
    let lab = shop("solve");
    let state = lab.state.display();
    // The sources take their turns in order, so the careful one meets the other's test last.
    let check = format!(
        "if [ -e tests/test_boundary.sh ] && grep -q -e -gt fee.sh; then echo x >>{state}/first; fi
         if [ -e tests/test_free.sh ] && grep -q -e -ge fee.sh; then
             echo >{state}/second; until [ -e {state}/go ]; do sleep 0.02; done
         fi
         {CHECK}"
    );
    lab.commit(&[("check.sh", &check)]);
    let [count, agents] = side_by_side(BOTH);
    let run = lab.start(&["run", "--verify-cmd=sh check.sh", &count, &agents, FEE_TASK]);
    wait_for_marks(&lab, &["second"]);
    drop(run);
    let before = lab.noted("first");
    assert!(!before.is_empty());

    let_go(&lab);
    lab.loope(&["resume"]).exits(0).says("Run 2 wins").says("test_boundary.sh");
    assert_eq!(lab.noted("first"), before);
    assert_eq!((calls(&lab).len(), lab.prompts("codex").len()), (2, 3));
}

#[test]
fn a_pick_that_came_just_before_the_kill_is_not_bought_again() {
    let lab = shop("solve");
    chooser_plays(&lab, "pick '-gt 100'; hang");
    let run = best_of(&lab, BOTH, &[]);
    wait_for_marks(&lab, &["hanging"]);
    let transcript = lab.runs()[0].join("comparison/01-reviewer-codex/transcript.jsonl");
    wait_for("the answer is on disk", || lab.read(&transcript).contains("turn.completed"));
    drop(run);

    lab.loope(&["resume"]).exits(0).says("Run 1 wins: the reviewer picked it");
    lab.loope(&["resume"]).exits(0).says("nothing to resume");
    assert_eq!((calls(&lab).len(), choices(&lab).len()), (2, 1));
    assert_eq!(lab.survivors(), [""; 0]);
}

#[test]
fn a_message_and_what_was_spent_outlive_a_kill_and_clean() {
    let lab = shop("[ $me = lost ] || { put half.txt done; hang; }; solve");
    let tries = "--implementers=claude:lost,claude:careful";
    let run = lab.hanging(&["run", "--max-iters=1", "--verify-cmd", CHECK, tries, FEE_TASK]);
    lab.loope(&["tell", "Mind the cents"]).exits(0);
    drop(run);
    lab.loope(&["clean", "--older-than=0"]).exits(0).says("of the same set");

    implementers_play(&lab, "solve");
    lab.loope(&["resume"]).exits(0).says("Run 2 wins").says("$0.50");
    has(&lab.prompts("claude")[2], &["Mind the cents"]);
}
