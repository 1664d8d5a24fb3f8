//! `loope discard`.

use crate::lab::{CHECK, EDIT, Ended, Lab, wait_for};

const BRANCH: &str = "loope/0001-make-the-answer-42";

fn edited() -> Lab {
    let lab = Lab::new();
    lab.agent("claude", &[EDIT]);
    lab
}

fn branches(lab: &Lab) -> String {
    lab.git(&["branch", "--format=%(refname:short)"])
}

/// Runs the suggested command that begins with `start`, as if it had been pasted into a shell.
#[track_caller]
fn paste(lab: &Lab, ended: &Ended, start: &str) {
    let line = ended.out.lines().map(str::trim).find(|line| line.starts_with(start)).unwrap();
    let script = format!("loope() {{ \"$0\" \"$@\"; }}\n{line}");
    let output = lab.program("sh", &["-c", &script, env!("CARGO_BIN_EXE_loope")]).output().unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
}

#[test]
fn a_branch_goes_as_it_is_and_each_printed_command_brings_it_back() {
    let lab = edited();
    let name = "it's;$(odd)";
    lab.run(&["--branch", name]).exits(0);
    lab.git(&["switch", "-q", name]);
    lab.commit(&[("mine.txt", "mine\n")]);
    let tip = lab.git(&["rev-parse", "HEAD"]);
    lab.loope(&["discard", "1"]).exits(1).says("is checked out");
    lab.git(&["switch", "-q", "main"]);

    for way_back in ["git branch", "loope discard --undo"] {
        let ended = lab.loope(&["discard", "1"]).exits(0).says(&tip);
        assert_eq!(branches(&lab), "main");
        lab.git(&["reflog", "expire", "--expire=now", "--all"]);
        lab.git(&["gc", "-q", "--prune=now"]);
        paste(&lab, &ended, way_back);
        assert_eq!(lab.git(&["rev-parse", name]), tip);
    }
    lab.loope(&["land"]).exits(0);
    assert_eq!(lab.read("mine.txt"), "mine\n");
}

#[test]
fn nothing_takes_a_discarded_run_or_reaches_past_it() {
    let lab = edited();
    lab.git(&["init", "-q", "--bare", "../remote.git"]);
    lab.git(&["remote", "add", "origin", "../remote.git"]);
    lab.run(&[]).exits(0);
    lab.run(&[]).exits(0);
    let record = lab.loope(&["discard", "2", "--json"]).exits(0).json();
    assert_eq!(record["discarded"]["commit"], record["commit"]);
    assert_eq!(lab.loope(&["discard", "2", "--json"]).exits(0).json(), record);
    for command in
        [&["land"][..], &["pr"], &["apply"], &["resume", "2"], &["run", "--after", "2", "More"]]
    {
        lab.loope(command).exits(1).says("was discarded");
    }
    assert_eq!(lab.read("answer.txt"), "41\n");
    lab.loope(&["runs"]).says("Discarded");
    lab.loope(&["diff", "2"]).exits(0).says("+42");
    lab.loope(&["clean", "--older-than", "0"]).exits(0).says("removed run 0002");
    assert_eq!(branches(&lab), format!("{BRANCH}\nmain"));
}

#[test]
fn work_that_has_landed_or_is_built_on_stays() {
    let lab = edited();
    lab.run(&[]).exits(0);
    lab.loope(&["run", "--after", "1", "More"]).exits(0);
    lab.loope(&["discard", "1"]).exits(1).says("loope discard 0002");
    lab.loope(&["discard", "2"]).exits(0);
    lab.loope(&["discard", "1"]).exits(0);
    lab.loope(&["discard", "--undo", "2"]).exits(1).says("--undo 0001");
    lab.loope(&["discard", "--undo", "1"]).exits(0).says("Restored");

    lab.git(&["merge", "-q", BRANCH]);
    lab.loope(&["discard", "1"]).exits(1).says("has landed on main");
    lab.git(&["reset", "-q", "--hard", "HEAD^"]);
    lab.loope(&["land", "1"]).exits(0);
    lab.loope(&["discard", "1"]).exits(1).says("has landed on main");
    lab.git(&["revert", "--no-edit", "HEAD"]);
    lab.loope(&["discard", "1"]).exits(0);
}

