//! Starting a job without a keeper, as a child of the host.

use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::mpsc;

use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process, waitid, waitpid,
};

use super::launch::Launch;
use super::pipes::Feed;
use super::report::Report;
use super::{confinement, sys};

/// Reads the job's process group, then waits to be dismissed. If its input ends first, the host
/// has died: it stops the group and, where there is a `/proc`, whatever has the mark `$1`.
const LIFELINE: &str = r#"
read -r group && ! read -r _ || exit 0
read -r own _ </proc/self/stat
marked() {
    [ "$own" = $$ ] && grep -lsF "{\"id\":$1" /proc/[0-9]*/environ | cut -d/ -f3
}
kill -s TERM -- "-$group" $(marked "$1")
sleep 1
kill -s KILL -- "-$group" $(marked "$1")
"#;

/// Runs its arguments and reports their status on descriptor 3, for a host that cannot get it.
const REPORTER: &str = r#"
trap : HUP INT TERM
exec 4>&2 2>/dev/null
(exec "$@" 2>&4 3>&- 4>&-)
echo "exited $?" >&3
"#;

/// Waits for a child to end. In a host that ignores SIGCHLD this waits, and then fails.
pub(super) fn reap(pid: Pid) {
    let _ = retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
}

/// A shell that stops the job if the host dies. Dropping this dismisses it.
pub(super) struct Lifeline {
    shell: Pid,
    input: Feed,
}

impl Lifeline {
    fn start(id: u64) -> io::Result<Self> {
        let input = Feed::new(Vec::new())?;
        let null = File::options().write(true).open("/dev/null")?;
        let launch =
            Launch::helper("/bin/sh", &["sh", "-c", LIFELINE, "lifeline", &id.to_string()]);
        let shell = sys::spawn(&launch, &[input.reader(), null.as_fd(), null.as_fd()])?;
        Ok(Self { shell, input })
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        // Two lines, in case it was never told a group.
        self.input.send(b"\n\n");
        let _ = kill_process(self.shell, Signal::CONT);
        reap(self.shell);
    }
}

/// Starts `launch`. Its status will be written to `reports`, whose reading end is `listener`.
pub(super) fn start(
    mut launch: Launch,
    id: u64,
    [stdin, stdout, stderr]: [BorrowedFd<'_>; 3],
    reports: PipeWriter,
    listener: BorrowedFd<'_>,
) -> io::Result<(Pid, Lifeline)> {
    let mut lifeline = Lifeline::start(id)?;
    let pid = if sys::discards_exit_statuses() {
        let program = std::mem::replace(&mut launch.path, "/bin/sh".into());
        let shell = ["sh", "-c", REPORTER, "sh"].map(Into::into);
        launch.args.splice(..1, shell.into_iter().chain([program.into_os_string()]));
        spawn(&launch, &[stdin, stdout, stderr, reports.as_fd()])?
    } else {
        // The thread comes first: once the program runs, nothing may fail.
        let waiter = spawn_waiter(reports, listener)?;
        let pid = spawn(&launch, &[stdin, stdout, stderr])?;
        let _ = waiter.send(pid);
        pid
    };
    lifeline.input.send(format!("{}\n", pid.as_raw_pid()).as_bytes());
    Ok((pid, lifeline))
}

fn spawn(launch: &Launch, fds: &[BorrowedFd<'_>]) -> io::Result<Pid> {
    confinement::within(launch.access.as_ref(), || sys::spawn(launch, fds))
}

/// Starts a thread that reports the status of the child that is sent to it. It leaves the zombie,
/// which keeps the number of the job's session from being used again.
fn spawn_waiter(reports: PipeWriter, listener: BorrowedFd<'_>) -> io::Result<mpsc::Sender<Pid>> {
    let guard_against_sigpipe = listener.try_clone_to_owned()?;
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().name("loope-waiter".into()).spawn(move || {
        let Ok(pid) = receiver.recv() else { return };
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        if let Ok(Some(status)) = retry_on_intr(|| waitid(WaitId::Pid(pid), options))
            && let Some(report) =
                Report::of_status(status.exit_status(), status.terminating_signal())
        {
            report.send(&reports);
        }
        drop(guard_against_sigpipe);
    })?;
    Ok(sender)
}
