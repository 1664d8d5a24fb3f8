//! Branches that people rewrite, rename and revert, also after they have landed.

use crate::lab::{BLOCK, CHECK, Lab, PASS};
use crate::touch_ups::BRANCH;

const ADD_A_FILE: &str = "put answer.txt 42; put file$call x; say Done.";

impl Lab {
    fn main_has(&self, path: &str) -> bool {
        !self.git(&["ls-tree", "main", path]).is_empty()
    }

    fn land(&self) -> crate::lab::Ended {
        self.loope(&["land", "1"])
    }

    /// `git pull --rebase`, which gives every commit on `main` a new id.
    fn rebase_main_on_a_colleagues_commit(&self) {
        let root = self.git(&["rev-list", "--max-parents=0", "main"]);
        self.git(&["branch", "upstream", &root]);
        self.on("upstream", || self.commit_only("colleague", "x\n"));
        self.git(&["rebase", "-q", "upstream"]);
    }

    fn amend_by_renaming(&self, branch: &str, from: &str, to: &str) {
        self.on(branch, || {
            self.git(&["mv", from, to]);
            self.git(&["commit", "-q", "--amend", "--no-edit"]);
        });
    }
}

fn with_a_file() -> Lab {
    let lab = Lab::new();
    lab.agent("claude", &[ADD_A_FILE]);
    lab.run(&[]).exits(0);
    lab
}

#[test]
fn a_branch_that_is_moved_to_an_older_base_takes_nothing_off_main() {
    let lab = Lab::new();
    lab.git(&["branch", "release"]);
    lab.commit_only("colleague", "x\n");
    lab.run(&[]).exits(0);
    lab.land().exits(0);
    lab.on(BRANCH, || _ = lab.git(&["rebase", "-q", "--onto", "release", "HEAD~"]));
    lab.land().exits(0).says("already");
    lab.touch_up("mine", "x\n", &["--amend", "--no-edit"]);
    lab.land().exits(0);
    assert_eq!(lab.git(&["show", "--format=", "--name-only", "main"]), "mine");
}

#[test]
fn a_merge_that_is_taken_back_on_the_branch_takes_nothing_off_main() {
    let lab = Lab::with_a_result();
    lab.commit_only("colleague", "x\n");
    lab.on(BRANCH, || _ = lab.git(&["merge", "-q", "--no-edit", "main"]));
    lab.land().exits(0);
    lab.on(BRANCH, || _ = lab.git(&["reset", "-q", "--hard", "HEAD~"]));
    lab.touch_up("mine", "x\n", &["-m", "Touch up"]);
    lab.land().exits(0);
    assert!(lab.main_has("colleague") && lab.main_has("mine"));
}

#[test]
fn another_runs_work_that_is_merged_in_is_reviewed() {
    let lab = Lab::new();
    lab.agent("claude", &[ADD_A_FILE]);
    lab.agent("codex", &[BLOCK, PASS, BLOCK]);
    lab.run(&["--max-iters", "1"]).exits(1);
    lab.run(&["--branch", "second"]).exits(0);
    lab.on("second", || _ = lab.git(&["merge", "-q", "--no-edit", BRANCH]));
    lab.loope(&["land"]).exits(1);
    assert!(lab.prompts("codex")[2].contains("file1") && !lab.main_has("file1"));
}

#[test]
fn a_result_that_is_amended_after_its_revert_lands_whole() {
    let lab = with_a_file();
    lab.land().exits(0);
    lab.git(&["revert", "--no-edit", "HEAD"]);
    lab.amend_by_renaming(BRANCH, "file1", "better");
    lab.land().exits(0).says("1 commit");
    assert!(lab.main_has("better") && lab.read("answer.txt") == "42\n");
}

#[test]
fn a_persons_commit_is_known_on_main_after_a_rebase_there_and_its_revert_stands() {
    let lab = Lab::with_a_result();
    lab.touch_up("mine", "x\n", &["-m", "Touch up"]);
    lab.land().exits(0);
    lab.rebase_main_on_a_colleagues_commit();
    lab.land().exits(0).says("already");
    lab.git(&["revert", "--no-edit", "HEAD"]);
    lab.land().exits(1).says("reverted");
    assert!(!lab.main_has("mine"));
}