#[test]
fn a_run_that_has_not_ended_is_refused() {
    let lab = edited();
    lab.run(&["--approve", "result"]).exits(3);
    lab.loope(&["discard", "1"]).exits(1).says("loope reject");
    lab.agent("claude", &[&format!("mark began; await go; {EDIT}")]);
    let running = lab.start(&["run", "Go on"]);
    wait_for("the turn has begun", || lab.state.join("began").exists());
    lab.loope(&["discard", "2"]).exits(1).says("still running");
    std::fs::write(lab.state.join("go"), "").unwrap();
    running.finish().exits(0);
}

#[test]
fn a_step_discards_nothing() {
    let lab = Lab::unconfined();
    lab.run(&[]).exits(0);
    let discard = format!("{} -C {} discard 1", env!("CARGO_BIN_EXE_loope"), lab.dir.display());
    lab.agent("claude", &[&format!("{discard} >&2 || mark refused; {EDIT}")]);
    lab.run(&[]).exits(0);
    assert!(lab.state.join("refused").exists() && branches(&lab).contains(BRANCH));
}

#[test]
fn a_branch_of_your_own_stays() {
    let lab = edited();
    lab.git(&["switch", "-qc", "mine"]);
    lab.commit(&[("answer.txt", "42\n")]);
    lab.git(&["switch", "-q", "main"]);
    lab.loope(&["review", "mine", "--verify-cmd", CHECK]).exits(0);
    lab.loope(&["discard", "1"]).exits(0).says("mine stays");

    lab.git(&["branch", "older"]);
    lab.agent("claude", &["say Nothing."]);
    lab.run(&["--branch", "older"]);
    lab.loope(&["discard", "2"]);
    assert_eq!(branches(&lab), "main\nmine\nolder");
}

#[test]
fn after_a_failure_halfway_nothing_lands_and_the_same_command_does_the_rest() {
    let lab = edited();
    lab.run(&[]).exits(0);
    let lock = format!(".git/refs/heads/{BRANCH}.lock");
    lab.write(&lock, "");
    lab.loope(&["discard", "1"]).exits(1);
    lab.loope(&["land"]).exits(1).says("was discarded");
    std::fs::remove_file(lab.dir.join(lock)).unwrap();
    lab.loope(&["discard", "1"]).exits(0);
    assert_eq!(branches(&lab), "main");
}

#[test]
fn a_plan_goes_with_its_tasks_and_a_batch_does_them_again() {
    let lab = edited();
    let tasks = r#"{"id": "a", "requirement": "Do a"}
{"id": "b", "requirement": "Do b", "after": ["a"]}"#;
    lab.commit(&[("tasks.jsonl", tasks)]);
    let batch = || lab.loope(&["batch", "tasks.jsonl", "--verify-cmd", CHECK]).exits(0);
    batch();
    let before = lab.git(&["branch", "-v"]);
    lab.loope(&["discard", "2"]).exits(1).says("has landed on loope/");
    lab.loope(&["discard", "3"]).exits(0);
    assert_eq!(branches(&lab), "main");
    lab.loope(&["land"]).exits(1).says("was discarded");
    lab.loope(&["discard", "--undo", "3"]).exits(0);
    assert_eq!(lab.git(&["branch", "-v"]), before);
    batch();
    assert_eq!(lab.prompts("claude").len(), 2);

    lab.loope(&["discard", "3"]).exits(0);
    batch();
    lab.loope(&["discard", "3"]).exits(0);
    lab.loope(&["land"]).exits(0);
    assert_eq!(lab.read("turn.txt"), "4\n");
}
