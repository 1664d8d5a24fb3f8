//! Agents and checks that misbehave, and signals.

use std::fs;
use std::process::Command;

use crate::lab::{CHECK, EDIT, FIX, Lab, Running, TASK, wait_for};

pub(crate) const RUN: &[&str] = &["run", "--verify-cmd", CHECK, TASK];
/// A daemon in a session of its own, with an empty environment and no parent.
#[cfg(target_os = "linux")]
const DAEMON: &str = r#"(setsid env -i sh -c "echo \$\$ >>$state/pids; : >$state/daemon
exec sleep 600" >/dev/null 2>&1 &); await daemon"#;
#[cfg(not(target_os = "linux"))]
const DAEMON: &str = "background";

fn kill(signal: &str, pid: &str) -> bool {
    let output = Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, signal, pid]).output();
    output.unwrap().status.success()
}

fn is_alive(pid: &str) -> bool {
    // Where nothing reaps orphans, the dead stay listed.
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    !stat.contains(") Z ") && kill("0", pid)
}

impl Lab {
    /// Starts `loope`, and returns once an agent has reached `hang`.
    pub(crate) fn hanging(&self, args: &[&str]) -> Running {
        let running = self.start(args);
        wait_for("an agent hangs", || fs::remove_file(self.state.join("hanging")).is_ok());
        running
    }

    /// The agents, and the children they started, that are still alive.
    pub(crate) fn survivors(&self) -> Vec<String> {
        let pids = fs::read_to_string(self.state.join("pids")).unwrap_or_default();
        pids.lines().filter(|pid| is_alive(pid)).map(Into::into).collect()
    }
}

impl Running {
    pub(crate) fn signal(&self, name: &str) {
        assert!(kill(name, &self.child.id().to_string()));
    }
}

#[track_caller]
fn times_out(turn: &str) {
    let lab = Lab::new();
    lab.agent("claude", &[turn]);
    lab.run(&["--timeout", "1"]).exits(1).says("timed out after 1s");
    assert_eq!(lab.record()["stop_reason"], "timed_out");
    assert_eq!(lab.survivors(), [""; 0]);
}

#[test]
fn an_agent_that_streams_for_ever_times_out() {
    times_out("while :; do think 'still here'; sleep 0.05; done");
}

#[test]
fn an_agent_that_closes_its_output_times_out() {
    times_out("exec >&- 2>&-; hang");
}

#[test]
fn an_agent_that_ignores_sigterm_is_killed_with_its_children() {
    times_out("trap '' TERM; background; hang");
}

#[test]
fn an_agent_that_never_reads_a_large_prompt_times_out() {
    let lab = Lab::new();
    lab.write("../task.md", "Make the answer 42. ".repeat(15_000));
    lab.agent("claude", &["hang # deaf"]);
    lab.loope(&["run", "--timeout", "1", "--file", "../task.md"]).exits(1).says("timed out");
}

#[test]
fn a_hanging_check_fails_and_the_implementer_is_told() {
    let lab = Lab::new();
    let pids = lab.state.join("pids");
    let check = format!("test -e turn.txt || exit 1; echo $$ >>{pids:?}; exec sleep 600");
    lab.agent("claude", &[EDIT]);
    let run = ["run", "--check-timeout", "1", "--max-iters", "2", "--verify-cmd", &check, TASK];
    lab.loope(&run).exits(1);
    assert_eq!(lab.record()["stop_reason"], "max_iters");
    assert!(lab.prompts("claude")[1].contains("timed out"));
    assert_eq!(lab.survivors(), [""; 0]);
}

#[test]
fn silence_ends_a_step_that_has_no_timeout() {
    let lab = Lab::new();
    lab.agent("claude", &["hang"]);
    lab.loope(&["run", "--timeout", "0", "--idle-timeout", "1", TASK]).exits(1);
    assert!(lab.record()["detail"].as_str().unwrap().contains("without any output"));
}

#[test]
fn an_agent_that_answers_and_never_exits_has_finished() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("{FIX}; hang")]);
    lab.run(&[]).exits(0);
    assert_eq!(lab.survivors(), [""; 0]);
}

#[test]
fn children_and_daemons_neither_block_a_step_nor_outlive_it() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("background; {DAEMON}; {FIX}")]);
    lab.agent("codex", &["hang"]);
    let _run = lab.hanging(RUN);
    assert_eq!(lab.survivors().len(), 1, "only the reviewer is left");
}

#[test]
fn noise_in_the_stream_is_survived() {
    let lab = Lab::new();
    let noise = r#"printf '\377\376 no json\n{"type":"novel"}\r\n[1]\n\n'; printf '\377' >&2
        dd if=/dev/zero bs=1024 count=9000 2>/dev/null | tr '\0' '['; echo"#;
    lab.agent("claude", &[&format!("{noise}; {FIX}")]);
    lab.run(&[]).exits(0);
    let transcript = lab.runs()[0].join("agents/01-implementer-claude/transcript.jsonl");
    assert!(fs::metadata(transcript).unwrap().len() > 9000 << 10);
}

#[test]
fn each_signal_stops_the_run_cleanly_and_keeps_the_edits() {
    for signal in ["INT", "TERM", "HUP"] {
        let lab = Lab::new();
        lab.agent("claude", &["put half.txt done; background; hang", FIX]);
        let run = lab.hanging(RUN);
        run.signal(signal);
        run.finish().exits(130).says("loope resume");
        assert_eq!(lab.survivors(), [""; 0]);
        assert_eq!(lab.record()["stop_reason"], "interrupted");
        lab.loope(&["resume"]).exits(0);
        assert_eq!([lab.result("half.txt"), lab.result("answer.txt")], ["done", "42"]);
    }
}

#[test]
fn a_second_interrupt_still_records_the_run() {
    let lab = Lab::new();
    lab.agent("claude", &["trap 'mark asked' TERM; mark hanging; while :; do sleep 0.05; done"]);
    let run = lab.hanging(RUN);
    run.signal("INT");
    wait_for("the grace begins", || lab.state.join("asked").exists());
    run.signal("INT");
    run.finish().exits(130);
    assert_eq!(lab.survivors(), [""; 0]);
    assert_eq!(lab.record()["stop_reason"], "interrupted");
}

#[test]
fn stop_ends_a_run_from_another_terminal() {
    let lab = Lab::new();
    lab.agent("claude", &["background; hang", FIX]);
    let run = lab.hanging(RUN);
    lab.loope(&["stop", "0001"]).exits(0);
    assert_eq!(lab.survivors(), [""; 0]);
    assert_eq!(lab.record()["stop_reason"], "interrupted");
    run.finish().exits(130);
    lab.loope(&["resume"]).exits(0);
}

#[test]
fn a_killed_run_leaves_no_process() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("trap '' TERM; background; {DAEMON}; hang")]);
    let run = lab.hanging(RUN);
    assert_eq!(lab.survivors().len(), 3);
    drop(run);
    wait_for("the children are gone", || lab.survivors().is_empty());
}

#[test]
fn a_closed_pipe_is_not_a_crash() {
    let lab = Lab::new();
    let closed = || std::io::pipe().unwrap().1;
    lab.command(RUN).stdout(closed()).stderr(closed()).status().unwrap();
    assert_eq!(lab.record()["stop_reason"], "converged");
    let shown = lab.command(&["show", "0001", "--diff"]).stdout(closed()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&shown.stderr), "");
}
