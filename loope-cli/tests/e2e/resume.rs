//! Going on after a crash, a cap or a failure.

use std::collections::BTreeSet;
use std::fs;
use std::time::Instant;

use serde_json::{Value, json};

use crate::faults::RUN;
use crate::lab::{BLOCK, EDIT, FIX, Lab, PASS, wait_for};

#[test]
fn a_killed_run_resumes_after_a_torn_line_and_git_gc_without_paying_twice() {
    let lab = Lab::new();
    lab.write("uncommitted.txt", "mine\n");
    lab.agent("codex", &["hang", PASS]);
    let run = lab.hanging(RUN);
    lab.loope(&["resume", "0001"]).exits(1).says("still running");
    drop(run);
    let journal = lab.runs()[0].join("journal.jsonl");
    lab.write(&journal, lab.read(&journal) + r#"{"torn"#);
    assert_eq!(lab.loope(&["runs", "--json"]).exits(0).json()[0]["stop_reason"], "interrupted");

    lab.loope(&["clean"]).exits(0);
    lab.git(&["reflog", "expire", "--expire=now", "--all"]);
    lab.git(&["gc", "--quiet", "--prune=now"]);
    lab.loope(&["resume", "0001"]).exits(0);
    assert_eq!(lab.prompts("claude").len(), 1);
    assert_eq!([lab.result("answer.txt"), lab.result("uncommitted.txt")], ["42", "mine"]);
}

#[test]
fn a_killed_implementers_edits_survive_another_run_in_its_workspace() {
    let lab = Lab::new();
    lab.agent("claude", &["put half.txt done; hang", FIX]);
    drop(lab.hanging(RUN));
    lab.run(&[]).exits(0);
    let files = lab.git(&["ls-tree", "--name-only", lab.record()["branch"].as_str().unwrap()]);
    assert!(!files.contains("half.txt"));

    lab.git(&["gc", "--quiet", "--prune=now"]);
    let record = lab.loope(&["resume", "0001", "--json"]).exits(0).json();
    let half = format!("{}:half.txt", record["branch"].as_str().unwrap());
    assert_eq!(lab.git(&["show", &half]), "done");
    assert!(lab.runs()[0].join("agents/01-implementer-claude/attempt-1/prompt.md").exists());
}

#[test]
fn an_answer_that_came_just_before_the_kill_is_not_bought_again() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("{FIX}; hang")]);
    let run = lab.hanging(RUN);
    let transcript = lab.runs()[0].join("agents/01-implementer-claude/transcript.jsonl");
    wait_for("the answer is on disk", || lab.read(&transcript).contains("total_cost_usd"));
    drop(run);
    lab.loope(&["resume"]).exits(0);
    assert_eq!((lab.prompts("claude").len(), lab.result("answer.txt")), (1, "42".into()));
}

#[test]
fn locks_that_a_killed_git_left_do_not_block_the_run() {
    let lab = Lab::new();
    lab.agent("claude", &["put half.txt done; hang", FIX]);
    drop(lab.hanging(RUN));
    let base = lab.git(&["for-each-ref", "--format=%(refname)", "refs/loope/*/base"]);
    let branch = format!("loope/{}", lab.record()["id"].as_str().unwrap());
    for name in [base.replace("base", "step-1-1"), format!("refs/heads/{branch}")] {
        lab.write(format!(".git/{name}.lock"), "");
    }
    lab.loope(&["resume"]).exits(0);
    assert_eq!(lab.git(&["show", &format!("{branch}:half.txt")]), "done");
}

#[test]
fn a_higher_cap_continues_a_run_that_hit_it() {
    let lab = Lab::new();
    lab.agent("claude", &[EDIT]);
    lab.agent("codex", &[BLOCK, PASS]);
    lab.run(&["--max-iters", "1"]).exits(1).says("--max-iters");
    lab.loope(&["resume"]).exits(1);
    assert_eq!(lab.prompts("claude").len(), 1);
    lab.loope(&["resume", "--max-iters", "2"]).exits(0);
    assert_eq!(lab.result("turn.txt"), "2");
    assert_eq!(lab.git(&["branch", "--list", "loope*"]).lines().count(), 1);
    lab.loope(&["resume"]).exits(0);
    assert_eq!(lab.prompts("codex").len(), 2);
}

#[test]
fn resume_tries_a_failed_step_again() {
    let lab = Lab::new();
    lab.agent("codex", &["fail 'no such model'", PASS]);
    lab.run(&[]).exits(1).says("no such model");
    lab.loope(&["resume"]).exits(0);
    assert_eq!((lab.prompts("claude").len(), lab.prompts("codex").len()), (1, 2));
}

#[test]
fn a_damaged_journal_is_reported_and_left_alone() {
    let lab = Lab::new();
    lab.agent("codex", &["fail down"]);
    lab.run(&[]).exits(1);
    let journal = lab.runs()[0].join("journal.jsonl");
    let damaged = lab.read(&journal).replacen('\n', "\nnonsense\n", 1);
    lab.write(&journal, &damaged);
    lab.loope(&["resume"]).exits(1).says("line 2");
    assert_eq!(lab.read(&journal), damaged);
}

