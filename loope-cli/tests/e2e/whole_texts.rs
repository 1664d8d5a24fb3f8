//! Messages and scores are taken whole, or refused.

use crate::lab::{CHECK, EDIT, FIX, Lab, TASK, wait_for};

const GO_ON: &str = r#"say '{"verdict": "pass", "score": 1, "decision": "continue"}'"#;

fn message(number: usize) -> String {
    format!("start-{number} {} end-{number}", "x".repeat(50_000))
}

#[test]
fn a_message_for_which_a_run_has_no_room_is_refused_and_the_others_arrive() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("mark working; await go; {FIX}"), EDIT]);
    let running = lab.start(&["run", "--approve", "result", "--verify-cmd", CHECK, TASK]);
    wait_for("the turn has begun", || lab.state.join("working").exists());
    lab.loope(&["tell", &message(1)]).exits(0);
    lab.loope(&["tell", &message(2)]).exits(0);
    lab.loope(&["tell", &message(3)]).exits(2).says("takes 128").says("run --after");
    lab.loope(&["tell", "A short one fits"]).exits(0);
    lab.write(lab.state.join("go"), "");
    running.finish().exits(3);
    let last = lab.prompts("claude").pop().unwrap();
    assert!([message(1), message(2)].iter().all(|words| last.contains(words)));
    assert!(last.contains("A short one fits") && !last.contains("start-3"));

    for answer in ["approve", "reject"] {
        lab.loope(&[answer, "--message", &message(4)]).exits(2).says("takes 128");
    }
    lab.loope(&["approve"]).exits(0);
}

#[test]
fn a_loop_keeps_every_answer_whole_or_refuses_it() {
    let lab = Lab::new();
    lab.agent("claude", &[r#"say '{"question": "Which way?"}'"#]);
    lab.loope(&["loop", "create", "tune", "--goal", "Improve it", "--plateau", "0"]).exits(0);
    let mut answers = vec![message(1), message(2)];
    answers.extend((1..=6).map(|number| format!("short-{number}")));
    for answer in &answers {
        lab.loope(&["loop", "tick", "tune"]).exits(3);
        lab.loope(&["loop", "approve", "tune", "--message", answer]).exits(0);
    }
    lab.loope(&["loop", "tick", "tune"]).exits(3);
    let last = lab.prompts("claude").pop().unwrap();
    assert!(answers.iter().all(|answer| last.contains(answer)));
    lab.loope(&["loop", "approve", "tune", "--message", &message(3)]).exits(2).says("`goal`");
    lab.loope(&["loop", "approve", "tune"]).exits(0);
}

#[test]
fn a_tick_whose_score_is_missing_is_not_scored_by_another_number() {
    let lab = Lab::new();
    lab.commit(&[("out.txt", "epoch 3\nloss: 7.5\n")]);
    let turns = ["loss: nan", "loss: diverged", "loss: 1 004", "loss: 7"]
        .map(|line| format!("put out.txt 'epoch 3\n{line}'; say Tuned."));
    lab.agent("claude", &turns.each_ref().map(String::as_str));
    lab.agent("codex", &[GO_ON]);
    let flags = ["--minimize", "--score-cmd", "cat out.txt", "--max-iterations", "4"];
    lab.loope(&[&["loop", "create", "tune", "--goal", "Improve it"], &flags[..]].concat()).exits(0);
    lab.loope(&["loop", "run", "tune"]).exits(0).says("`loss: nan`").says("`1 004`");
    let status = lab.loope(&["loop", "status", "tune", "--json"]).json();
    assert_eq!(
        (status["kept_count"].as_u64(), status["best_score"].as_f64()),
        (Some(1), Some(7.0))
    );
}

#[test]
fn a_gain_counts_only_if_the_commit_has_it() {
    let lab = Lab::new();
    lab.commit(&[(".gitignore", "target/\n"), ("source.txt", "9\n")]);
    let by_hand = "put target/built 1; put other.txt x; say Built.";
    lab.agent("claude", &[by_hand, "put source.txt 5; rm -r target; say Faster."]);
    lab.agent("codex", &[GO_ON]);
    let build = "test -e target/built || { mkdir -p target; cp source.txt target/built; }";
    let flags = ["--verify-cmd", build, "--score-cmd", "cat target/built", "--max-iterations", "2"];
    lab.loope(&[&["loop", "create", "tune", "--minimize", "--goal", "Less"], &flags[..]].concat())
        .exits(0);
    lab.loope(&["loop", "run", "tune"]).exits(0).says("the gain is gone");
    let status = lab.loope(&["loop", "status", "tune", "--json"]).json();
    assert_eq!(
        (status["kept_count"].as_u64(), status["best_score"].as_f64()),
        (Some(1), Some(5.0))
    );
}

#[test]
fn a_loops_verifier_gets_the_rules_that_git_ignores() {
    let lab = Lab::new();
    lab.commit(&[(".gitignore", "CLAUDE.local.md\n")]);
    lab.write("CLAUDE.local.md", "Never use tabs.\n");
    lab.agent("codex", &[GO_ON]);
    lab.loope(&["loop", "create", "tune", "--goal", "Improve it"]).exits(0);
    lab.loope(&["loop", "tick", "tune"]).exits(0);
    assert!(lab.prompts("codex")[0].contains("Never use tabs."));
}

#[test]
fn a_review_says_where_it_has_cut_the_commit_messages() {
    let lab = Lab::new();
    lab.git(&["checkout", "-qb", "work"]);
    lab.write("answer.txt", "42\n");
    lab.git(&["commit", "-qam", &message(1)]);
    lab.loope(&["review", "--verify-cmd", CHECK]).exits(0);
    assert!(lab.prompts("codex")[0].contains("the rest is left out"));
}

#[test]
fn a_huge_file_does_not_hide_the_code_after_it_from_the_gates() {
    let lab = Lab::new();
    let weaken = "put z/check_test.py '@pytest.mark.skip'";
    lab.agent("claude", &[&format!("seq 900000 >data.csv; {weaken}; {FIX}")]);
    lab.run(&[]).exits(0).says("Only 4 MiB of the diff");
    assert!(lab.prompts("codex")[0].contains("Possibly weakened: z/check_test.py"));
}

#[test]
fn a_task_whose_records_are_deleted_is_not_shown_as_not_started() {
    let lab = Lab::new();
    lab.write(lab.root.join("tasks.md"), format!("- [ ] {TASK}\n"));
    lab.agent("claude", &[&format!("mark working; await go; {FIX}")]);
    let running = lab.start(&["batch", "../tasks.md", "--verify-cmd", CHECK]);
    wait_for("the turn has begun", || lab.state.join("working").exists());
    lab.git(&["clean", "-fdxq"]);
    lab.write(lab.state.join("go"), "");
    let ended = running.finish().exits(1).says("Records deleted").says("-rescued");
    assert!(!ended.out.contains("Not started"), "{}", ended.out);
}
