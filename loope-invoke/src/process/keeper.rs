//! The keeper: a copy of the host program that is the parent of one job.
//!
//! As a subreaper it adopts the job's orphans, so the job's processes are exactly those below it.
//! Descriptors 0 to 2 are the job's. Descriptor 3 brings the [`Launch`] and then one byte for each
//! order, and its end means that the host has died. [`Report`]s go back on descriptor 4.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, wait};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use wait_timeout::ChildExt;

use super::family::Family;
use super::launch::Launch;
use super::pipes::{self, Feed, Tap};
use super::report::Report;
use super::sweep::{GRACE, Sweep};
use super::{confinement, sys};

/// Followed by the job's id and its chain of marks.
const INVOCATION: [&str; 2] = ["loope-keeper", "--keep"];
const GRACE_WITHOUT_HOST: Duration = Duration::from_secs(1);

/// The order to stop the job, with a grace period.
pub(super) const STOP: u8 = b's';
/// The order to skip the grace period.
pub(super) const KILL: u8 = b'k';

/// Starts a keeper for `launch`, and returns it with the pipe that carries its orders.
pub(super) fn start(
    launch: &Launch,
    id: u64,
    chain: &str,
    [stdin, stdout, stderr]: [BorrowedFd<'_>; 3],
    reports: PipeWriter,
) -> io::Result<(Pid, Feed)> {
    let mut orders = Feed::new(launch.encode())?;
    orders.advance();
    // This link leads to the running program even after its file has been replaced.
    let keeper =
        Launch::helper("/proc/self/exe", &[INVOCATION[0], INVOCATION[1], &id.to_string(), chain]);
    let pid = sys::spawn(&keeper, &[stdin, stdout, stderr, orders.reader(), reports.as_fd()])?;
    Ok((pid, orders))
}

/// The chain of marks in a NUL-separated command line, if that is a keeper's.
pub(super) fn chain_in(arguments: &[u8]) -> Option<&[u8]> {
    let mut arguments = arguments.split(|&byte| byte == 0);
    arguments.by_ref().take(2).eq(INVOCATION.map(str::as_bytes)).then(|| arguments.nth(1))?
}

/// If this process was started as a keeper, does that work and exits.
pub(super) fn serve_if_asked() {
    let mut arguments = std::env::args_os();
    if arguments.by_ref().take(2).eq(INVOCATION) {
        let id = arguments.next().and_then(|id| id.to_str()?.parse().ok());
        std::process::exit(if id.and_then(serve).is_some() { 0 } else { 1 });
    }
}

/// `None` if it could not see the job to its end; the host then takes over.
fn serve(id: u64) -> Option<()> {
    let mut orders = PipeReader::from(sys::take_inherited(3)?);
    let reports = PipeWriter::from(sys::take_inherited(4)?);
    let launch = Launch::decode(&mut orders)?;
    let orders = Tap::new(orders).ok()?;
    // The host was killed while this keeper started, and its next run may be at work already.
    if orders.is_abandoned() {
        return None;
    }
    match prepare(id).and_then(|signals| Ok((signals, spawn(launch)?))) {
        Ok((signals, child)) => {
            let group = Pid::from_child(&child);
            Keeper { child: Some(child), group, orders, signals, reports: &reports }.keep()?;
        }
        Err(error) => Report::Refused(error.raw_os_error().unwrap_or(libc::EINVAL)).send(&reports),
    }
    Report::Gone.send(&reports);
    Some(())
}

/// Returns a socket that becomes readable when a signal arrives.
fn prepare(id: u64) -> io::Result<UnixStream> {
    adopt_orphans(id)?;
    let (reader, writer) = UnixStream::pair()?;
    // Handling SIGCHLD also makes `wait-timeout` safe, which crashes where it is ignored. The
    // others are handled only to survive a job that signals its parent; unlike ignoring them,
    // that is not inherited.
    for signal in [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2] {
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    pipes::nonblocking(reader)
}

#[cfg(target_os = "linux")]
fn adopt_orphans(id: u64) -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getpid, getrlimit, set_child_subreaper, setrlimit};
    // Linux does not enforce this limit, but passes it down whatever becomes of sessions and
    // environments. By it the host finds the job's daemons if the keeper is killed.
    let _ = setrlimit(Resource::Locks, Rlimit { current: Some(id), ..getrlimit(Resource::Locks) });
    // Otherwise `top` would call it "exe".
    let _ = std::fs::write("/proc/self/comm", "keeper");
    Ok(set_child_subreaper(Some(getpid()))?)
}

#[cfg(not(target_os = "linux"))]
fn adopt_orphans(_id: u64) -> io::Result<()> {
    Err(Errno::NOSYS.into())
}

fn spawn(launch: Launch) -> io::Result<Child> {
    let mut command = Command::new(launch.path);
    if let Some((name, args)) = launch.args.split_first() {
        command.arg0(name).args(args);
    }
    if let Some(dir) = launch.dir {
        command.current_dir(dir);
    }
    // In a group of its own, `kill 0` does not reach the keeper.
    command.env_clear().envs(launch.env).process_group(0);
    confinement::within(launch.access.as_ref(), || command.spawn())
}

struct Keeper<'a> {
    /// The job's program, until it has been reaped.
    child: Option<Child>,
    group: Pid,
    orders: Tap,
    signals: UnixStream,
    reports: &'a PipeWriter,
}

impl Keeper<'_> {
    fn keep(mut self) -> Option<()> {
        let mut sweep: Option<Sweep> = None;
        while self.reap() {
            if let Some(grace) = self.grace() {
                let begin = || Sweep::new(Family::Adopted, self.group, Instant::now() + grace);
                sweep.get_or_insert_with(begin).hurry(grace);
            }
            if let Some(sweep) = &mut sweep {
                // A listing can miss a process; only having no children proves that all are gone.
                sweep.step();
                if sweep.is_out_of_patience() {
                    return None;
                }
            }
            self.wait(sweep.as_ref().map(Sweep::pause));
        }
        Some(())
    }

    /// Reaps the dead, and returns whether any child is left.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.group && self.child.is_some() => {
                    self.program_ended(status.exit_status(), status.terminating_signal());
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    fn program_ended(&mut self, code: Option<i32>, signal: Option<i32>) {
        self.child = None;
        if let Some(report) = Report::of_status(code, signal) {
            report.send(self.reports);
        }
    }

    /// The most grace that the job may get from now, if there is a reason to stop it.
    fn grace(&mut self) -> Option<Duration> {
        let mut buffer = [0; 8];
        let orders = self.orders.read(&mut buffer);
        if orders.contains(&KILL) {
            Some(Duration::ZERO)
        } else if self.orders.fd().is_none() {
            Some(GRACE_WITHOUT_HOST)
        } else {
            (orders.contains(&STOP) || self.child.is_none()).then_some(GRACE)
        }
    }

    fn wait(&mut self, pause: Option<Duration>) {
        if let (Some(child), Some(pause)) = (&mut self.child, pause) {
            if let Ok(Some(status)) = child.wait_timeout(pause) {
                self.program_ended(status.code(), status.signal());
            }
        } else {
            pipes::wait(self.orders.fd().into_iter().chain([self.signals.as_fd()]), [], pause);
            let _ = rustix::io::read(&self.signals, &mut [0; 256]);
        }
    }
}