#[test]
fn an_amendment_after_a_landing_is_the_difference_for_runs_reviews_and_loops() {
    let run = with_a_file();
    run.land().exits(0);
    run.rebase_main_on_a_colleagues_commit();
    run.amend_by_renaming(BRANCH, "file1", "renamed");
    run.land().exits(0);
    assert!(run.main_has("renamed") && !run.main_has("file1"));

    let review = Lab::new();
    review.git(&["branch", "work"]);
    review.on("work", || review.commit(&[("answer.txt", "42\n"), ("debug", "x\n")]));
    review.loope(&["review", "work", "--verify-cmd", CHECK]).exits(0);
    review.commit_only("later", "x\n");
    review.land().exits(0);
    review.amend_by_renaming("work", "debug", "renamed");
    review.land().exits(0);
    assert!(review.main_has("renamed") && !review.main_has("debug"));

    let tidy = Lab::with_a_loop_of_steps();
    tidy.loope(&["loop", "tick", "tidy"]).exits(0);
    tidy.loope(&["land", "tidy"]).exits(0);
    tidy.agent("codex", &[PASS]);
    tidy.amend_by_renaming("loope/loop-tidy", "step.txt", "renamed");
    tidy.loope(&["land", "tidy"]).exits(0);
    assert!(tidy.main_has("renamed") && !tidy.main_has("step.txt"));
}

#[test]
fn a_renamed_branch_with_more_commits_is_named() {
    let lab = Lab::with_a_result();
    lab.touch_up("mine", "x\n", &["-m", "Touch up"]);
    lab.git(&["branch", "-m", BRANCH, "feature"]);
    lab.land().exits(0).says("more on top of them in feature");
}

#[test]
fn other_work_under_the_name_of_a_reviewed_branch_does_not_land() {
    let lab = Lab::new();
    lab.git(&["branch", "work"]);
    lab.on("work", || lab.commit_only("answer.txt", "42\n"));
    lab.loope(&["review", "work", "--verify-cmd", CHECK]).exits(0);
    lab.commit_only("later", "x\n");
    lab.git(&["branch", "-f", "work", "main"]);
    lab.on("work", || lab.commit_only("unfinished", "x\n"));
    lab.land().exits(0).says("has nothing of run");
    assert!(!lab.main_has("unfinished"));
}

#[test]
fn a_result_that_is_reverted_on_its_own_branch_is_not_listed_as_landed() {
    let lab = Lab::with_a_result();
    lab.on(BRANCH, || _ = lab.git(&["revert", "--no-edit", "HEAD"]));
    lab.land().exits(0).says("changed nothing");
    assert!(!lab.loope(&["runs"]).out.contains("Landed"));
}

#[test]
fn a_reviewers_block_stays_with_the_tree_until_a_review_passes_it() {
    let lab = Lab::with_a_result();
    lab.agent("codex", &[PASS, BLOCK, PASS]);
    lab.touch_up("mine", "x\n", &["-m", "Touch up"]);
    let review = ["review", BRANCH, "--verify-cmd", CHECK];
    lab.loope(&review).exits(1);
    lab.on(BRANCH, || _ = lab.git(&["commit", "-q", "--amend", "-m", "Reworded"]));
    lab.land().exits(1).says("no explanation");
    assert_eq!(lab.agent_calls(), [1, 2]);
    lab.loope(&review).exits(0);
    lab.land().exits(0);
}

#[test]
fn clean_keeps_a_run_whose_branch_has_more_and_a_bare_land_does_not_reach_past_what_it_removed() {
    let lab = Lab::with_a_result();
    lab.land().exits(0);
    lab.touch_up("mine", "x\n", &["-m", "Touch up"]);
    lab.agent("claude", &["say Nothing."]);
    lab.run(&[]).exits(1);
    lab.loope(&["clean", "--older-than", "0"]).exits(0);
    lab.loope(&["land"]).exits(1).says("cleaned away");
    lab.land().exits(0).says("1 commit");
    lab.loope(&["clean", "--older-than", "0"]).exits(0);
    assert_eq!(lab.git(&["branch", "--list", BRANCH]), "");
}

#[test]
fn discard_takes_a_reverted_merge_and_not_a_result_that_a_recheck_has_mended() {
    let lab = Lab::with_a_result();
    lab.git(&["merge", "-q", "--no-ff", "--no-edit", BRANCH]);
    lab.git(&["revert", "--no-edit", "-m1", "HEAD"]);
    lab.loope(&["discard", "1"]).exits(0);

    let lab = Lab::with_a_result();
    lab.touch_up("answer.txt", "0\n", &["-m", "Break it"]);
    lab.land().exits(1);
    lab.loope(&["resume", "2", "--message", "Mend it"]).exits(0);
    lab.loope(&["discard", "1"]).exits(1).says("loope discard 0002");
}

