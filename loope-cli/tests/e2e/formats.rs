//! Work that the releases of format 1 and 2 left unfinished, taken up again. Never edit what they
//! stored.
//!
//! Each `formats/unfinished-N` has a project's git objects and refs, and the records of its `.loope/`.

use std::fs::{self, File};
use std::path::Path;

use serde_json::{Value, json};

use crate::lab::{FIX, Lab};

const CHECK: &str = "grep -qx 42 answer.txt";
const KILLED: &str = ".loope/runs/0001-killed-in-its-review/journal.jsonl";

fn stored(format: u32) -> Lab {
    let lab = Lab::new();
    let folder = format!("tests/e2e/formats/unfinished-{format}");
    let from = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    for (args, input) in
        [(&["unpack-objects", "-q"], "objects.pack"), (&["update-ref", "--stdin"], "refs.txt")]
    {
        let input = File::open(from.join(input)).unwrap();
        assert!(lab.program("git", args).stdin(input).status().unwrap().success());
    }
    lab.git(&["reset", "-q", "--hard"]);
    let copy = ["-R", &from.join("loope").display().to_string(), ".loope"];
    assert!(lab.program("cp", &copy).status().unwrap().success());
    lab.write(".loope/.gitignore", "*\n");
    fs::copy(from.join("tasks.md"), lab.root.join("tasks.md")).unwrap();
    lab
}

#[test]
fn a_killed_run_goes_on_with_its_review_in_the_newest_format() {
    let lab = stored(1);
    let record = lab.loope(&["resume", "1", "--json"]).exits(0).json();
    assert_eq!((lab.prompts("claude").len(), lab.prompts("codex").len()), (0, 1));
    assert_eq!(json!([record["format"], record["usage"]["cost_usd"]]), json!([3, 0.25]));
    assert_eq!(lab.git(&["show", "loope/0001-killed-in-its-review:answer.txt"]), "42");
}

#[test]
fn a_run_that_timed_out_gets_its_cause_and_keeps_its_edits() {
    let lab = stored(1);
    assert_eq!(lab.loope(&["show", "2", "--json"]).json()["cause"], "idle_timeout");
    lab.loope(&["show", "2"]).says("resume 0002 --idle-timeout 1m");
    lab.loope(&["resume", "2", "--idle-timeout", "0"]).exits(0);
    assert_eq!(lab.git(&["show", "loope/0002-silent-for-too-long:begun.txt"]), "x");
}

#[test]
fn a_batch_leaves_resumes_and_starts_its_tasks() {
    let lab = stored(1);
    let batch =
        lab.loope(&["batch", "../tasks.md", "--verify-cmd", CHECK, "--json"]).exits(0).json();
    let tasks = batch["tasks"].as_array().unwrap().iter();
    let runs: Vec<_> = tasks.map(|task| &task["run"]["id"].as_str().unwrap()[..4]).collect();
    assert_eq!((runs, lab.prompts("claude").len()), (vec!["0003", "0004", "0005"], 2));
    assert_eq!(lab.git(&["show", "loope/0004-d7b68fae-second-task:begun.txt"]), "x");
}

#[test]
fn a_killed_loop_takes_its_tick_again_and_counts_the_lost_call() {
    let lab = stored(1);
    lab.agent("claude", &[FIX]);
    lab.agent("codex", &[r#"say '{"score": 6, "decision": "continue"}'"#]);
    let record = lab.loope(&["loop", "tick", "tidy", "--json"]).exits(0).json();
    assert_eq!(json!([record["kept_count"], record["usage"]["input_tokens"]]), json!([2, 7_000]));
    assert_eq!(lab.git(&["ls-tree", "--name-only", "loope/loop-tidy"]), "answer.txt\none.txt");
}

#[test]
fn a_run_with_a_setting_or_an_event_from_a_later_release_is_not_taken_up() {
    let lab = stored(1);
    let journal = lab.read(KILLED);
    for (later, said) in [
        (
            journal.replacen(r#""in_place""#, r#""fenced":true,"in_place""#, 1),
            "the setting `fenced`",
        ),
        (format!("{journal}{}\n", json!({"at_ms": 1, "event": "hummed"})), "`hummed`"),
    ] {
        lab.write(KILLED, &later);
        lab.loope(&["resume", "1"]).exits(1).says(said).says("upgrade");
        assert_eq!((lab.read(KILLED), lab.prompts("codex").len()), (later, 0));
    }
}

#[test]
fn a_killed_run_of_format_2_is_marked_as_upgraded_and_goes_on_with_its_review() {
    let lab = stored(2);
    let before = lab.read(KILLED);
    lab.loope(&["resume", "1"]).exits(0);
    assert_eq!((lab.prompts("claude").len(), lab.prompts("codex").len()), (0, 1));
    assert_eq!(lab.git(&["show", "loope/0001-killed-in-its-review:answer.txt"]), "42");
    let after = lab.read(KILLED);
    let added = after.strip_prefix(&before).unwrap();
    let first: Value = added.lines().next().unwrap().parse().unwrap();
    assert_eq!(json!([first["event"], first["format"]]), json!(["upgraded", 3]));
    assert_eq!(added.matches(r#""upgraded""#).count(), 1);
}

#[test]
fn a_run_of_format_2_that_asks_about_changed_tests_takes_its_answer() {
    for answer in [&["approve", "2"][..], &["resume", "2", "--test-changes", "allow"]] {
        let lab = stored(2);
        let waiting = lab.loope(&["show", "2", "--json"]).json();
        assert_eq!(waiting["waiting"]["files"], json!(["tests/test_answer.sh"]));
        lab.loope(answer).exits(0).says("only with changes to tests/test_answer.sh");
        assert_eq!((lab.prompts("claude").len(), lab.prompts("codex").len()), (0, 0));
    }
}

#[test]
fn a_plan_of_format_2_goes_on_after_the_task_that_has_landed() {
    let lab = stored(2);
    lab.agent("claude", &["put c.txt x; say Done."]);
    lab.loope(&["batch", "../tasks.md"]).exits(0);
    // The second task was killed in its review, so only the third needs the implementer.
    assert_eq!(lab.prompts("claude").len(), 1);
    assert_eq!(
        lab.git(&["diff", "--name-only", "main", "loope/tasks"]),
        "a.txt\nanswer.txt\nb.txt\nc.txt"
    );
}
