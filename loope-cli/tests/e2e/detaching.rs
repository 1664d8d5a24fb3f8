//! `--detach`: work that goes on after its caller has gone.

use std::fs;
use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::issues::{Team, post};
use crate::lab::{BLOCK, CHECK, Ended, FIX, Lab, TASK, wait_for};

const LOOPE: &str = env!("CARGO_BIN_EXE_loope");

/// A lab whose implementer waits until it is told to [`go`].
fn held_up() -> Lab {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("mark working; await go; {FIX}")]);
    lab
}

fn go(lab: &Lab) {
    fs::write(lab.state.join("go"), "").unwrap();
}

#[track_caller]
fn id_of(started: Ended) -> String {
    started.exits(0).json()["id"].as_str().unwrap().into()
}

/// A line of `sh`, in which `$0` is `loope` and `$1` the usual check.
fn shell(lab: &Lab, script: &str) -> std::process::Command {
    lab.program("sh", &["-c", script, LOOPE, CHECK])
}

#[test]
fn it_outlives_its_callers_process_group_and_holds_none_of_its_pipes() {
    let lab = held_up();
    // `cat` ends only once nobody has the pipe, as stdout, stderr or descriptor 7.
    let script = r#"echo Make it 42 | "$0" run --detach --json --verify-cmd "$1" - 2>&1 7>&1 | cat
        touch ../returned; sleep 600"#;
    let caller = lab.spawn(shell(&lab, script).process_group(0));
    wait_for("the caller has its answer", || lab.root.join("returned").exists());
    for signal in [Signal::HUP, Signal::KILL] {
        let _ = kill_process_group(Pid::from_child(&caller.child), signal);
    }
    caller.finish().says(r#""id": "0001-make-it-42""#).says("loope stop 0001");

    assert!(lab.loope(&["show", "1", "--json"]).json()["stop_reason"].is_null());
    go(&lab);
    lab.loope(&["watch", "0001-make-it-42"]).exits(0);
    assert_eq!(lab.result("answer.txt"), "42");
    let log = lab.runs()[0].join("detached.log");
    wait_for("the outcome is in its log", || lab.read(&log).contains("loope land 0001"));
}

#[test]
fn its_caller_gets_the_warnings_and_can_stop_it_at_once() {
    let lab = held_up();
    for flags in [&[][..], &["--best-of", "2"]] {
        let started = lab.loope(&[&["run", "--detach", "--json"], flags, &[TASK]].concat());
        let id = id_of(started.says("no check is set"));
        lab.loope(&["stop", &id]).exits(0).says("Stopped");
        lab.loope(&["watch", &id]).exits(130);
    }
}

#[test]
fn wrong_usage_is_refused_in_the_same_words() {
    let lab = Lab::new();
    lab.write("bad.jsonl", "{");
    lab.git(&["add", "-A"]);
    lab.git(&["commit", "-qm", "Add tasks"]);
    for args in [
        &["run"][..],
        &["run", " "],
        &["run", "--file", "missing.md"],
        &["run", "--implementer", "gemini", TASK],
        &["run", "--base", "nowhere", TASK],
        &["run", "--branch", "main", "--best-of", "2", TASK],
        &["run", "--issue", "1"],
        &["review"],
        &["review", "nowhere"],
        &["batch", "bad.jsonl"],
        &["batch", "-", "--in-place"],
    ] {
        let plain = lab.loope(args).exits(2);
        let detached = lab.loope(&[args, &["--detach", "--json"]].concat()).exits(2);
        assert_eq!((detached.err, detached.out), (plain.err, String::new()), "{args:?}");
    }
    assert!(lab.runs().is_empty());
}

#[test]
fn a_requirement_may_come_through_a_descriptor_of_the_callers() {
    let lab = Lab::new();
    fs::write(lab.root.join("task.md"), "\u{feff}--From a file\r\n").unwrap();
    let script = r#""$0" run --detach --json --approve start --file /dev/fd/7 7<../task.md"#;
    let id = id_of(lab.spawn(&mut shell(&lab, script)).finish());
    let waiting = lab.loope(&["watch", &id, "--json"]).exits(3).json();
    assert_eq!(waiting["requirement"], "--From a file");
    lab.loope(&["approve", &id]).exits(0);
}

#[test]
fn a_review_and_a_dry_run_end_as_they_would_have() {
    let lab = Lab::new();
    let id = id_of(lab.run(&["--detach", "--json", "--dry-run"]));
    assert_eq!(lab.loope(&["watch", &id, "--json"]).exits(0).json()["dry_run"], true);

    lab.agent("codex", &[BLOCK]);
    lab.write("answer.txt", "42\n");
    lab.loope(&["review", "--detach", "--verify-cmd", CHECK]).exits(0).says("loope watch 0002");
    lab.loope(&["watch", "0002"]).exits(1).says("answer.txt has no explanation");
}

#[test]
fn a_caller_that_is_interrupted_or_killed_before_the_work_begins_leaves_nothing() {
    for (signal, code) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let lab = Lab::new();
        let pid_file = lab.state.join("git");
        let hang = format!("echo $$ >{0}.new; mv {0}.new {0}; exec sleep 600", pid_file.display());
        lab.before_git(&format!(r#"case "$*" in *check-ref-format*) {hang};; esac"#));
        let caller = lab.start(&["run", "--detach", "--branch", "fix", TASK]);
        wait_for("its preflight hangs", || pid_file.exists());
        kill_process(Pid::from_child(&caller.child), signal).unwrap();
        assert_eq!(caller.finish().code, code);

        let git = Pid::from_raw(lab.read(&pid_file).trim().parse().unwrap()).unwrap();
        wait_for("git is gone", || rustix::process::test_kill_process(git).is_err());
        assert!(lab.runs().is_empty() && lab.prompts("claude").is_empty());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_work_goes_on_whose_id_could_not_be_printed() {
    let lab = Lab::new();
    let mut caller = lab.command(&["run", "--detach", "--json", TASK]);
    let full = fs::File::create("/dev/full").unwrap();
    // To read its stderr to the end is to wait for the worker.
    assert_eq!(caller.stdout(full).output().unwrap().status.code(), Some(1));
    assert_eq!(lab.record()["stop_reason"], "interrupted");
    assert!(lab.prompts("claude").is_empty());
}

#[test]
fn a_batch_can_be_shown_stopped_and_watched_by_its_id() {
    let lab = held_up();
    // Its name is also the number of its first run.
    let tasks = lab.root.join("1.md");
    fs::write(&tasks, "- [ ] First\n- [ ] Second\n").unwrap();
    let batch = ["batch", tasks.to_str().unwrap(), "--verify-cmd", CHECK, "--detach", "--json"];
    let preview = lab.loope(&[&batch[..], &["--dry-run"]].concat()).exits(0).json();
    assert!(preview["dry_run"] == true && lab.runs().is_empty());

    let id = id_of(lab.loope(&batch));
    assert_eq!(id, "batch:1");
    lab.loope(&["show", &id]).exits(0).says("0 of 2 tasks converged so far");
    assert_eq!(lab.loope(&["show", &id, "--json"]).json()["working"], true);
    lab.loope(&batch).exits(1).says("running");
    lab.loope(&["stop", &id]).exits(0).says("Stopped");
    lab.loope(&["watch", &id]).exits(130);
    assert_eq!(lab.runs().len(), 1);
    assert_eq!(lab.loope(&["show", &id, "--json"]).json()["working"], false);
    lab.loope(&["stop", batch[1]]).exits(0).says("not running");
    lab.loope(&["stop", "batch:other"]).exits(1).says("no batch");

    assert_eq!(id_of(lab.loope(&batch)), id);
    go(&lab);
    lab.loope(&["watch", &id]).exits(0).says("2 of 2 tasks converged");
    wait_for("its log is whole", || lab.read(".loope/batches/1.log").contains("2 of 2 tasks"));

    lab.loope(&["stop", &id]).exits(0);
    let nothing_to_do = lab.loope(&batch).exits(0).says("2 converged earlier").json();
    assert!(nothing_to_do["id"] == id && nothing_to_do["tasks"][1]["skipped"] == true);
}

#[test]
fn a_plan_from_stdin_ends_on_its_branch_though_its_callers_tmpdir_goes_away() {
    let mut lab = Lab::new();
    let temp = lab.root.join("temp");
    fs::create_dir(&temp).unwrap();
    lab.env.insert("TMPDIR".into(), temp.display().to_string());
    let second = "rm \"$(mktemp)\" && put two.txt 2; say Done.";
    lab.agent("claude", &[&format!("mark working; await go; {FIX}"), second]);
    let script = r#"printf -- '- [ ] One\n- [ ] Two\n' |
        "$0" batch - --into whole --detach --json --verify-cmd "$1""#;
    let id = id_of(lab.spawn(&mut shell(&lab, script)).finish());
    wait_for("the first task works", || lab.state.join("working").exists());
    fs::remove_dir_all(temp).unwrap();
    go(&lab);
    lab.loope(&["watch", &id]).exits(0);
    assert_eq!(lab.git(&["show", "whole:two.txt"]), "2");
}

#[test]
#[ignore = "needs gh"]
fn real_gh_reads_the_issue_before_its_caller_is_told_the_id() {
    let team = Team::new();
    team.open(7, TASK, post("stranger", "Please."), &[]);
    let run = |issue| team.lab.loope(&["run", "--issue", issue, "--detach", "--json"]);
    run("410").exits(2).says("`gh issue list`");
    let waiting = team.lab.loope(&["watch", &id_of(run("7")), "--json"]).exits(3).json();
    assert_eq!(waiting["waiting"]["point"], "issue");
}

#[test]
fn a_batch_that_has_only_to_push_does_that_in_the_background() {
    let lab = Lab::new();
    lab.commit(&[("tasks.md", &format!("- [ ] {TASK}\n"))]);
    lab.loope(&["batch", "tasks.md"]).exits(0);
    lab.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    lab.git(&["remote", "add", "origin", "../remote.git"]);
    lab.write(".git/hooks/pre-push", "#!/bin/sh\nuntil [ -e ../state/go ]; do sleep 0.02; done\n");
    let script =
        r#"chmod +x .git/hooks/pre-push; "$0" batch tasks.md --push origin --detach --json"#;
    let id = id_of(lab.spawn(&mut shell(&lab, script)).finish());
    go(&lab);
    lab.loope(&["watch", &id]).exits(0);
    assert_ne!(lab.git(&["ls-remote", "origin", "loope/*"]), "");
}