/// Agents whose turns depend only on their prompts and files, so that any attempt may be repeated.
/// The run goes: a failing check, a fix, a block, a revision, a verification.
fn lab_for_kills() -> Lab {
    let lab = Lab::new();
    let implementer = r#"
        if grep -q 'no explanation' "$prompt"; then put why.txt 'Six times seven.'
        elif grep -qx 'FAIL: a draft' "$prompt"; then put answer.txt 42
        else put answer.txt draft; fi
        say Done."#;
    lab.agent("claude", &[implementer]);
    lab.agent("codex", &[&format!("if [ -e why.txt ]; then {PASS}; else {BLOCK}; fi")]);
    lab.commit(&[(
        "tests/a.sh",
        "! grep -q draft answer.txt || { echo 'FAIL: a draft'; exit 1; }",
    )]);
    lab
}

/// What must be the same however often a run was killed.
fn outcome(lab: &Lab) -> Value {
    let record = lab.record();
    let steps = record["steps"].as_array().unwrap().iter();
    json!({
        "steps": steps.map(|step| [&step["dir"], &step["status"]]).collect::<Vec<_>>(),
        "record": (["stop_reason", "iterations", "tree", "findings"].map(|key| &record[key])),
        "branch": lab.git(&["rev-parse", &format!("{}^{{tree}}", record["branch"].as_str().unwrap())]),
        "branches": lab.git(&["branch", "--list", "loope*"]).lines().count(),
        "checkout": lab.git(&["status", "--porcelain"]),
    })
}

/// An attempt that was retried must not have had its whole answer.
fn assert_nothing_was_bought_twice(lab: &Lab, context: &str) {
    let folders = |dir| fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    for attempt in folders(lab.runs().last().unwrap().join("agents")).flat_map(folders) {
        let transcript = fs::read_to_string(attempt.join("transcript.jsonl")).unwrap_or_default();
        let answered = ["total_cost_usd", "turn.completed"].iter().any(|s| transcript.contains(s));
        assert!(!answered, "{context}: {} was repeated", attempt.display());
    }
    assert_eq!(lab.record()["usage"]["cost_usd"], 0.75, "{context}");
}

/// `LOOPE_TEST_KILLS=1000` makes it thorough, and `LOOPE_TEST_SEED` picks other instants.
#[test]
fn a_run_killed_at_random_instants_ends_the_same() {
    let number = |name, default| std::env::var(name).map_or(default, |n| n.parse().unwrap());
    let (wanted, seed): (u64, u64) = (number("LOOPE_TEST_KILLS", 36), number("LOOPE_TEST_SEED", 1));
    let mut state = seed;
    let mut fraction = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 40) as f64 / f64::from(1 << 24)
    };
    let undisturbed = lab_for_kills();
    let began = Instant::now();
    undisturbed.run(&[]).exits(0);
    let (length, expected) = (began.elapsed(), outcome(&undisturbed));
    assert_eq!(expected["steps"].as_array().unwrap().len(), 8);

    let (mut kills, mut places) = (0, BTreeSet::new());
    while kills < wanted {
        let lab = lab_for_kills();
        let journal = || {
            let path = lab.runs().last().map(|run| run.join("journal.jsonl"));
            path.and_then(|path| fs::read(path).ok()).unwrap_or_default()
        };
        let entries = || journal().iter().filter(|&&byte| byte == b'\n').count();
        // The range widens, so that the run ends also if the machine has become slower.
        for round in 0.. {
            let mut run = match entries() {
                0 => lab.start(RUN),
                _ => lab.start(&["resume"]),
            };
            std::thread::sleep(length.mul_f64(fraction() * (0.3 + 0.01 * f64::from(round))));
            run.child.kill().unwrap();
            let ended = run.finish();
            if let Some(code) = ended.code {
                assert_eq!(code, 0, "seed {seed}, after kill {kills}: {}{}", ended.err, ended.out);
                break;
            }
            kills += 1;
            places.insert(entries());
        }
        let context = format!("seed {seed}, after kill {kills}");
        assert_eq!(outcome(&lab), expected, "{context}");
        assert_nothing_was_bought_twice(&lab, &context);
        wait_for("the agents are gone", || lab.survivors().is_empty());
    }
    eprintln!("{kills} kills, at {} different lengths of the journal", places.len());
}

/// Each round leaves two more pages free, so that the disk fills at a later point of the run. The filling
/// is emptied and not removed: just after a confined step, the kernel may hold on to a removed file.
#[test]
#[ignore = "needs a mount namespace"]
fn a_real_full_disk_is_named_and_the_run_resumes() {
    let script = r#"mount -t tmpfs -o size=2m none "$LOOPE_WORKSPACES" || exit
        cp -a . "$LOOPE_WORKSPACES/project" && cd "$LOOPE_WORKSPACES/project" || exit
        cat /dev/zero >../filling 2>/dev/null; truncate -s "-$1K" ../filling
        "$0" run --verify-cmd "$2" task && echo 'there was room' && exit
        truncate -s 0 ../filling; "$0" resume && git show loope/0001-task:answer.txt"#;
    for free in (24..).step_by(8) {
        let mut lab = Lab::new();
        fs::create_dir(lab.root.join("disk")).unwrap();
        lab.env.insert("LOOPE_WORKSPACES".into(), lab.root.join("disk").display().to_string());
        lab.agent("claude", &["put answer.txt 42 || fail 'cannot write'; say Done."]);
        let mut command =
            lab.program("unshare", &["--map-root-user", "--mount", "sh", "-c", script]);
        command.args([env!("CARGO_BIN_EXE_loope"), &free.to_string(), crate::lab::CHECK]);
        let ended = lab.spawn(&mut command).finish().exits(0);
        if ended.out.contains("there was room") {
            return assert!(free > 24, "the disk never filled");
        }
        assert!(ended.says("the disk is full").out.ends_with("42\n"));
    }
}
