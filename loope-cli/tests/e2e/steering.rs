//! Seeing and steering work from another terminal.

use crate::gates::has;
use crate::lab::{BLOCK, CHECK, EDIT, FIX, Lab, PASS, Running, TASK, wait_for};

const WAITS: &str = "put answer.txt 42; think 'Editing now'; mark ready; await go; say Done.";

impl Lab {
    fn at_work(&self, args: &[&str]) -> Running {
        let running = self.start(args);
        wait_for("the agent is at work", || self.state.join("ready").exists());
        running
    }

    fn let_go(&self) {
        self.write(self.state.join("go"), "");
    }

    /// A watcher that has found what it watches.
    fn watching(&self, args: &[&str]) -> Running {
        let watcher = self.start(args);
        wait_for("it watches", || watcher.err().contains('▸'));
        watcher
    }
}

#[test]
fn a_live_run_shows_its_time_activity_and_edits_and_is_watched_to_its_end() {
    let lab = Lab::new();
    lab.agent("claude", &[WAITS]);
    lab.agent("codex", &[BLOCK]);
    let run = lab.at_work(&["run", "--max-iters=1", "--verify-cmd", CHECK, TASK]);
    wait_for("its activity shows", || lab.loope(&["runs"]).out.contains("Editing now"));
    let [first, second] = [(); 2].map(|()| lab.loope(&["show", "--json"]).json());
    assert!(first["elapsed_ms"].as_u64() < second["elapsed_ms"].as_u64());
    assert_eq!(first["stat"]["files"], 1);
    lab.loope(&["show", "--step", "1"]).says("Editing now");
    lab.loope(&["show", "--diff"]).says("+42");
    lab.loope(&["diff", "--color=always"]).says("\x1b[32m+42");
    let watcher = lab.watching(&["watch", "--json"]);
    lab.let_go();
    assert_eq!(watcher.finish().exits(1).says("reviewer").json()["stop_reason"], "max_iters");
    run.finish().exits(1);
    has(lab.loope(&["diff", "--json"]).json()["patch"].as_str().unwrap(), &["-41\n+42"]);
}

#[test]
fn a_run_that_was_killed_or_timed_out_shows_how_far_it_got() {
    let lab = Lab::new();
    lab.agent("claude", &[WAITS]);
    let run = lab.at_work(&["run", TASK]);
    wait_for("its activity shows", || lab.loope(&["show"]).out.contains("Editing now"));
    drop(run);
    lab.loope(&["watch"]).says("1 file").says("loope resume");
    lab.loope(&["tell", "Hello"]).exits(1).says("--message");
    lab.loope(&["run", "--timeout", "3", TASK]).exits(1);
    lab.loope(&["show"]).says("last seen: Editing now").says("1 file");
}

#[test]
fn a_batch_and_a_loop_are_watched_to_their_ends() {
    let lab = Lab::new();
    lab.agent("claude", &[WAITS, "say No."]);
    lab.write("../tasks.md", "- [ ] First\n- [ ] Second\n");
    let batch = lab.at_work(&["batch", "../tasks.md", "--verify-cmd", CHECK, "--json"]);
    let watchers = [&["watch", "--json"][..], &["watch", "../tasks.md", "--json"]]
        .map(|args| lab.watching(args));
    lab.let_go();
    let record = batch.finish().exits(1).json();
    watchers.into_iter().for_each(|watcher| assert_eq!(watcher.finish().exits(1).json(), record));

    let lab = Lab::new();
    lab.agent("claude", &[WAITS]);
    lab.agent("codex", &[r#"say '{"score": 6, "decision": "continue"}'"#]);
    lab.loope(&["loop", "create", "tidy", "--goal", TASK, "--max-iterations", "1"]).exits(0);
    let (runner, watcher) =
        (lab.at_work(&["loop", "run", "tidy"]), lab.watching(&["watch", "--json"]));
    lab.let_go();
    assert_eq!(watcher.finish().exits(0).json()["kept_count"], 1);
    runner.finish().exits(0);
}

#[test]
fn a_message_outlives_a_kill_and_no_step_can_send_one() {
    let lab = Lab::new();
    let own = format!(
        "{} -C {} tell 1 Forged 2>$state/refused",
        env!("CARGO_BIN_EXE_loope"),
        lab.dir.display()
    );
    lab.agent("claude", &[&format!("{own}; {FIX}"), EDIT]);
    lab.agent("codex", &["mark ready; hang", PASS]);
    let run = lab.at_work(&["run", "--verify-cmd", CHECK, TASK]);
    lab.loope(&["tell", "0001"]).exits(2).says("no message");
    lab.loope(&["tell", " "]).exits(2).says("empty");
    lab.loope(&["tell", "Explain it"]).exits(0);
    drop(run);
    lab.loope(&["resume"]).exits(0);
    has(&lab.read(lab.state.join("refused")), &["inside a step"]);
    for prompt in [&lab.prompts("claude")[1], lab.prompts("codex").last().unwrap()] {
        assert!(prompt.contains("Explain it") && !prompt.contains("Forged"));
    }
    lab.loope(&["tell", "1", "More"]).exits(1).says("run --after 0001");
}

#[test]
fn a_corrected_check_is_pointed_out_and_taken_only_on_request() {
    let lab = Lab::new();
    lab.commit(&[("loope.toml", "checks = ['grep -qx 24 answer.txt']")]);
    lab.loope(&["run", TASK]).exits(1);
    lab.write("loope.toml", "checks = ['grep -qx 42 answer.txt']");
    lab.loope(&["resume"]).exits(1).says("--reload");
    let turns = lab.prompts("claude").len();
    lab.loope(&["resume", "--reload"]).exits(0);
    assert_eq!(lab.prompts("claude").len(), turns);
}

#[test]
fn whoever_is_asked_hears_the_summary_and_why_a_test_changed() {
    let lab = Lab::new();
    let answer = r#"The test was wrong. {"summary": "test: expect less"}"#;
    lab.agent("claude", &[&format!("put tests/test_answer.sh true; say '{answer}'"), FIX]);
    lab.run(&[]).exits(3).says("test: expect less").says("The test was wrong.");
    let waiting = lab.record()["id"].clone();
    lab.agent("claude", &[FIX]);
    lab.run(&[]).exits(0);
    assert_eq!(lab.loope(&["approve", "--json"]).exits(0).json()["id"], waiting);
    // What a person has accepted is not asked again.
    lab.commit(&[("later.txt", "new\n")]);
    lab.loope(&["land", "1"]).exits(0);
}
