//! Tasks that build on each other, and `loope split`.

use std::fs;

use serde_json::json;

use crate::gates::has;
use crate::lab::{BLOCK, CHECK, Ended, Lab, PASS, wait_for};

/// Sets `me` to the task's title, and notes the call.
const WHO: &str =
    r#"me=$(grep -A3 '^## The task' "$prompt" | tail -1); echo $me >>"$state/order"; "#;
const WRITE: &str = r#"put $me x; say "{\"summary\": \"Add $me\"}""#;

impl Lab {
    /// `tasks` are like `c:a,b`: an id, and those that it comes after.
    fn with_a_plan(tasks: &str, turn: &str) -> Self {
        let lab = Self::new();
        lab.commit(&[("answer.txt", "42\n")]);
        lab.agent("claude", &[&format!("{WHO}{turn}")]);
        let task = |task: &str| {
            let (id, after) = task.split_once(':').unwrap_or((task, "none"));
            format!("## Task {id}: {id}\nAfter: {after}\n")
        };
        let tasks: String = tasks.split(' ').map(task).collect();
        fs::write(lab.root.join("shop.md"), format!("# A shop\nSell things.\n{tasks}")).unwrap();
        lab
    }

    fn plan(&self, flags: &[&str]) -> Ended {
        self.loope(
            &[&["batch", "../shop.md", "--jobs", "3", "--verify-cmd", CHECK], flags].concat(),
        )
    }

    fn edit_plan(&self, old: &str, new: &str) {
        fs::write(self.root.join("shop.md"), self.read("../shop.md").replace(old, new)).unwrap();
    }

    fn order(&self) -> String {
        self.read("../state/order").replace('\n', "")
    }

    fn commits(&self, range: &str) -> Vec<String> {
        self.git(&["log", "--reverse", "--format=%s", range]).lines().map(Into::into).collect()
    }
}

#[test]
fn a_plan_becomes_one_reviewed_branch_that_lands_with_its_commits() {
    let meet = "case $me in b | c) test -e a || exit; mark $me; await b; await c ;; d) test -e b -a -e c || exit ;; esac; ";
    let lab = Lab::with_a_plan("d:b,c c:a b:a a", &format!("{meet}{WRITE}"));
    lab.write("scratch.txt", "mine\n");
    lab.plan(&[])
        .exits(0)
        .says("4 of 4 tasks landed on loope/shop")
        .says("uncommitted")
        .says("loope land");
    let commits = lab.commits("main..loope/shop");
    assert_eq!((commits.len(), &*commits[0], &*commits[3]), (4, "Add a", "Add d"));
    has(&lab.prompts("claude")[3], &["Sell things.", "Add b", "Add c"]);
    has(&lab.prompts("codex")[4], &["whole plan", "Sell things.", "Task a", "+++ b/a", "+++ b/d"]);
    // Only the second of b and c had to be proven again.
    assert_eq!(lab.runs().len(), 4 + 1 + 1);

    let again = lab.plan(&["--json"]).exits(0).json();
    assert_eq!(
        (&again["tasks"][0]["after"], &again["branch"]),
        (&json!(["b", "c"]), &json!("loope/shop"))
    );
    assert_eq!((lab.prompts("codex").len(), lab.runs().len()), (5, 6));
    lab.loope(&["land"]).exits(0).says("4 commits");
    assert_eq!(lab.git(&["rev-parse", "main"]), lab.git(&["rev-parse", "loope/shop"]));
    assert_eq!(lab.git(&["status", "--porcelain"]), "?? scratch.txt");
    lab.loope(&["land"]).exits(0).says("already");
}

#[test]
fn what_the_last_review_finds_is_mended_once_and_all_is_proven_again_on_a_branch_that_moved() {
    let lab = Lab::with_a_plan("a b:a", &format!("[ $call = 3 ] && me=glue; {WRITE}"));
    lab.agent("codex", &[PASS, PASS, BLOCK, PASS]);
    lab.plan(&[]).exits(0);
    lab.plan(&[]).exits(0);
    assert_eq!(lab.prompts("codex").len(), 4);
    has(&lab.prompts("claude")[2], &["no explanation"]);

    lab.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    lab.git(&["-C", "../remote.git", "branch", "-D", "loope/shop"]);
    lab.git(&["remote", "add", "origin", "../remote.git"]);
    let mut lab = lab;
    crate::pull_requests::hide_gh(&mut lab);
    lab.loope(&["pr"]).exits(0);
    assert_eq!(
        lab.git(&["-C", "../remote.git", "rev-parse", "loope/shop"]),
        lab.git(&["rev-parse", "loope/shop"])
    );

    lab.commit(&[("later", "x")]);
    lab.loope(&["land"]).exits(0);
    assert_eq!(lab.commits("main~3..main"), ["Add a", "Add b", "Add glue"]);
    assert_eq!((lab.runs().len(), lab.prompts("claude").len()), (3 + 3, 3));
    lab.loope(&["land"]).exits(0).says("already");
}

