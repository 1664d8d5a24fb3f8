//! What becomes of a set's branches: `land`, `pr`, `--branch` and `clean`.

use super::{best_of, branches, let_go, shop, show, wait_for_marks};
use crate::lab::{Lab, wait_for};

/// Run 1 has converged and lost, 2 has won, and 3 is stuck.
fn decided(flags: &[&str]) -> Lab {
    let lab = shop("solve");
    let flags = [&["--max-iters=1"], flags].concat();
    best_of(&lab, &["sloppy", "careful", "lost"], &flags).finish().exits(0).says("Run 2 wins");
    lab
}

fn branch_of(lab: &Lab, run: &str) -> String {
    show(lab, run)["branch"].as_str().unwrap().into()
}

#[test]
fn land_takes_the_winner_and_the_others_branches_stay_until_clean() {
    let lab = decided(&[]);
    let winner = show(&lab, "2")["id"].as_str().unwrap().to_owned();
    let losers = ["1", "3"].map(|run| branch_of(&lab, run));
    lab.loope(&["land", "3"]).exits(1).says(&format!("loope land {winner}"));
    lab.loope(&["land"]).exits(0).says(&winner);
    assert!(lab.read("fee.sh").contains("-ge 100"));
    assert!(losers.iter().all(|loser| branches(&lab).contains(loser)));

    lab.loope(&["clean", "--older-than=0"]).exits(0).says("a candidate that lost");
    assert_eq!(branches(&lab), [""; 0]);
}

#[test]
fn a_candidate_that_converged_and_lost_lands_by_name() {
    let lab = decided(&[]);
    lab.loope(&["land", "1"]).exits(0);
    assert!(lab.read("fee.sh").contains("-gt 100"));
    // The work is done, so a bare `land` must not add the winner's solution on top.
    let head = lab.git(&["rev-parse", "HEAD"]);
    lab.loope(&["land"]).exits(0).says("already");
    assert_eq!(lab.git(&["rev-parse", "HEAD"]), head);
}

#[test]
fn land_does_not_take_a_loser_for_a_winner_that_is_gone() {
    let lab = decided(&[]);
    lab.loope(&["clean", "--discard", "2"]).exits(0);
    let head = lab.git(&["rev-parse", "HEAD"]);
    lab.loope(&["land"]).says("which was, is gone").says("name the run");
    assert_eq!(lab.git(&["rev-parse", "HEAD"]), head);
    lab.loope(&["resume"]).says("nothing to resume").says("Run 2 wins");
}

#[test]
fn only_the_winner_gets_the_named_branch_and_clean_leaves_it_ready_to_land() {
    let lab = decided(&["--branch=free-fee"]);
    assert_eq!(branches(&lab), ["free-fee".into(), branch_of(&lab, "1"), branch_of(&lab, "3")]);
    assert_eq!(branch_of(&lab, "2"), "free-fee");
    assert!(lab.git(&["show", "free-fee:fee.sh"]).contains("-ge 100"));

    lab.loope(&["clean", "--older-than=0"]).exits(0);
    assert_eq!(branches(&lab), ["free-fee"]);
    lab.loope(&["land"]).exits(0);
    assert!(lab.read("fee.sh").contains("-ge 100"));
}

#[test]
fn clean_leaves_the_candidates_that_have_stopped_while_their_set_works() {
    let lab = shop("mark $me; [ $me != careful ] || await go; solve");
    let run = best_of(&lab, &["lost", "sloppy", "careful"], &["--max-iters=1"]);
    wait_for_marks(&lab, &["careful"]);
    let has_stopped = |run| !show(&lab, run)["stop_reason"].is_null();
    wait_for("the others have stopped", || has_stopped("1") && has_stopped("2"));
    lab.loope(&["clean", "--older-than=0"]).exits(0).says("still running");
    lab.loope(&["clean", "--discard=1"]).exits(1).says("still running");
    assert_eq!(lab.runs().len(), 3);
    let_go(&lab);
    run.finish().exits(0).says("Run 3 wins").says("fails on 2");
}

#[test]
fn pr_pushes_only_the_winner() {
    let lab = decided(&[]);
    lab.git(&["clone", "-q", "--bare", "--single-branch", ".", "../remote.git"]);
    lab.git(&["remote", "add", "origin", "../remote.git"]);
    lab.loope(&["pr"]).exits(0);
    let pushed = ["-C", "../remote.git", "branch", "--format=%(refname:short)", "-l", "loope/*"];
    assert_eq!(lab.git(&pushed), branch_of(&lab, "2"));
}
