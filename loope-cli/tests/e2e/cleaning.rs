//! What `clean` keeps, and what it removes.

use std::fs;
use std::path::PathBuf;

use crate::faults::RUN;
use crate::lab::{BLOCK, CHECK, Ended, FIX, Lab, wait_for};

impl Lab {
    #[track_caller]
    fn clean(&self) -> Ended {
        self.loope(&["clean", "--older-than", "0"]).exits(0)
    }

    fn all_refs(&self) -> String {
        self.git(&["for-each-ref", "--format=%(refname)"])
    }

    fn pools(&self) -> Vec<PathBuf> {
        let pools = fs::read_dir(self.root.join("home/.cache/loope/workspaces")).unwrap();
        pools.map(|pool| pool.unwrap().path()).collect()
    }

    /// Moves the project to `backup`, and puts a new clone of it in its place.
    fn move_and_clone(&self) {
        fs::rename(&self.dir, self.root.join("backup")).unwrap();
        fs::create_dir(&self.dir).unwrap();
        self.git(&["clone", "-q", "--no-local", "../backup", "."]);
    }
}

#[test]
fn a_result_that_is_only_being_looked_at_is_archived_and_can_still_land() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    let branch = lab.record()["branch"].as_str().unwrap().to_owned();
    for how in [
        &["--detach", &branch][..],
        &[&branch],
        &["-b", "loope/later", &branch],
        &["-b", "look", &branch],
    ] {
        lab.git(&[&["checkout", "-q"], how].concat());
        lab.clean().says("has not landed");
    }
    lab.git(&["checkout", "-q", "main"]);
    assert!(!lab.loope(&["runs"]).says("and 1 more").out.contains("Converged"));
    lab.loope(&["runs", "--all"]).says("Converged");
    lab.loope(&["usage"]).says("$0.25");
    lab.commit(&[("later.txt", "x\n")]);
    lab.git(&["branch", "-qD", "loope/later", "look"]);
    lab.git(&["gc", "-q", "--prune=now"]);

    lab.loope(&["land", "1"]).exits(0);
    assert_eq!(lab.read("answer.txt"), "42\n");
    lab.clean().says("removed run 0001");
    assert_eq!(lab.all_refs(), "refs/heads/main");
}

#[test]
fn a_result_goes_once_it_is_squashed_and_not_when_it_is_only_applied() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    lab.loope(&["apply"]).exits(0);
    lab.clean().says("has not landed");
    lab.commit(&[("with-it.txt", "x\n")]);
    lab.clean().says("removed run 0001");
    assert_eq!(lab.all_refs(), "refs/heads/main");
}

#[test]
fn a_result_goes_once_it_is_merged_into_the_branch_that_its_run_began_on() {
    let lab = Lab::new();
    lab.git(&["checkout", "-qb", "mine"]);
    lab.run(&[]).exits(0);
    lab.git(&["merge", "-q", lab.record()["branch"].as_str().unwrap()]);
    lab.git(&["checkout", "-q", "main"]);
    lab.clean().says("removed run 0001");
}

#[test]
fn squashed_results_go_although_their_lines_were_rewritten_since() {
    let lab = Lab::new();
    let turns = [&format!("put new.txt first; {FIX}"), "put new.txt second; say Done."];
    lab.agent("claude", &turns);
    lab.run(&[]).exits(0);
    lab.run(&["--after", "1"]).exits(0);
    let branch = lab.record()["branch"].as_str().unwrap().to_owned();
    lab.commit(&[("answer.txt", "42\n")]);
    let ended = lab.clean();
    assert_eq!(
        ended.out.matches("has not landed").count(),
        2,
        "a part of the change is not enough"
    );

    lab.git(&["merge", "-q", "--squash", &branch]);
    lab.commit(&[("with-it.txt", "x\n")]);
    for number in 0..20 {
        lab.commit(&[("new.txt", &format!("{number}\n"))]);
    }
    lab.clean().says("removed run 0001").says("removed run 0002");
    assert_eq!(lab.all_refs(), "refs/heads/main");
}

#[test]
fn a_later_run_that_undoes_a_result_does_not_land_it() {
    let lab = Lab::new();
    lab.agent("claude", &[FIX, "git checkout -q main -- .; say Done."]);
    lab.run(&[]).exits(0);
    lab.loope(&["run", "--after", "1", "--verify-cmd", "true", "Undo it"]);
    assert_eq!(lab.record()["tree"], lab.git(&["rev-parse", "main^{tree}"]));
    lab.clean();
    lab.loope(&["land", "1"]).exits(0);
}