#[test]
fn merging_main_into_a_landed_branch_brings_back_nothing_that_main_took_out() {
    let lab = with_a_file();
    lab.land().exits(0);
    lab.git(&["rm", "-q", "file1"]);
    lab.git(&["commit", "-qm", "Remove it"]);
    lab.on(BRANCH, || _ = lab.git(&["merge", "-q", "--no-edit", "main"]));
    lab.touch_up("mine", "x\n", &["-m", "Touch up"]);
    lab.land().exits(0);
    assert!(lab.main_has("mine") && !lab.main_has("file1"));
}

#[test]
fn a_fixup_that_has_landed_does_not_land_again_once_it_is_squashed() {
    let lab = Lab::with_a_result();
    lab.touch_up("fixup", "x\n", &["--fixup", "HEAD"]);
    lab.land().exits(0);
    lab.commit_only("fixup", "better\n");
    let autosquash = ["-c", "sequence.editor=true", "rebase", "-qi", "--autosquash", "HEAD~2"];
    lab.on(BRANCH, || _ = lab.git(&autosquash));
    lab.land().exits(0).says("already");
    assert_eq!((&*lab.read("fixup"), lab.agent_calls()), ("better\n", [1, 1]));
}

#[test]
fn a_commit_that_was_amended_on_main_does_not_land_again() {
    let lab = Lab::with_a_result();
    lab.on(BRANCH, || lab.commit(&[("mine", "x\n"), ("debug", "x\n")]));
    lab.land().exits(0);
    lab.git(&["rm", "-q", "debug"]);
    lab.git(&["commit", "-q", "--amend", "--no-edit"]);
    lab.touch_up("more", "x\n", &["-m", "More"]);
    lab.land().exits(0).says("1 commit");
    assert!(lab.main_has("more") && !lab.main_has("debug"));
}

#[test]
fn commits_that_return_to_an_earlier_tree_or_repeat_a_change_land() {
    let lab = Lab::with_a_result();
    lab.touch_up("flag", "off\n", &["-m", "Toggle"]);
    for value in ["on\n", "off\n", "on\n"] {
        lab.land().exits(0);
        lab.touch_up("flag", value, &["-m", "Toggle"]);
        lab.land().exits(0).says("1 commit");
        assert_eq!(lab.read("flag"), value);
    }

    let tidy = Lab::with_a_loop_of_steps();
    for _ in 0..2 {
        tidy.loope(&["loop", "tick", "tidy"]).exits(0);
        tidy.loope(&["land", "tidy"]).exits(0);
    }
    let last = tidy.read("step.txt");
    tidy.on("loope/loop-tidy", || _ = tidy.git(&["revert", "--no-edit", "HEAD"]));
    tidy.loope(&["land", "tidy"]).exits(0).says("1 commit");
    assert_ne!(tidy.read("step.txt"), last);
}

#[test]
fn a_follow_up_that_undoes_the_one_before_it_lands() {
    let lab = Lab::new();
    lab.agent("claude", &[ADD_A_FILE, ADD_A_FILE, "rm file2; say Done."]);
    lab.run(&[]).exits(0);
    for earlier in ["1", "2"] {
        lab.loope(&["run", "--after", earlier, "More"]).exits(0);
    }
    lab.loope(&["land", "2"]).exits(0);
    lab.loope(&["land", "3"]).exits(0).says("1 commit");
    assert!(!lab.main_has("file2"));
}

#[test]
fn an_amendment_is_the_difference_also_if_the_commit_came_by_another_route() {
    let lab = with_a_file();
    lab.commit_only("later", "x\n");
    lab.git(&["cherry-pick", BRANCH]);
    lab.amend_by_renaming(BRANCH, "file1", "renamed");
    lab.land().exits(0);
    assert!(lab.main_has("renamed") && !lab.main_has("file1"));

    let lab = with_a_file();
    lab.touch_up("mine", "x\n", &["-m", "Touch up"]);
    lab.loope(&["run", "--after", "1", "More"]).exits(0);
    lab.loope(&["land", "2"]).exits(0);
    lab.amend_by_renaming(BRANCH, "mine", "renamed");
    lab.land().exits(0);
    assert!(lab.main_has("renamed") && lab.main_has("file2") && !lab.main_has("mine"));
}

#[test]
fn a_revert_within_the_branch_is_no_revert_of_its_landing() {
    let lab = Lab::with_a_result();
    lab.touch_up("try", "x\n", &["-m", "Try"]);
    lab.on(BRANCH, || _ = lab.git(&["revert", "--no-edit", "HEAD"]));
    lab.touch_up("mine", "x\n", &["-m", "Touch up"]);
    lab.git(&["merge", "-q", BRANCH]);
    lab.land().exits(0).says("already");
}
