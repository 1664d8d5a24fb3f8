//! Odd files, other people's edits and a machine that gets in the way. No work may be lost.

use std::fs;

use serde_json::json;

use crate::lab::{CHECK, FIX, Lab, Running, TASK, wait_for};

const RUN: [&str; 4] = ["run", "--verify-cmd", CHECK, TASK];
const UTF_16: (&str, &str) = (".gitattributes", "*.ps1 text working-tree-encoding=UTF-16\n");

impl Lab {
    /// A run whose first turn has done `edits`, and waits for `go`.
    fn in_a_turn(&self, edits: &str) -> Running {
        self.agent("claude", &[&format!("{edits}; mark busy; await go; {FIX}"), FIX]);
        let run = self.start(&RUN);
        wait_for("the turn has begun", || self.state.join("busy").exists());
        run
    }

    fn kept(&self, name: &str) -> String {
        let found = self.program("find", &[".loope", "-name", name]).output().unwrap().stdout;
        self.read(String::from_utf8(found).unwrap().trim())
    }
}

#[test]
fn a_file_that_git_refuses_is_kept_and_named_and_costs_no_other() {
    let lab = Lab::new();
    lab.commit(&[UTF_16]);
    let odd =
        "put a.ps1 mine; rm notes.txt; mkfifo notes.txt; dd of=huge bs=1 seek=2000000000 count=0";
    lab.agent("claude", &[&format!("{odd}; put work.txt precious; {FIX}"), "say 'Leave them.'"]);
    lab.run(&[]).exits(0).says("a.ps1");
    crate::gates::has(
        &lab.prompts("claude")[1],
        &["a.ps1", "notes.txt (it is a pipe", "huge (it is over"],
    );
    assert_eq!(
        [lab.result("work.txt"), lab.result("notes.txt")],
        ["precious", lab.read("notes.txt").trim()]
    );
    lab.loope(&["clean", "--older-than", "0"]).exits(0).says("a.ps1.kept");
    assert_eq!(lab.kept("a.ps1.kept"), "mine\n");
}

#[test]
fn a_pipe_in_the_place_of_gits_own_file_hangs_nothing() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("mkfifo tests/.gitignore; {FIX}")]);
    lab.run(&[]).exits(0);
}

#[test]
fn modes_hide_no_work_and_keep_no_checks_file_in_the_result() {
    let lab = Lab::new();
    lab.write("docker.log", "not ours");
    let hide = "put shut.txt a; put shut/in/b.txt b; chmod 0 shut.txt shut/in shut";
    lab.agent("claude", &[&format!("{hide}; say Done."), FIX]);
    let check = format!("mkdir out && touch out/left && chmod 555 out; {CHECK}");
    lab.as_a_user("chmod 0 docker.log", &["run", "--verify-cmd", &check, TASK])
        .exits(0)
        .says("docker.log");
    assert_eq!([lab.result("shut.txt"), lab.result("shut/in/b.txt")], ["a", "b"]);
    assert_eq!(lab.record()["stat"]["files"], 3);
    lab.as_a_user("", &["apply"]).exits(0);
}

#[test]
fn apply_leaves_a_file_that_it_cannot_read() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    lab.as_a_user("echo mine >answer.txt; chmod 0 answer.txt", &["apply"])
        .exits(1)
        .says("answer.txt");
}

#[test]
fn a_killed_turn_is_saved_after_the_project_has_moved() {
    let mut lab = Lab::new();
    lab.commit(&[UTF_16]);
    drop(lab.in_a_turn("put work.txt precious; put a.ps1 mine"));
    fs::rename(&lab.dir, lab.root.join("moved")).unwrap();
    lab.dir = lab.root.join("moved");
    lab.loope(&["resume"]).exits(0).says(".loope/unsaved");
    assert_eq!([lab.result("work.txt"), lab.kept("a.ps1.kept")], ["precious", "mine\n"]);
}

#[test]
fn a_workspace_whose_turn_cannot_be_saved_is_not_reset() {
    let lab = Lab::new();
    drop(lab.in_a_turn("put work.txt precious"));
    lab.before_git(
        r#"case "$*" in *write-tree*) [ -e ~/mended ] || [ ! -e work.txt ] || exit 1 ;; esac"#,
    );
    lab.loope(&["resume"]).exits(1).says("cannot be saved");
    lab.loope(&["clean"]).exits(0).says("is left as it is");
    lab.run(&[]).exits(0);
    lab.write("../home/mended", "");
    lab.loope(&["resume", "1"]).exits(0);
    assert_eq!(lab.git(&["show", "loope/0001-make-the-answer-42:work.txt"]), "precious");
}

