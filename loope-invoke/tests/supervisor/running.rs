//! Starting a program, its input and output, and what ends it.

use std::io::ErrorKind;
use std::time::Duration;

use loope_invoke::process::{Cancel, Ending, Flow, Job, ProcessError};

use crate::support::{GRACE, Host, PATIENCE, SOON, assert_gone, cases, sh, text};

cases![
    CASES:
    output_and_exit_code_come_back,
    a_fatal_signal_is_named,
    folder_and_environment_are_the_jobs,
    the_program_is_found_on_the_jobs_path,
    what_cannot_start_is_an_error,
    a_child_inherits_no_descriptor_terminal_or_signal_setting,
    large_input_and_output_flow_at_once,
    unread_input_is_harmless,
    every_way_of_hanging_times_out,
    silence_is_ended_and_talk_is_not,
    output_is_bounded,
    a_program_that_has_answered_is_ended,
    cancelling_ends_a_job_and_prevents_the_next,
    a_second_cancel_skips_the_grace,
];

fn output_and_exit_code_come_back(host: &Host) {
    let captured = host.capture(sh("cat; echo out; echo err >&2; exit 7"));
    assert_eq!((text(&captured.stdout), text(&captured.stderr)), ("out\n", "err\n"));
    assert_eq!((captured.finished.code(), captured.finished.success()), (Some(7), false));
    assert!(host.capture(Job::new("true").timeout(Some(Duration::MAX))).finished.success());
}

fn a_fatal_signal_is_named(host: &Host) {
    for (name, number) in [("INT", 2), ("PIPE", 13), ("TERM", 15)] {
        let through_shell = host.awkward && !host.has_keeper();
        let expected =
            if through_shell { Ending::Exited(128 + number) } else { Ending::Signalled(number) };
        let captured = host.capture(sh(&format!("kill -s {name} $$")));
        assert_eq!((captured.finished.ending, text(&captured.stderr)), (expected, ""));
    }
}

fn folder_and_environment_are_the_jobs(host: &Host) {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("here"), "in the folder ").unwrap();
    let script = r#"cat here; echo "${A-unset} ${B-unset} ${C-unset} ${HOME-unset}""#;
    let job =
        sh(script).dir(dir.path()).env("A", "a").env_clear().envs([("B", "b=\n"), ("C", "c")]);
    assert_eq!(
        text(&host.capture(job.env_remove("C")).stdout),
        "in the folder unset b=\n unset unset\n"
    );
    let large = "x".repeat(60_000);
    let job = sh("echo ${#A} ${#B} ${#C}").envs(["A", "B", "C"].map(|name| (name, &large)));
    assert_eq!(text(&host.capture(job).stdout), "60000 60000 60000\n");
}

fn the_program_is_found_on_the_jobs_path(host: &Host) {
    let dir = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(std::env::current_exe().unwrap(), dir.path().join("tool")).unwrap();
    for job in [Job::new("tool").env("PATH", dir.path()), Job::new("./tool").dir(dir.path())] {
        assert!(host.capture(job.args(["program", "labels"])).finished.success());
    }
    assert_eq!(refusal(host, Job::new("sh").env("PATH", dir.path())), ErrorKind::NotFound);
}

fn refusal(host: &Host, job: Job) -> ErrorKind {
    match host.supervisor.capture(job, 0) {
        Err(ProcessError::CannotStart { source, .. }) => source.kind(),
        other => panic!("{other:?}"),
    }
}

fn what_cannot_start_is_an_error(host: &Host) {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(refusal(host, Job::new("")), ErrorKind::NotFound);
    assert_eq!(refusal(host, Job::new("/no/such/program")), ErrorKind::NotFound);
    assert_eq!(refusal(host, Job::new(file.path())), ErrorKind::PermissionDenied);
    assert_eq!(refusal(host, Job::new("true").arg("a\0b")), ErrorKind::InvalidInput);
    assert_eq!(refusal(host, Job::new("true").env("A=B", "")), ErrorKind::InvalidInput);
    assert_eq!(
        refusal(host, Job::new("true").arg("x".repeat(4 << 20))),
        ErrorKind::ArgumentListTooLong
    );
    let result = host.supervisor.capture(Job::new("true").dir("/no/such/folder"), 0);
    assert!(matches!(result, Err(ProcessError::CannotEnter { .. })), "{result:?}");
}

