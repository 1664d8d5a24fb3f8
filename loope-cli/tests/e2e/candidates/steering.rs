//! `tell`, `stop`, `watch` and `approve` treat a set as one piece of work.

use serde_json::json;

use super::{
    best_of, calls, choices, chooser_plays, each, follow_advice, implementers_play, let_go, shop,
    show, sorted_calls, wait_for_marks,
};
use crate::lab::{CHECK, FIX, Lab, TASK, wait_for};

const BOTH: &[&str] = &["sloppy", "careful"];

#[test]
fn a_message_reaches_every_candidate_and_the_reviewer_who_picks() {
    let lab = shop("mark $me; await go; grep -q 'Mind the cents' $prompt && mark $me-told; solve");
    let run = best_of(&lab, BOTH, &[]);
    wait_for_marks(&lab, BOTH);
    lab.loope(&["tell", "Mind the cents"]).exits(0).says("the other candidates");
    let_go(&lab);
    run.finish().exits(0).says("Run 2 wins");
    assert!(BOTH.iter().all(|model| lab.state.join(format!("{model}-told")).exists()));
    assert!(choices(&lab)[0].contains("Mind the cents"));
}

#[test]
fn stop_ends_all_candidates_and_resume_takes_all_up_again() {
    let lab = shop("mark $me; hang");
    let run = best_of(&lab, BOTH, &["--tries=2", "--json"]);
    wait_for_marks(&lab, BOTH);
    lab.loope(&["resume", "2"]).exits(1).says("still running");
    let stopped = lab.loope(&["stop", "2"]).exits(0).says("with the other candidates");
    let record = run.finish().json();
    assert_eq!(each(&record, "stop_reason"), json!(["interrupted", "interrupted"]));
    assert_eq!(lab.survivors(), [""; 0]);

    implementers_play(&lab, "solve");
    follow_advice(&lab, &stopped, "loope resume").exits(0).says("Run 2 wins");
    assert_eq!(sorted_calls(&lab), ["careful", "careful", "sloppy", "sloppy"]);
    assert_eq!(lab.runs().len(), 2);
}

#[test]
fn while_the_reviewer_picks_nothing_lands_and_the_set_can_be_stopped() {
    let lab = shop("solve");
    chooser_plays(&lab, "hang");
    let run = best_of(&lab, BOTH, &[]);
    wait_for_marks(&lab, &["hanging"]);
    lab.loope(&["land"]).exits(1).says("loope watch");
    lab.loope(&["tell", "Too late"]).exits(1).says("yet to be chosen");
    lab.loope(&["stop"]).exits(0).says("Stopped");
    let stopped = run.finish().says("No winner");
    assert_eq!(lab.survivors(), [""; 0]);

    chooser_plays(&lab, "pick '-ge 100'");
    follow_advice(&lab, &stopped, "loope resume").exits(0).says("the reviewer picked it");
    assert_eq!(calls(&lab).len(), 2);
}

#[test]
fn watch_follows_a_set_past_its_first_result_to_its_winner() {
    let lab = shop("mark $me; [ $me = sloppy ] || await go; solve");
    let run = best_of(&lab, BOTH, &["--json"]);
    wait_for_marks(&lab, BOTH);
    wait_for("the first has converged", || show(&lab, "1")["converged"] == true);
    let watchers = [&["watch", "--json"][..], &["watch", "1", "--json"]].map(|it| lab.start(it));
    wait_for("they watch", || watchers.iter().all(|watcher| watcher.err().contains('▸')));
    let_go(&lab);
    let record = run.finish().exits(0).json();
    assert_eq!(record["id"], each(&record, "id")[1]);
    for watcher in watchers {
        assert_eq!(watcher.finish().exits(0).json(), record);
    }
}

#[test]
fn watch_follows_a_try_that_begins_after_it() {
    let lab = Lab::new();
    let wrong = "mark ready; await go; put answer.txt 40; say Done.";
    lab.agent("claude", &[wrong, FIX]);
    let run = lab.start(&["run", "--tries=2", "--max-iters=1", "--verify-cmd", CHECK, TASK]);
    wait_for_marks(&lab, &["ready"]);
    let watcher = lab.start(&["watch"]);
    wait_for("it watches", || watcher.err().contains('▸'));
    let_go(&lab);
    watcher.finish().exits(0).says("Run 2 wins");
    run.finish().exits(0);
}

#[test]
fn a_person_approves_the_start_once_and_only_the_best_result() {
    let lab = shop("solve");
    best_of(&lab, BOTH, &["--approve=manual,result"]).finish().exits(3);
    assert!(calls(&lab).is_empty());
    lab.loope(&["approve"]).exits(3).says("Run 2 waits for you").says("test_boundary.sh");
    lab.loope(&["land"]).exits(1);
    lab.loope(&["approve"]).exits(0).says("Run 2 wins");
    assert_eq!((calls(&lab).len(), choices(&lab).len()), (2, 1));
    lab.loope(&["land"]).exits(0);
    assert!(lab.read("fee.sh").contains("-ge 100"));
}

#[test]
fn rejecting_the_best_result_ends_the_set() {
    let lab = shop("solve");
    best_of(&lab, BOTH, &["--approve=result", "--tries=2"]).finish().exits(3);
    let record = lab.loope(&["reject", "--json"]).json();
    assert_eq!(each(&record, "stop_reason"), json!(["rejected", "rejected"]));
    assert_eq!(calls(&lab).len(), 2);
}

#[test]
fn a_candidate_that_was_sent_back_does_not_win_by_a_comparison_of_its_earlier_work() {
    let lab = shop("! grep -q 'Add a note' \"$prompt\" || put note.txt Free; solve");
    best_of(&lab, BOTH, &["--approve=result"]).finish().exits(3).says("Run 2 waits for you");
    lab.loope(&["reject", "--message", "Add a note"]).exits(3);
    let record = lab.loope(&["approve", "--json"]).exits(0).json();
    assert_eq!(record["set"]["outcome"]["detail"], "you chose to have it revised");
    assert_eq!(record["set"]["outcome"]["disagreements"], json!([]));
}