#[test]
fn a_git_call_that_hangs_answers_an_interrupt() {
    let lab = Lab::new();
    lab.before_git(r#"case "$*" in *write-tree*) [ ! -e work.txt ] || ! mkdir ~/hung || exec sleep 600 ;; esac"#);
    lab.agent("claude", &[&format!("put work.txt precious; {FIX}")]);
    let run = lab.start(&RUN);
    wait_for("git hangs", || lab.root.join("home/hung").exists());
    lab.program("sh", &["-c", &format!("kill -INT {}", run.child.id())]).status().unwrap();
    run.finish().exits(130);
    lab.loope(&["resume"]).exits(0);
    assert_eq!((lab.result("work.txt"), lab.prompts("claude").len()), ("precious".into(), 1));
}

#[test]
fn apply_keeps_a_file_that_is_saved_at_any_of_its_steps() {
    for step in ["commit-tree", "merge-tree", "read-tree", "checkout-index"] {
        let lab = Lab::new();
        lab.agent(
            "claude",
            &[&format!("rm Makefile; put new/a a; sed 1d notes.txt >t; mv t notes.txt; {FIX}")],
        );
        lab.run(&[]).exits(0);
        // Some calls are made in a scratch folder.
        lab.before_git(&format!(
            r#"case "$*" in *{step}*) [ ! -e notes.txt ] || ! mkdir ~/saved || echo mine >>notes.txt ;; esac"#
        ));
        lab.loope(&["apply"]).exits(1).says("notes.txt was saved meanwhile");
        assert_eq!(lab.git(&["status", "--porcelain"]), "M notes.txt");
        lab.loope(&["apply"]).exits(0);
        assert!(
            lab.read("notes.txt").starts_with("line 2\n")
                && lab.read("notes.txt").ends_with("mine\n")
        );
        assert_eq!(fs::read_dir(lab.dir.join(".loope/unsaved")).unwrap().count(), 0);
    }
}

#[test]
fn a_killed_apply_leaves_each_file_whole_and_is_finished_by_the_next() {
    let lab = Lab::new();
    let files: Vec<_> = (100..400).map(|n| format!("many/{n}")).collect();
    lab.commit(&Vec::from_iter(files.iter().map(|path| (&**path, "a\n\n\n\n"))));
    lab.agent("claude", &[&format!(r"for f in many/*; do printf 'b\n\n\n\n' >$f; done; {FIX}")]);
    lab.run(&[]).exits(0);
    files.iter().for_each(|path| lab.write(path, "a\n\n\n\nmine\n"));
    let apply = lab.start(&["apply"]);
    wait_for("it has begun", || lab.read("many/100").starts_with('b'));
    drop(apply);
    assert!(files.iter().all(|path| lab.read(path).ends_with("mine\n")));
    lab.loope(&["apply"]).exits(0);
    assert!(files.iter().all(|path| lab.read(path) == "b\n\n\n\nmine\n"));
}

#[test]
fn work_whose_records_are_deleted_gets_a_branch_and_leaves_no_refs() {
    for is_live in [true, false] {
        let lab = Lab::new();
        let run = Some(lab.in_a_turn("put work.txt precious")).filter(|_| is_live);
        lab.git(&["clean", "-xfdq"]);
        lab.write("../state/go", "");
        let said = run.map_or_else(|| lab.loope(&["clean"]).exits(0), |run| run.finish().exits(1));
        assert!(!said.says("-rescued").err.contains("loope resume"));
        let branch =
            lab.git(&["for-each-ref", "--format=%(refname)", "refs/heads/loope", "refs/loope"]);
        assert_eq!(lab.git(&["show", &format!("{branch}:work.txt")]), "precious");
    }
}

#[test]
fn clean_keeps_past_spend_and_the_refs_of_other_worktrees() {
    let mut lab = Lab::new();
    lab.run(&[]).exits(0);
    let total = lab.loope(&["usage", "--json"]).json()["total"].clone();
    lab.git(&["worktree", "add", "-q", "../other"]);
    let main = std::mem::replace(&mut lab.dir, lab.root.join("other"));
    lab.loope(&["clean", "--older-than", "0"]).exits(0);
    assert_ne!(lab.git(&["for-each-ref", "refs/loope"]), "");
    lab.dir = main;
    lab.loope(&["land"]).exits(0);
    lab.loope(&["clean", "--older-than", "0"]).exits(0).says("removed run");
    assert_eq!(lab.loope(&["usage", "--json"]).json()["total"], total);
}

#[test]
fn a_killed_run_keeps_the_time_of_its_unfinished_step() {
    let lab = Lab::new();
    let run = lab.in_a_turn("true");
    let changed = |name: &str| fs::metadata(lab.runs()[0].join(name)).and_then(|it| it.modified());
    let seconds = || changed(".alive").ok()?.duration_since(changed("journal.jsonl").ok()?).ok();
    wait_for("it has worked for a second", || seconds().is_some_and(|it| it.as_secs() > 0));
    drop(run);
    for args in [["show", "--json"], ["resume", "--json"]] {
        let record = lab.loope(&args).json();
        assert!(
            record["elapsed_ms"].as_u64().min(record["steps"][0]["elapsed_ms"].as_u64())
                >= Some(1_000)
        );
    }
}

#[test]
fn resume_takes_a_cap_together_with_leave_to_change_tests() {
    let lab = Lab::new();
    lab.agent("claude", &["put tests/test_answer.sh true; say Done."]);
    lab.run(&[]).exits(3);
    lab.loope(&["resume", "--allow-test-changes", "--max-cost", "7"]).exits(0);
    assert!(lab.read(lab.runs()[0].join("journal.jsonl")).contains(r#""max_cost":7.0"#));
}

#[test]
fn a_git_that_cannot_take_the_bases_attributes_takes_none_of_the_works() {
    let lab = Lab::new();
    lab.before_git("unset GIT_ATTR_SOURCE");
    lab.agent("claude", &[&format!("put .gitattributes '* -diff'; {FIX}")]);
    lab.run(&["--in-place"]).exits(0);
    assert!(lab.prompts("codex")[0].contains("\n+42\n"));
}

#[test]
fn what_cannot_work_is_refused_or_named_by_doctor() {
    let lab = Lab::new();
    lab.run(&["--branch", &"é".repeat(126)]).exits(2).says("too long");
    lab.write("loope.toml", "checks = ['cd tests && A=1 no-such-runner -q']\n");
    lab.loope(&["doctor"]).exits(1).says("`no-such-runner` is not on PATH");
    lab.write("loope.toml", format!("checks = [{}]\n", json!(CHECK)));
    lab.loope(&["doctor"]).exits(0);
    lab.as_a_user("chmod 555 ~", &["doctor"]).exits(1).says("nothing can be written");
    lab.as_a_user("chmod 755 ~", &["doctor"]).exits(0);
}

#[test]
fn a_failing_filter_or_a_forbidden_or_long_name_costs_no_other_file() {
    let lab = Lab::new();
    lab.git(&["config", "filter.f.clean", "grep -v bad"]);
    lab.git(&["config", "filter.f.smudge", "cat"]);
    lab.git(&["config", "filter.f.required", "true"]);
    lab.commit(&[(".gitattributes", &format!("*.f filter=f\n{}", UTF_16.1)), ("a.f", "old\n")]);
    let long = "n".repeat(250);
    lab.agent(
        "claude",
        &[&format!("put a.f bad; put git~1/b b; put {long}.ps1 c; {FIX}"), "say No."],
    );
    lab.run(&[]).exits(0).says("its filter fails").says("git forbids");
    assert_eq!(
        [lab.kept("a.f.kept"), lab.kept("b.kept"), lab.kept("nnn*")],
        ["bad\n", "b\n", "c\n"]
    );
}

#[test]
fn edits_in_nested_and_in_absent_submodules_are_kept() {
    let lab = Lab::new();
    let script = "git config --global protocol.file.allow always
        for name in inner mid; do git clone -q . ../$name; done
        (cd ../mid && git submodule add -q $PWD/../inner inner && git commit -qm Inner)
        git submodule add -q ../mid mid; git submodule add -q ../inner absent; git commit -qm More
        git submodule update -q --init --recursive; git submodule deinit -q absent";
    let made = lab.program("sh", &["-ec", script]).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    let edits = "put mid/inner/answer.txt deep; git init -q mid/own; put mid/own/a beside; put absent/new mine";
    lab.agent("claude", &[&format!("{edits}; {FIX}"), "say No."]);
    lab.run(&[]).exits(0);
    crate::gates::has(
        &lab.kept("submodules.diff"),
        &["b/mid/inner/answer.txt", "+deep", "+beside"],
    );
    assert_eq!(lab.kept("new.kept"), "mine\n");
}

#[test]
fn uncommitted_work_that_an_agent_cleans_away_in_place_gets_a_branch() {
    let lab = Lab::new();
    lab.write("mine.txt", "mine\n");
    lab.agent("claude", &["git clean -xfdq; say Done."]);
    lab.run(&["--in-place"]).exits(1).says("-rescued");
    assert!(lab.git(&["log", "--branches", "--name-only"]).contains("mine.txt"));
}

#[test]
fn a_pipe_that_would_hang_git_in_the_checkout_is_named() {
    let lab = Lab::new();
    lab.as_a_user("mkfifo tests/.gitignore", &RUN).exits(1).says("tests/.gitignore is a pipe");
}
