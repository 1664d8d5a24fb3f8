//! What happens to the host: being killed, suspended, nested, or given awkward signal settings.

use std::io::{BufRead, BufReader, Lines};
use std::process::{ChildStdout, Command, Stdio};
use std::time::Duration;

use rustix::process::{Signal, kill_process};

use crate::support::{
    Bystander, Host, PATIENCE, assert_gone, cases, is_alive, pids, sh, text, wait_until,
};

cases![
    CASES:
    a_killed_host_leaves_nothing,
    a_suspended_host_times_nothing_out,
    labels_reach_nested_jobs,
    a_nested_host_and_its_job_are_stopped,
    everything_holds_in_an_awkward_host,
];

fn start_host(
    host: &Host,
    timeout: Duration,
    script: &str,
) -> (Bystander, Lines<BufReader<ChildStdout>>) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["program", "host", host.name, &timeout.as_secs().to_string(), script]);
    let mut process = Bystander(command.stdout(Stdio::piped()).spawn().unwrap());
    let lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
    (process, lines)
}

fn a_killed_host_leaves_nothing(host: &Host) {
    let daemon = match (host.has_keeper(), cfg!(target_os = "linux")) {
        (true, _) => r#""$0" program daemon stubborn no-env"#,
        (false, true) => r#""$0" program daemon stubborn"#,
        (false, false) => "echo $$",
    };
    let script = format!("trap '' TERM; sleep 600 & echo $$ $! $({daemon}); wait");
    let (process, mut lines) = start_host(host, PATIENCE, &script);
    let pids = pids(&lines.next().unwrap().unwrap());
    assert_eq!(pids.iter().filter(|&&pid| is_alive(pid)).count(), 3);
    drop(process);
    wait_until(|| !pids.iter().copied().any(is_alive));
}

fn a_suspended_host_times_nothing_out(host: &Host) {
    // One job finishes meanwhile. The other cannot: it is held up by its full pipe.
    let timeout = Duration::from_secs(4);
    let hosts =
        ["echo ready; sleep 1", "echo ready; sleep 1; yes word | head -n 100000"].map(|script| {
            let (process, mut lines) = start_host(host, timeout, script);
            lines.next();
            kill_process(process.pid(), Signal::STOP).unwrap();
            (process, lines)
        });
    std::thread::sleep(timeout + Duration::from_millis(500));
    for (process, lines) in hosts {
        kill_process(process.pid(), Signal::CONT).unwrap();
        assert_eq!(lines.last().unwrap().unwrap(), "Exited(0)");
    }
}

fn labels_reach_nested_jobs(host: &Host) {
    let clear = if host.has_keeper() { "env -i" } else { "" };
    let script =
        format!(r#"{clear} "$0" program host {} 60 '{clear} "$0" program labels'"#, host.name);
    let captured = host.capture(sh(&script).label("outer \"é\"\n").env_clear());
    let labels = text(&captured.stdout);
    assert!(labels.contains(r#""outer \"é\"\n", "inner"]"#), "{labels}");
}

fn a_nested_host_and_its_job_are_stopped(host: &Host) {
    let script = format!(
        r#""$0" program host {} 600 'echo $$ $("$0" program daemon stubborn) ready; sleep 600'"#,
        host.name
    );
    assert_gone(&host.stop_when_ready(sh(&script)).1, 2);
}

/// Runs the other modules' cases again in a process that ignores SIGCHLD and SIGINT, dies of
/// SIGPIPE, blocks SIGTERM and leaks a descriptor.
fn everything_holds_in_an_awkward_host(host: &Host) {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["awkward-host", host.name])
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}\n{}{}",
        output.status,
        text(&output.stdout),
        text(&output.stderr)
    );
}