#[test]
fn work_in_place_stays_once_the_checkout_has_lost_it() {
    for is_killed in [true, false] {
        let lab = Lab::new();
        lab.agent("claude", &[&format!("put new.txt 'an hour of work'; {FIX}")]);
        if is_killed {
            lab.agent("codex", &["hang"]);
            drop(lab.hanging(&[RUN, &["--in-place"]].concat()));
        } else {
            lab.agent("codex", &[BLOCK]);
            lab.run(&["--in-place", "--max-iters", "1"]).exits(1);
            lab.git(&["branch", "-qD", lab.record()["branch"].as_str().unwrap()]);
        }
        lab.git(&["checkout", "-q", "."]);
        lab.git(&["clean", "-fdq"]);
        lab.clean().says("it has the only copy of");
        assert_eq!(lab.runs().len(), 1);
    }
}

#[test]
fn a_killed_landing_keeps_its_turn_when_its_run_is_discarded() {
    let lab = Lab::new();
    lab.agent("claude", &[FIX, "put answer.txt 42; put new.txt 'an hour of work'; hang"]);
    lab.run(&[]).exits(0);
    lab.commit(&[("answer.txt", "40\n")]);
    drop(lab.hanging(&["land", "1"]));
    lab.loope(&["clean", "--discard", "1"]).exits(0);
    lab.clean().says("the only copy of its latest work");
    assert!(lab.has_in_git("an hour of work"));
}

#[test]
fn what_tools_wrote_keeps_no_run() {
    let lab = Lab::new();
    lab.commit(&[(".gitignore", ".coverage\nhtmlcov/\n*.log\n")]);
    lab.agent(
        "claude",
        &[&format!("put .coverage x; put htmlcov/a.html x; put test.log x; {FIX}")],
    );
    lab.run(&[]).exits(0);
    lab.loope(&["land"]).exits(0);
    lab.clean().says("removed run 0001");
}

#[test]
fn a_run_whose_branch_is_gone_stays_and_lands() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    lab.git(&["branch", "-qD", lab.record()["branch"].as_str().unwrap()]);
    lab.clean().says("the only copy of its result").says("loope clean --discard 1");
    lab.git(&["gc", "-q", "--prune=now"]);
    lab.loope(&["land"]).exits(0);
    assert_eq!(lab.read("answer.txt"), "42\n");
}

#[test]
fn a_later_revision_and_ignored_files_stay_and_only_their_logs_go() {
    let lab = Lab::new();
    lab.commit(&[(".gitignore", "*.local\n")]);
    let later = "put answer.txt 43; put big.txt 'an hour of work'; put plan.local mine; say Done.";
    lab.agent("claude", &[FIX, later, FIX]);
    lab.agent("codex", &[BLOCK]);
    lab.run(&["--max-iters", "2"]).exits(1).says("later work");
    lab.clean().says("a later revision").says("plan.local.kept").says("the logs of run 0001");
    assert!(!lab.runs()[0].join("agents/01-implementer-claude/transcript.jsonl").exists());

    lab.git(&["gc", "-q", "--prune=now"]);
    lab.loope(&["resume", "--max-iters", "3"]).exits(1);
    assert_eq!(lab.result("big.txt"), "an hour of work");
}

#[test]
fn discarding_takes_only_the_runs_that_are_named_and_never_a_persons_commit() {
    let lab = Lab::new();
    lab.agent("claude", &[FIX, "put half.txt 'an hour of work'; hang"]);
    lab.run(&[]).exits(0);
    let branch = lab.record()["branch"].as_str().unwrap().to_owned();
    lab.git(&["checkout", "-q", &branch]);
    lab.commit(&[("mine.txt", "x\n")]);
    lab.git(&["checkout", "-q", "main"]);
    let live = lab.hanging(RUN);
    lab.loope(&["clean", "--discard", "2"]).exits(1).says("still running");
    drop(live);

    lab.loope(&["clean", "--discard", "9"]).exits(1).says("no run is named");
    lab.loope(&["clean", "--discard", "2", "--dry-run"]).exits(0).says("would remove run 0002");
    lab.loope(&["clean", "--discard", "2"]).exits(0).says("with the only copy of its latest work");
    assert_eq!(lab.runs().len(), 1);
    lab.loope(&["clean", "--discard", "1"]).exits(0).says("kept branch");
    lab.clean();
    assert_eq!(lab.all_refs(), format!("refs/heads/{branch}\nrefs/heads/main"));
    assert_eq!(lab.workspaces(), 0);
}