#[test]
fn it_goes_on_after_a_kill_and_after_an_approval_which_is_not_asked_for_twice() {
    let turn = format!(
        "[ $call = 2 ] && hang; [ $me = b ] && put answer.txt 43 && put tests/test_answer.sh 'grep -qx 43 answer.txt'; {WRITE}"
    );
    let lab = Lab::with_a_plan("a b:a c:b", &turn);
    let running = lab.start(&["batch", "../shop.md", "--verify-cmd", CHECK]);
    wait_for("b hangs", || lab.state.join("hanging").exists());
    drop(running);
    wait_for("its run is dead", || lab.loope(&["show", "2"]).out.contains("Interrupted"));
    lab.plan(&[]).exits(1).says("loope approve 0002").says("blocked by b");
    lab.loope(&["approve"]).exits(0).says("run the batch again");
    lab.plan(&[]).exits(0);
    assert_eq!((&*lab.order(), lab.commits("main..loope/shop").len()), ("abbc", 3));
}

#[test]
fn a_persons_commit_on_the_branch_is_reviewed_with_it_and_so_is_a_merge() {
    let lab = Lab::with_a_plan("a b:a", WRITE);
    lab.plan(&[]).exits(0);
    lab.git(&["switch", "-q", "loope/shop"]);
    lab.commit(&[("mine", "x")]);
    lab.git(&["commit", "-q", "--allow-empty", "-m", "More"]);
    lab.git(&["switch", "-q", "main"]);
    lab.plan(&[]).exits(0);
    lab.commit(&[("later", "x")]);
    lab.git(&["switch", "-q", "loope/shop"]);
    lab.git(&["merge", "-q", "--no-edit", "main"]);
    lab.git(&["switch", "-q", "main"]);
    lab.plan(&[]).exits(0);
    lab.loope(&["land"]).exits(0);
    assert_eq!(lab.git(&["rev-parse", "main"]), lab.git(&["rev-parse", "loope/shop"]));

    // The next plan in that file starts from the project as it is by then.
    lab.commit(&[("a", "old"), ("b", "old")]);
    lab.edit_plan("A shop", "A blog");
    lab.plan(&[]).exits(0);
    assert_eq!((lab.commits("main..loope/shop").len(), &*lab.order()), (2, "abab"));
}

