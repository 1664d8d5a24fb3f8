//! Results on whose branches people commit, amend, rebase and merge.

use crate::lab::{BLOCK, CHECK, EDIT, FIX, Lab, PASS};

pub(crate) const BRANCH: &str = "loope/0001-make-the-answer-42";
const THEM: &str = "--author=Other <other@example.com>";
const THEN: &str = "--date=2020-02-03T04:05:06+0530";

impl Lab {
    pub(crate) fn with_a_result() -> Self {
        let lab = Self::new();
        lab.run(&[]).exits(0);
        lab
    }

    pub(crate) fn with_a_loop_of_steps() -> Self {
        let lab = Self::new();
        lab.commit(&[("answer.txt", "42\n")]);
        lab.agent("claude", &[r#"put step.txt $call; say '{"summary": "Take step '$call'"}'"#]);
        lab.agent("codex", &[r#"say '{"score": '$call', "verdict": "pass"}'"#]);
        lab.loope(&["loop", "create", "tidy", "--goal", "Tidy up", "--verify-cmd", CHECK]).exits(0);
        lab
    }

    /// Does `work` with `branch` checked out.
    pub(crate) fn on(&self, branch: &str, work: impl FnOnce()) {
        self.git(&["switch", "-q", branch]);
        work();
        self.git(&["switch", "-q", "main"]);
    }

    pub(crate) fn touch_up(&self, path: &str, content: &str, flags: &[&str]) {
        self.on(BRANCH, || {
            self.write(path, content);
            self.git(&["add", path]);
            self.git(&[&["commit", "-q"], flags].concat());
        });
    }

    pub(crate) fn agent_calls(&self) -> [usize; 2] {
        ["claude", "codex"].map(|name| self.prompts(name).len())
    }
}

#[test]
fn a_commit_on_the_branch_is_shown_checked_and_landed_as_its_authors() {
    let lab = Lab::with_a_result();
    lab.touch_up("mine.txt", "mine\n", &[THEM, THEN, "-m", "Touch up\n\n# Why\nBecause."]);
    lab.commit_only("later.txt", "new\n");
    let diff = lab.loope(&["diff", "--json"]).exits(0).json();
    assert_eq!(diff["files"], serde_json::json!(["answer.txt", "mine.txt"]));

    // Whoever has just touched a result up is still on its branch.
    lab.on(BRANCH, || _ = lab.loope(&["land"]).exits(0).says("on main: 2 commits"));
    let shown = |revision| lab.git(&["show", "--format=%an %ae %ai%n%B", "--name-only", revision]);
    assert_eq!(shown("main"), shown(BRANCH));
    assert_eq!(lab.agent_calls(), [1, 1]);
    lab.loope(&["runs"]).says("(recheck)");

    lab.commit_only("mine.txt", "edited since\n");
    lab.loope(&["land"]).exits(0).says("already");
    lab.loope(&["clean", "--older-than", "0"]).exits(0);
    assert_eq!(lab.runs().len(), 0);
}

#[test]
fn a_commit_that_breaks_the_checks_lands_only_once_it_is_mended() {
    let lab = Lab::with_a_result();
    lab.touch_up("answer.txt", "0\n", &["-m", "Break it"]);
    lab.loope(&["land"]).exits(1).says("not proven as its branch is now");
    assert_eq!((&*lab.read("answer.txt"), lab.agent_calls()), ("41\n", [1, 1]));

    lab.loope(&["resume", "2", "--message", "Mend it"]).exits(0);
    lab.loope(&["land"]).exits(0).says("3 commits");
    assert_eq!(lab.read("answer.txt"), "42\n");
    lab.loope(&["land", "1"]).exits(0).says("already");
}

#[test]
fn a_commit_that_rewrites_a_test_waits_for_an_approval() {
    let lab = Lab::with_a_result();
    lab.touch_up("answer.txt", "43\n", &["-m", "Another answer"]);
    lab.touch_up("tests/test_answer.sh", "grep -qx 43 answer.txt\n", &["-m", "Another test"]);
    lab.loope(&["land"]).exits(3).says("tests/test_answer.sh");
    lab.loope(&["approve"]).exits(0).says("loope land");
    lab.commit_only("later.txt", "new\n");
    lab.loope(&["land"]).exits(0).says("3 commits");
}

#[test]
fn an_amended_result_lands_only_if_a_reviewer_passes_it() {
    let lab = Lab::with_a_result();
    lab.agent("codex", &[PASS, BLOCK, PASS]);
    lab.touch_up("mine.txt", "never reviewed\n", &["--amend", "--no-edit"]);
    lab.loope(&["land"]).exits(1).says("no explanation");
    assert!(lab.prompts("codex")[1].contains("never reviewed"));
    lab.touch_up("mine.txt", "explained\n", &["--amend", "--no-edit"]);
    lab.loope(&["land"]).exits(0).says("1 commit");
    assert_eq!((&*lab.read("mine.txt"), lab.agent_calls()), ("explained\n", [1, 3]));

    lab.on(BRANCH, || {
        lab.git(&["rm", "-q", "mine.txt"]);
        lab.git(&["commit", "-q", "--amend", "--no-edit"]);
    });
    lab.loope(&["land"]).exits(0).says("1 commit");
    assert!(!lab.dir.join("mine.txt").exists());
}

#[test]
fn a_rebased_branch_lands_without_the_uncommitted_work_that_it_started_from() {
    let lab = Lab::new();
    lab.write("scratch.txt", "mine\n");
    lab.run(&[]).exits(0);
    std::fs::remove_file(lab.dir.join("scratch.txt")).unwrap();
    lab.commit_only("later.txt", "new\n");
    lab.on(BRANCH, || _ = lab.git(&["rebase", "-q", "main"]));
    assert_eq!(lab.loope(&["diff", "--json"]).json()["files"], serde_json::json!(["answer.txt"]));
    lab.loope(&["land"]).exits(0).says("1 commit");
    assert!(!lab.dir.join("scratch.txt").exists());
}

#[test]
fn a_branch_with_a_merge_lands_with_its_history_and_brings_back_nothing_that_main_dropped() {
    let lab = Lab::with_a_result();
    lab.commit_only("later.txt", "new\n");
    lab.on(BRANCH, || _ = lab.git(&["merge", "-q", "--no-edit", "main"]));
    assert_eq!(lab.loope(&["diff", "--json"]).json()["files"], serde_json::json!(["answer.txt"]));
    lab.git(&["revert", "--no-edit", "HEAD"]);
    lab.loope(&["land"]).exits(0);
    assert_eq!(lab.git(&["rev-parse", "main^2"]), lab.git(&["rev-parse", BRANCH]));
    assert!(!lab.dir.join("later.txt").exists());
    assert_eq!((&*lab.read("answer.txt"), lab.agent_calls()), ("42\n", [1, 1]));
    lab.loope(&["land"]).exits(0).says("already");
}

#[test]
fn no_commit_gets_conflict_markers_when_each_of_them_touches_the_conflict() {
    let lab = Lab::new();
    let resolve = "put notes.txt 'all three'; say Done.";
    lab.agent("claude", &[&format!("put notes.txt ours; {FIX}"), resolve]);
    lab.run(&[]).exits(0);
    lab.touch_up("notes.txt", "mine\n", &["-m", "Touch up"]);
    lab.touch_up("mine.txt", "mine\n", &["-m", "Add mine"]);
    lab.commit_only("notes.txt", "theirs\n");
    lab.loope(&["land"]).exits(0).says("3 commits");
    assert!(!lab.git(&["log", "-p", "main"]).contains("<<<<<<<"));
    assert_eq!(lab.git(&["show", "--format=%s", "--name-only", "main"]), "Add mine\n\nmine.txt");
}

#[test]
fn a_follow_up_and_apply_take_the_branch_as_it_is_now() {
    let lab = Lab::with_a_result();
    lab.touch_up("mine.txt", "mine\n", &["-m", "Touch up"]);
    lab.agent("claude", &[FIX, "cp mine.txt seen.txt; say Done."]);
    lab.loope(&["run", "--after", "1", "Copy it"]).exits(0);
    lab.touch_up("late.txt", "late\n", &["-m", "Too late"]);
    lab.loope(&["apply", "2"]).exits(0).says("do not come along");
    assert_eq!(lab.git(&["status", "--porcelain"]).lines().count(), 3);
    assert_eq!(lab.read("seen.txt"), "mine\n");
}

#[test]
fn a_name_that_is_used_again_for_other_work_is_not_the_runs_branch() {
    let lab = Lab::new();
    lab.run(&["--branch", "fix"]).exits(0);
    lab.git(&["branch", "-f", "fix", "main"]);
    lab.on("fix", || lab.commit_only("other.txt", "other\n"));
    lab.loope(&["land"]).exits(0).says("has nothing of run");
    assert!(!lab.dir.join("other.txt").exists());
}

#[test]
fn a_reviewed_branch_that_is_checked_out_lands_on_what_it_was_compared_with() {
    let lab = Lab::new();
    lab.git(&["branch", "work"]);
    lab.on("work", || {
        lab.commit_only("answer.txt", "42\n");
        lab.commit_only("mine.txt", "mine\n");
        lab.loope(&["review", "--verify-cmd", CHECK]).exits(0).says("loope land");
        lab.loope(&["land", "--into", "work"]).exits(2).says("--into");
        lab.loope(&["land"]).exits(0).says("on main: 2 commits");
    });
    assert_eq!(lab.git(&["rev-parse", "main"]), lab.git(&["rev-parse", "work"]));
}

#[test]
fn without_a_name_nothing_reaches_past_a_failed_run() {
    let lab = Lab::with_a_result();
    lab.agent("claude", &["say Nothing."]);
    lab.run(&[]).exits(1);
    lab.git(&["remote", "add", "origin", "."]);
    lab.loope(&["land"]).exits(1).says("0002");
    lab.loope(&["apply"]).says("0002");
    lab.loope(&["pr"]).says("0002");
    assert_eq!(lab.read("answer.txt"), "41\n");
}

#[test]
fn after_a_revert_land_says_so_and_its_advice_works() {
    let lab = Lab::with_a_result();
    lab.loope(&["land"]).exits(0);
    lab.git(&["revert", "--no-edit", "HEAD"]);
    let revert = lab.git(&["rev-parse", "--short=12", "HEAD"]);
    lab.loope(&["land"]).exits(1).says(&format!("git revert {revert}"));
    lab.git(&["revert", "--no-edit", &revert]);
    lab.loope(&["land"]).exits(0).says("already");

    lab.commit_only("answer.txt", "41\n");
    lab.loope(&["land"]).exits(1).says("loope apply 0001");
    lab.loope(&["apply", "0001"]).exits(0);
    assert_eq!(lab.read("answer.txt"), "42\n");
}

#[test]
fn a_commit_that_is_made_while_the_run_waits_lands_with_it() {
    let lab = Lab::new();
    lab.run(&["--approve", "result"]).exits(3);
    lab.touch_up("mine.txt", "mine\n", &["-m", "Touch up"]);
    lab.loope(&["approve"]).exits(0);
    lab.loope(&["land"]).exits(0).says("2 commits");
    assert_eq!(lab.read("mine.txt"), "mine\n");
}

#[test]
fn a_commit_that_a_resumed_run_went_on_without_is_named() {
    let lab = Lab::new();
    lab.agent("codex", &[BLOCK, PASS]);
    lab.agent("claude", &[EDIT]);
    lab.run(&["--max-iters", "1"]).exits(1);
    lab.touch_up("mine.txt", "mine\n", &["-m", "Touch up"]);
    lab.loope(&["resume", "--max-iters", "2"]).exits(0);
    lab.loope(&["land"]).exits(0).says(&lab.git(&["rev-parse", "--short=12", BRANCH]));
}

#[test]
fn a_loops_ticks_land_once_each_while_the_loop_goes_on() {
    let lab = Lab::with_a_loop_of_steps();
    lab.loope(&["land", "tidy"]).exits(1).says("has no work");
    let tick = || lab.loope(&["loop", "tick", "tidy"]).exits(0);
    tick();
    tick();
    let calls = lab.agent_calls();
    lab.loope(&["land", "tidy"]).exits(0).says("2 commits");
    lab.loope(&["land", "tidy"]).exits(0).says("already");
    assert_eq!(lab.agent_calls(), calls);

    lab.commit_only("later.txt", "new\n");
    tick();
    let landing = lab.loope(&["land", "tidy"]).exits(0).says("1 commit");
    assert!(!landing.err.contains("not here"), "{}", landing.err);
    assert_eq!(
        lab.subjects("main")[..4],
        ["Take step 3", "Edit later.txt", "Take step 2", "Take step 1"]
    );

    lab.on("loope/loop-tidy", || lab.commit_only("mine.txt", "mine\n"));
    tick();
    lab.loope(&["land", "tidy"]).exits(0).says("went on without");
}

#[test]
fn pr_proves_a_touched_up_branch_and_land_names_what_only_the_remote_has() {
    let mut lab = Lab::new();
    lab.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    lab.git(&["remote", "add", "origin", "../remote.git"]);
    crate::pull_requests::hide_gh(&mut lab);
    lab.run(&[]).exits(0);
    lab.touch_up("mine.txt", "mine\n", &["-m", "Touch up"]);
    lab.loope(&["pr"]).exits(0).says("checked again");
    let pushed = lab.git(&["-C", "../remote.git", "rev-parse", BRANCH]);
    assert_eq!(pushed, lab.git(&["rev-parse", BRANCH]));

    lab.git(&["branch", "theirs", BRANCH]);
    lab.on("theirs", || lab.commit_only("theirs.txt", "theirs\n"));
    lab.git(&["push", "-q", "origin", &format!("theirs:{BRANCH}")]);
    lab.loope(&["land"]).exits(0).says(&lab.git(&["rev-parse", "--short=12", "theirs"]));
    assert_eq!(lab.runs().len(), 2, "one recheck serves both");
}

#[test]
fn a_loops_later_ticks_are_pushed_to_the_same_branch() {
    let mut lab = Lab::with_a_loop_of_steps();
    lab.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    lab.git(&["remote", "add", "origin", "../remote.git"]);
    crate::pull_requests::hide_gh(&mut lab);
    for _ in 0..2 {
        lab.loope(&["loop", "tick", "tidy"]).exits(0);
        lab.loope(&["pr", "tidy"]).exits(0);
    }
    let pushed =
        lab.git(&["-C", "../remote.git", "branch", "--format=%(objectname)", "-l", "loope/*"]);
    assert_eq!(pushed, lab.git(&["rev-parse", "loope/loop-tidy"]));
}