fn a_child_inherits_no_descriptor_terminal_or_signal_setting(host: &Host) {
    let captured = host.capture(sh(r#"exec "$0" program surroundings"#));
    assert_eq!(text(&captured.stdout), "descriptors: 3, terminal: false\n");
    if cfg!(target_os = "linux") {
        let status = host.capture(Job::new("cat").arg("/proc/self/status")).stdout;
        for name in ["SigBlk:\t", "SigIgn:\t"] {
            let mask = text(&status).lines().find_map(|line| line.strip_prefix(name)).unwrap();
            // Signals 32 and 33 are the C library's own.
            assert_eq!(u64::from_str_radix(mask, 16).unwrap() & !(0b11 << 31), 0, "{name}");
        }
    }
}

fn large_input_and_output_flow_at_once(host: &Host) {
    let bytes: Vec<u8> = (0..=250).cycle().take(3 << 20).collect();
    let captured = host.capture(sh("cat").stdin(bytes.clone()));
    assert!(captured.finished.success() && captured.stdout == bytes);
}

fn unread_input_is_harmless(host: &Host) {
    for script in ["exit 0", "exec <&-; sleep 0.2"] {
        assert!(host.capture(sh(script).stdin(vec![0; 1 << 20])).finished.success());
    }
}

fn every_way_of_hanging_times_out(host: &Host) {
    let streams = "while :; do echo more; done";
    for script in [streams, "sleep 600", "exec >&- 2>&-; sleep 600", "kill -s STOP $$"] {
        let finished = host.capture(sh(script).stdin(vec![0; 1 << 20]).timeout(SOON)).finished;
        assert_eq!(finished.ending, Ending::TimedOut, "{script}");
        assert!(Some(finished.elapsed) >= SOON);
    }
}

fn silence_is_ended_and_talk_is_not(host: &Host) {
    assert_eq!(host.capture(sh("sleep 600").idle_timeout(SOON)).finished.ending, Ending::Idle);
    let talk = sh("for i in 1 2 3 4 5 6 7 8 9 10; do echo $i >&2; sleep 0.5; done");
    assert!(host.capture(talk.idle_timeout(Some(Duration::from_secs(4)))).finished.success());
}

fn output_is_bounded(host: &Host) {
    for script in ["yes", "echo 0123456789"] {
        let by_job = host.capture(sh(script).output_limit(10));
        let by_capture = host.supervisor.capture(sh(script), 10).unwrap();
        for captured in [by_job, by_capture] {
            assert_eq!(
                (captured.finished.ending, captured.stdout.len()),
                (Ending::OutputLimit, 10)
            );
        }
    }
    assert!(
        host.supervisor
            .capture(sh("echo 012345678").output_limit(10), 10)
            .unwrap()
            .finished
            .success()
    );
    let noisy = host.capture(sh("{ head -c 300000 /dev/zero; echo last; } >&2"));
    assert!(noisy.stderr.len() == 64 * 1024 && noisy.stderr.ends_with(b"last\n"));
}

fn a_program_that_has_answered_is_ended(host: &Host) {
    let job = sh("echo $$; while sleep 1; do echo more; done");
    let (result, text) = host.watch(job, |_| Ok(Flow::Answered));
    let finished = result.unwrap();
    assert_eq!(finished.ending, Ending::Lingered);
    assert!((Duration::from_secs(5)..PATIENCE).contains(&finished.elapsed));
    assert_gone(&text, 1);
}

fn cancelling_ends_a_job_and_prevents_the_next(host: &Host) {
    let (cancel, started) = (Cancel::new(), Cancel::new());
    assert!(!cancel.wait(Duration::from_millis(1)));
    let (result, text) = std::thread::scope(|scope| {
        scope.spawn(|| started.wait(Duration::MAX).then(|| cancel.cancel()));
        host.watch(sh("echo $$; exec sleep 600").cancel(&cancel), |_| {
            started.cancel();
            Ok(Flow::Continue)
        })
    });
    assert_eq!(result.unwrap().ending, Ending::Cancelled);
    assert_gone(&text, 1);
    let next = host.capture(sh("echo started").cancel(&cancel));
    assert_eq!((next.finished.ending, next.stdout.len()), (Ending::Cancelled, 0));
}

fn a_second_cancel_skips_the_grace(host: &Host) {
    // A busy machine can slow one attempt down, but nothing can speed up a grace that is not skipped.
    assert!((0..5).any(|_| time_to_cancel_twice(host) < GRACE));
}

fn time_to_cancel_twice(host: &Host) -> Duration {
    let (cancel, mut first) = (Cancel::new(), None);
    let job = sh("trap 'echo refused' TERM; echo $$; while :; do sleep 0.1; done").cancel(&cancel);
    let (result, text) = host.watch(job, |_| {
        first.get_or_insert_with(std::time::Instant::now);
        cancel.cancel();
        Ok(Flow::Continue)
    });
    assert_eq!(result.unwrap().ending, Ending::Cancelled);
    assert!(text.contains("refused"), "{text}");
    assert_gone(&text, 1);
    first.unwrap().elapsed()
}
