//! Limits, secrets, the terminal, and cleaning up.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::faults::RUN;
use crate::lab::{FIX, Lab, TASK};

const SECRET: &str = "hunter2-Zq81xkP0vv7T";

fn everything_in(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten();
    entries.flat_map(|entry| everything_in(&entry.unwrap().path())).chain([dir.into()]).collect()
}

#[test]
fn secrets_are_masked_everywhere_but_in_diffs() {
    let mut lab = Lab::new();
    lab.env.insert("DEPLOY_TOKEN".into(), SECRET.into());
    let tell = r#"echo "$DEPLOY_TOKEN" >&2; say "Used $DEPLOY_TOKEN"#;
    let implement = format!(r#"put turn.txt $call; put key.txt "$DEPLOY_TOKEN"; {tell}""#);
    lab.agent("claude", &[&implement]);
    lab.agent("codex", &[&format!("{tell}\nVERDICT: BLOCK\""), r#"fail "Bad $DEPLOY_TOKEN""#]);
    let check = format!("echo {SECRET}; grep -q '[234]' turn.txt");
    let task = format!("Deploy with {SECRET}");
    let run = lab.loope(&["run", "--max-iters", "4", "--verify-cmd", &check, &task]);
    let run = run.exits(1).says("DEPLOY_TOKEN");
    assert_eq!(lab.prompts("codex").len(), 2);

    for ended in [run, lab.loope(&["show", "0001"]), lab.loope(&["runs", "--json"])] {
        assert!(!ended.out.contains(SECRET) && !ended.err.contains(SECRET), "{}", ended.err);
    }
    for path in everything_in(&lab.dir.join(".loope")) {
        assert!(!path.to_string_lossy().contains("hunter2"), "{}", path.display());
        let is_record = path.is_file() && path.extension().is_none_or(|ending| ending != "diff");
        assert!(!is_record || !lab.read(&path).contains(SECRET), "{}", path.display());
    }
    assert!(!lab.git(&["log", "--all"]).contains(SECRET));
    assert!(lab.read(lab.runs()[0].join("changes.diff")).contains(SECRET));
    assert_eq!(lab.result("key.txt"), SECRET);
}

#[test]
fn records_are_for_their_owner_only() {
    let lab = Lab::new();
    lab.run(&["--isolate-home"]).exits(0);
    for path in everything_in(&lab.dir.join(".loope")) {
        let mode = path.metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{} has mode {mode:o}", path.display());
    }
}

#[test]
fn escape_sequences_stay_text() {
    let lab = Lab::new();
    let turn = r#"bad=$(printf '\033]52;c;aGk=\007\033[2J'); put "file$bad" "$bad"
        put answer.txt 42; echo "$bad" >&2; say "Done $bad""#;
    lab.agent("claude", &[turn]);
    lab.agent("codex", &[r#"fail "$(printf '\033]0;title\007')""#]);
    let run = lab.run(&["--color", "always"]).exits(1);
    let show = |more: &[&str]| lab.loope(&[&["show", "0001", "--color", "always"], more].concat());
    for ended in [run, show(&[]).exits(0), show(&["--diff"]).exits(0)] {
        let text = ended.out + &ended.err;
        assert!(!["\x1b]", "\x1b[2J", "\x07"].iter().any(|bad| text.contains(bad)), "{text:?}");
    }
}

#[test]
fn a_requirement_of_four_mebibytes_arrives_whole_and_a_larger_one_is_refused() {
    let lab = Lab::new();
    let task = "Make it 42 now.\n".repeat(1 << 18);
    let run = |reviewer| lab.loope(&["run", "--reviewer", reviewer, "--file", "../task.md"]);
    lab.write("../task.md", format!("{task}!"));
    run("claude").exits(2).says("4 MiB");
    lab.write("../task.md", &task);
    run("codex").exits(2).says("codex");
    assert!(lab.runs().is_empty());

    lab.agent("claude", &[FIX, "say 'VERDICT: PASS'"]);
    run("claude").exits(0);
    assert!(lab.prompts("claude").iter().all(|prompt| prompt.contains(task.trim_end())));
}

#[test]
fn clean_removes_only_what_is_old_finished_and_safe_elsewhere() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    let unmerged = lab.record()["branch"].as_str().unwrap().to_owned();
    lab.run(&["--approve", "result"]).exits(3);
    lab.agent("codex", &["hang"]);
    drop(lab.hanging(RUN));
    let _live = lab.hanging(&["run", TASK]);
    let numbers = || -> Vec<String> {
        lab.runs()
            .iter()
            .map(|run| run.file_name().unwrap().to_string_lossy()[3..4].into())
            .collect()
    };

    lab.loope(&["clean"]).exits(0);
    let foreseen =
        lab.loope(&["clean", "--older-than", "0", "--dry-run", "--json"]).exits(0).json();
    assert_eq!(numbers(), ["1", "2", "3", "4"]);
    let done = lab.loope(&["clean", "--older-than", "0", "--json"]).exits(0).json();
    assert_eq!(numbers(), ["2", "3", "4"], "the waiting, the killed and the live run stay");
    assert!(done["bytes"].as_u64().unwrap() > 0 && done["bytes"] == foreseen["bytes"]);
    assert_eq!(lab.git(&["show", &format!("{unmerged}:answer.txt")]), "42");
}

#[test]
fn clean_takes_a_merged_run_away_without_a_trace() {
    let lab = Lab::new();
    lab.run(&[]).exits(0);
    lab.git(&["merge", "--quiet", lab.record()["branch"].as_str().unwrap()]);
    fs::create_dir(lab.dir.join(".loope/runs/0002-killed-before-it-began")).unwrap();
    lab.loope(&["clean", "--older-than", "0"]).exits(0);
    assert_eq!(lab.runs(), [] as [PathBuf; 0]);
    assert_eq!(lab.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    assert_eq!(lab.git(&["worktree", "list"]).lines().count(), 1);
}