#[test]
fn a_plans_branch_goes_once_it_has_landed_and_the_plan_is_not_bought_again() {
    for has_main_moved in [false, true] {
        let lab = Lab::new();
        lab.commit(&[("answer.txt", "42\n")]);
        lab.agent("claude", &["put task$call.txt x; say Done."]);
        lab.write("../shop.md", "# A shop\n## Task a: a\n## Task b: b\nAfter: a\n");
        let batch = ["batch", "../shop.md", "--verify-cmd", CHECK];
        lab.loope(&batch).exits(0);
        lab.git(&["checkout", "-q", "loope/shop"]);
        lab.clean().says("run 0003-").says("has not landed");
        lab.git(&["checkout", "-q", "main"]);
        if has_main_moved {
            lab.commit(&[("later.txt", "x\n")]);
        }
        lab.loope(&["land", "3"]).exits(0);
        lab.commit(&[("task2.txt", "edited since\n")]);
        lab.clean().says("removed branch loope/shop");
        assert_eq!(lab.all_refs(), "refs/heads/main");

        let calls = [lab.prompts("claude").len(), lab.prompts("codex").len()];
        lab.loope(&batch).exits(0).says("has landed already");
        assert_eq!([lab.prompts("claude").len(), lab.prompts("codex").len()], calls);
    }
}

#[test]
fn the_pool_of_a_project_that_is_gone_goes_and_nothing_else_beside_it() {
    let mut lab = Lab::new();
    lab.run(&[]).exits(0);
    let [pool] = &lab.pools()[..] else { panic!("there is not one pool") };
    lab.write(pool.join("shared/.cache/tool"), "x");
    let stranger = pool.with_file_name("notes-0123456789abcdef");
    lab.write(stranger.join("0/mine.txt"), "x");
    lab.git(&["clone", "-q", ".", "../other"]);
    let first = std::mem::replace(&mut lab.dir, lab.root.join("other"));
    lab.clean().says("Nothing to remove");

    fs::remove_dir_all(first).unwrap();
    lab.loope(&["clean", "--dry-run"]).exits(0).says("would remove pool");
    assert_eq!(lab.workspaces(), 1);
    lab.clean().says("whose project is gone");
    assert_eq!(lab.pools(), [stranger]);
}

#[test]
fn a_killed_turn_goes_to_its_own_repository_when_a_new_clone_has_its_path() {
    for is_the_slot_needed in [true, false] {
        let mut lab = Lab::new();
        lab.commit(&[(".gitignore", "*.local\n")]);
        let killed = "put one.txt 1; git stash -qu; put two.txt 2; put plan.local mine; hang";
        lab.agent("claude", &[killed, &format!("git stash pop -q; {FIX}")]);
        drop(lab.hanging(RUN));
        lab.move_and_clone();
        if is_the_slot_needed {
            assert!(!lab.run(&[]).exits(0).err.contains("warning"));
        }
        lab.clean().says("the only copy of a killed turn");
        assert!(!lab.all_refs().contains("rescued"));

        lab.dir = lab.root.join("backup");
        lab.loope(&["resume"]).exits(0).says(".loope/unsaved");
        assert_eq!([lab.result("one.txt"), lab.result("two.txt")], ["1", "2"]);
        let kept = lab.program("grep", &["-r", "mine", ".loope/unsaved"]).output().unwrap();
        assert!(String::from_utf8_lossy(&kept.stdout).contains("plan.local.kept"));
        lab.clean();
        lab.dir = lab.root.join("project");
        lab.clean();
        assert_eq!(lab.workspaces(), 0);
    }
}

#[test]
fn a_gc_takes_no_tree_that_a_gate_has_put_together() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("put tests/test_answer.sh 'grep 42 answer.txt'; {FIX}")]);
    let gc = format!("env -i HOME=$HOME PATH=$PATH git -C {} gc -q --prune=now", lab.dir.display());
    lab.before_git(&format!(r#"case "$*" in *"read-tree --reset"*) {gc} ;; esac"#));
    lab.run(&["--test-changes", "allow"]).exits(0).says("original tests");
}

#[test]
fn deleting_and_pruning_a_branch_during_a_turn_breaks_no_later_step() {
    let lab = Lab::new();
    lab.git(&["checkout", "-qb", "old"]);
    lab.commit(&[("old.txt", "x\n")]);
    lab.git(&["checkout", "-q", "main"]);
    lab.agent("claude", &[&format!("mark busy; await go; {FIX}")]);
    let run = lab.start(&["run", "--verify-cmd", &format!("git log --all && {CHECK}"), "Fix it"]);
    wait_for("the turn has begun", || lab.state.join("busy").exists());
    lab.git(&["branch", "-qD", "old"]);
    lab.git(&["reflog", "expire", "--expire=now", "--all"]);
    lab.git(&["gc", "-q", "--prune=now"]);
    lab.write("../state/go", "");
    run.finish().exits(0);
    assert_eq!(lab.record()["iterations"], 1);
}