#[test]
fn a_dry_run_or_a_refusal_makes_no_branch_and_a_push_sends_the_plans() {
    let lab = Lab::with_a_plan("a b:a", WRITE);
    lab.edit_plan("Sell things.", "- [ ] Try it");
    lab.plan(&["--dry-run"])
        .exits(0)
        .says("AFTER")
        .says("would land on loope/shop")
        .says("Try it (for a person");
    lab.plan(&["--shard", "1/2"]).exits(2).says("cut a chain");
    lab.plan(&["--into", "a..b"]).exits(2).says("no name for a branch");
    lab.plan(&["--into", "main/x"]).exits(2).says("cannot make");
    assert_eq!(lab.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    assert!(!lab.dir.join(".loope").exists());
    lab.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    lab.plan(&["--push", "../remote.git"]).exits(0);
    assert_eq!(lab.git(&["-C", "../remote.git", "branch"]), "loope/shop\n* main");
}

#[test]
fn split_asks_again_for_tasks_that_it_can_use_and_batch_reads_them_whatever_they_say() {
    let lab = Lab::new();
    let say = |tasks| format!("say '{}'", json!({"tasks": tasks}));
    let tricky = "Pay\n## Task 9: no\nAfter: 9\n- [x] done\n```";
    let good = json!([{"id": "cart", "requirement": "Keep a cart"}, {"id": "pay", "requirement": tricky, "after": ["cart"]}]);
    lab.agent(
        "claude",
        &[&say(json!([{"id": "a", "requirement": "x", "after": ["gone"]}])), &say(good), "say No."],
    );
    let plan = lab.loope(&["split", "Build a shop"]).exits(0).says("loope batch").out;
    has(&lab.prompts("claude")[1], &["`a` comes after `gone`"]);
    fs::write(lab.root.join("shop.md"), plan).unwrap();
    let tasks = &lab.plan(&["--dry-run", "--json"]).exits(0).json()["tasks"];
    assert_eq!(
        json!([tasks[0]["title"], tasks[1]["after"], tasks[2]]),
        json!(["Keep a cart", ["cart"], null])
    );
    lab.loope(&["split", "Build a blog"]).exits(1).says("`tasks`");
}

#[test]
fn the_demo_lands_a_plan_with_a_conflict() {
    let mut lab = Lab::new();
    lab.env.insert("TMPDIR".into(), lab.state.display().to_string());
    lab.loope(&["demo", "--plan"])
        .exits(0)
        .says("4 of 4 tasks landed on loope/plan")
        .says("live site");
}

#[test]
fn a_plan_goes_on_in_another_clone_and_once_all_is_ticked_it_is_reviewed() {
    let mut lab = Lab::with_a_plan(
        "a b:a c:b",
        &format!("case $call in 2 | 4) say No. ;; *) {WRITE} ;; esac"),
    );
    lab.edit_plan("After:", "- [ ] Do it\n\nAfter:");
    lab.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    lab.plan(&["--push", "../remote.git"]).exits(1).says("tick it");
    lab.loope(&["land"]).exits(1).says("is not finished");

    lab.git(&["clone", "-q", "../remote.git", "../clone"]);
    lab.dir = lab.root.join("clone");
    lab.plan(&["--into", "origin/main"]).exits(2).says("on a remote");
    lab.plan(&["--dry-run"]).exits(0).says("2 tasks would land");
    lab.plan(&["--push", "origin"]).exits(1).says("on the remote as loope/shop");
    assert_eq!((&*lab.order(), lab.commits("main..origin/loope/shop").len()), ("abbc", 2));
    lab.edit_plan("[ ]", "[x]");
    lab.plan(&[]).exits(0);
    lab.loope(&["land"]).exits(0).says("2 commits");
    lab.loope(&["split", "--dry-run", "More"]).exits(0);
}

#[test]
fn nothing_that_is_done_in_the_checkout_meanwhile_changes_or_ends_a_plan() {
    let turn =
        format!("[ $call = 1 ] && mark ready && await go; [ $call = 4 ] && me=broken; {WRITE}");
    let lab = Lab::with_a_plan("a b c:a,b", &turn);
    lab.agent("codex", &[PASS, PASS, PASS, BLOCK, PASS]);
    lab.git(&["branch", "old"]);
    let settings =
        "checks = ['test ! -e broken']\nmax_iters = 1\n[prompts.reviewer]\nextend = 'r.md'";
    lab.commit(&[("loope.toml", settings), ("r.md", "Mind the gap.")]);
    let running = lab.start(&["batch", "../shop.md", "--json"]);
    wait_for("a task is at work", || lab.state.join("ready").exists());

    // That branch has neither the settings nor the prompt file.
    lab.git(&["switch", "-q", "old"]);
    // The checks before a run refuse a dependency that a workspace cannot reach.
    let far = format!("file:../../{}", lab.root.file_name().unwrap().display());
    lab.write("package.json", json!({"dependencies": {"far": far}}).to_string());
    lab.git(&["add", "package.json"]);
    lab.run(&[]).exits(2).says("cannot be reached");
    lab.write("loope.toml", "max_iter = 3\n");
    fs::remove_file(lab.root.join("shop.md")).unwrap();
    lab.write(lab.state.join("go"), "");

    let batch = running.finish().exits(1).json();
    assert_eq!(batch["review"]["run"]["stop_reason"], "max_iters", "its fix fails the check");
    assert_eq!(lab.commits("main..loope/shop").len(), 3);
    has(&lab.prompts("codex")[3], &["whole plan", "Mind the gap."]);
    has(&lab.read(".loope/batches/shop.md"), &["3 of 3 tasks converged", "whole-plan"]);
}

#[test]
fn two_plans_with_one_file_name_work_at_once_and_are_watched_apart() {
    let lab = Lab::with_a_plan("a", &format!("mark in$call; await in1; await in2; {WRITE}"));
    let text = lab.read("../shop.md");
    lab.commit(&[("login/tasks.md", &text), ("export/tasks.md", &text)]);
    let running = ["login", "export"].map(|folder| {
        let file = format!("{folder}/tasks.md");
        (folder, lab.start(&["batch", &file, "--verify-cmd", CHECK, "--json"]), file)
    });
    for (folder, batch, file) in running {
        let batch = batch.finish().exits(0).json();
        assert_eq!(batch["branch"], format!("loope/tasks-{folder}"));
        assert!(batch["report"].as_str().unwrap().ends_with(&format!("/tasks-{folder}.md")));
        assert_eq!(lab.loope(&["watch", &file, "--json"]).exits(0).json(), batch);
    }
}
