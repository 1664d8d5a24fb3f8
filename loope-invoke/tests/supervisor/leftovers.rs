//! Nothing outlives its job, and nothing else is touched.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use loope_invoke::process::{Cancel, Ending, Flow, ProcessError};

use crate::support::{Bystander, GRACE, Host, assert_gone, cases, is_alive, pids, sh, text};

cases![
    CASES:
    background_children_neither_block_nor_survive,
    a_daemon_does_not_survive,
    a_child_in_its_own_session_without_environment_is_stopped,
    what_ignores_sigterm_is_killed_after_the_grace,
    cleaning_up_during_the_grace_is_allowed_and_heard,
    a_stopped_child_gets_to_handle_sigterm,
    a_loop_that_keeps_forking_is_stopped,
    a_failing_watcher_stops_the_job,
    a_panicking_watcher_stops_the_job,
    a_child_that_kills_its_group_leaves_nothing,
    other_jobs_and_the_hosts_children_are_untouched,
];

cases![
    KEEPER_CASES:
    a_daemon_without_environment_does_not_survive,
    a_child_that_signals_its_keeper_leaves_nothing,
    a_child_that_kills_its_keeper_leaves_nothing,
];

fn background_children_neither_block_nor_survive(host: &Host) {
    let captured = host.capture(sh("sleep 600 & echo $!; (env -i sleep 600 & echo $!)"));
    assert!(captured.finished.success());
    assert_gone(text(&captured.stdout), 2);
}

fn a_daemon_does_not_survive(host: &Host) {
    let captured = host.capture(sh(r#""$0" program daemon; "$0" program daemon stubborn"#));
    assert!(captured.finished.success());
    assert_gone(text(&captured.stdout), 2);
}

fn a_daemon_without_environment_does_not_survive(host: &Host) {
    let captured =
        host.capture(sh(r#""$0" program daemon no-env; "$0" program daemon no-env stubborn"#));
    assert_gone(text(&captured.stdout), 2);
}

fn a_child_in_its_own_session_without_environment_is_stopped(host: &Host) {
    let job = sh(r#"env -i "$0" program detach stubborn & wait"#);
    let (result, text) = host.watch(job, |_| Ok(Flow::Stop));
    assert_eq!(result.unwrap().ending, Ending::Stopped);
    assert_gone(&text, 1);
}

fn what_ignores_sigterm_is_killed_after_the_grace(host: &Host) {
    let (finished, text) =
        host.stop_when_ready(sh("trap '' TERM; sleep 600 & echo $$ $! ready; wait"));
    assert!(finished.ending == Ending::Stopped && finished.elapsed >= GRACE, "{finished:?}");
    assert_gone(&text, 2);
}

fn cleaning_up_during_the_grace_is_allowed_and_heard(host: &Host) {
    // It writes more than a pipe holds, so it only gets to the end if it is being read.
    let script = "trap 'sleep 0.3 && head -c 400000 /dev/zero && echo cleaned; exit' TERM; sleep 600 & echo ready; wait";
    let (_, text) = host.stop_when_ready(sh(script));
    assert!(text.ends_with("cleaned\n"));
}

fn a_stopped_child_gets_to_handle_sigterm(host: &Host) {
    let script = "trap 'echo handled; exit' TERM; (kill -s STOP $$; echo ready) & while :; do sleep 0.1; done";
    assert_eq!(host.stop_when_ready(sh(script)).1, "ready\nhandled\n");
}

fn a_loop_that_keeps_forking_is_stopped(host: &Host) {
    let (_, text) = host.stop_when_ready(sh(
        "trap '' TERM; echo ready; while sleep 0.05; do sleep 600 & echo $!; done",
    ));
    assert_gone(&text, pids(&text).len().max(1));
}

fn a_failing_watcher_stops_the_job(host: &Host) {
    let (result, text) =
        host.watch(sh("sleep 600 & echo $$ $!; wait"), |_| Err(io::ErrorKind::StorageFull.into()));
    assert!(
        matches!(result, Err(ProcessError::Output(error)) if error.kind() == io::ErrorKind::StorageFull)
    );
    assert_gone(&text, 2);
}

fn a_panicking_watcher_stops_the_job(host: &Host) {
    let job = sh("sleep 600 & echo $$ $!; wait");
    let run = || host.watch(job, |text| resume_unwind(Box::new(text.to_owned())));
    let panic = catch_unwind(AssertUnwindSafe(run)).unwrap_err();
    assert_gone(panic.downcast_ref::<String>().unwrap(), 2);
}

fn a_child_that_kills_its_group_leaves_nothing(host: &Host) {
    let (result, text) =
        host.watch(sh(r#""$0" program daemon; kill -s KILL 0"#), |_| Ok(Flow::Continue));
    if host.awkward && !host.has_keeper() {
        assert!(matches!(result, Err(ProcessError::StatusLost { .. })), "{result:?}");
    } else {
        assert_eq!(result.unwrap().ending, Ending::Signalled(9));
    }
    assert_gone(&text, 1);
}

fn a_child_that_signals_its_keeper_leaves_nothing(host: &Host) {
    let script = r#""$0" program daemon; for name in TERM INT HUP STOP; do kill -s $name $PPID; done; exit 4"#;
    let captured = host.capture(sh(script));
    assert_eq!(captured.finished.ending, Ending::Exited(4));
    assert_gone(text(&captured.stdout), 1);
}

fn a_child_that_kills_its_keeper_leaves_nothing(host: &Host) {
    let script =
        r#"echo $$; "$0" program daemon no-env stubborn; kill -s KILL $PPID; exec sleep 600"#;
    let (result, text) = host.watch(sh(script), |_| Ok(Flow::Continue));
    assert!(matches!(result, Err(ProcessError::StatusLost { .. })), "{result:?}");
    assert_gone(&text, 2);
}

fn other_jobs_and_the_hosts_children_are_untouched(host: &Host) {
    let cancel = Cancel::new();
    let outer = sh(r#"echo $$ $("$0" program daemon); exec sleep 600"#).cancel(&cancel);
    let (_, text) = host.watch(outer, |text| {
        let mut bystander = None;
        let (_, inner) = host.watch(sh(r#""$0" program daemon"#), |_| {
            bystander = Some(Bystander::start());
            Ok(Flow::Continue)
        });
        assert_gone(&inner, 1);
        assert!(pids(text).into_iter().chain([bystander.as_ref().unwrap().pid()]).all(is_alive));
        cancel.cancel();
        Ok(Flow::Continue)
    });
    assert_gone(&text, 2);
}
