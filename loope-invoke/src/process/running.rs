//! A started job's processes, as the host sees them, with or without a keeper.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::direct::{self, Lifeline};
use super::family::Family;
use super::keeper;
use super::launch::Launch;
use super::pipes::{Feed, Tap};
use super::report::Report;
use super::sweep::{GRACE, Progress, Sweep};

/// How long after the grace period the host takes over from a keeper that is not done.
const KEEPER_PATIENCE: Duration = Duration::from_secs(2);

enum Guard {
    /// The keeper's orders.
    Keeper(Feed),
    Lifeline {
        _dismissed_on_drop: Lifeline,
    },
}

pub(super) struct Running {
    id: u64,
    /// The host's child, which leads the job's session: the keeper, or else the program.
    leader: Pid,
    guard: Guard,
    reports: Tap,
    /// What became of the program.
    status: Option<Report>,
    /// When the grace period ends, once the job is being stopped.
    kill_at: Option<Instant>,
    /// The host's own sweep: there is no keeper, or it has failed.
    sweep: Option<Sweep>,
    /// Set at the end, to the processes that could not be killed if there are any.
    cleared: Option<Result<(), Vec<i32>>>,
}

impl Running {
    pub(super) fn start(
        launch: Launch,
        id: u64,
        chain: &str,
        stdio: [BorrowedFd<'_>; 3],
        with_keeper: bool,
    ) -> io::Result<Self> {
        let (listener, writer) = io::pipe()?;
        let reports = Tap::new(listener.try_clone()?)?;
        let (leader, guard) = if with_keeper {
            let (pid, orders) = keeper::start(&launch, id, chain, stdio, writer)?;
            (pid, Guard::Keeper(orders))
        } else {
            let (pid, lifeline) = direct::start(launch, id, stdio, writer, listener.as_fd())?;
            (pid, Guard::Lifeline { _dismissed_on_drop: lifeline })
        };
        Ok(Self {
            id,
            leader,
            guard,
            reports,
            status: None,
            kill_at: None,
            sweep: None,
            cleared: None,
        })
    }

    pub(super) fn readable(&self) -> Option<BorrowedFd<'_>> {
        self.reports.fd()
    }

    pub(super) fn writable(&self) -> Option<BorrowedFd<'_>> {
        match &self.guard {
            Guard::Keeper(orders) => orders.pending(),
            Guard::Lifeline { .. } => None,
        }
    }

    /// The time after which [`advance`](Self::advance) has work even if no descriptor is ready.
    pub(super) fn pause(&self) -> Option<Duration> {
        self.sweep.as_ref().map(Sweep::pause)
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.kill_at.is_some()
    }

    pub(super) fn is_over(&self) -> bool {
        self.cleared.is_some()
    }

    /// Begins to stop every process, if that has not begun.
    pub(super) fn stop(&mut self) {
        if self.kill_at.is_none() {
            self.kill_at = Some(Instant::now() + GRACE);
            self.order(keeper::STOP);
        }
    }

    /// Stops every process without a grace period.
    pub(super) fn kill(&mut self) {
        let now = Instant::now();
        if self.kill_at.is_none_or(|kill_at| kill_at > now) {
            self.kill_at = Some(now);
            self.order(keeper::KILL);
            if let Some(sweep) = &mut self.sweep {
                sweep.hurry(Duration::ZERO);
            }
        }
    }

    fn order(&mut self, order: u8) {
        if let Guard::Keeper(orders) = &mut self.guard {
            orders.send(&[order]);
        }
    }

    fn has_keeper(&self) -> bool {
        matches!(self.guard, Guard::Keeper(_)) && self.reports.fd().is_some()
    }

    /// Wakes the keeper, in case the job has sent it SIGSTOP.
    pub(super) fn nudge(&self) {
        if self.has_keeper() {
            let _ = kill_process(self.leader, Signal::CONT);
        }
    }

    /// Takes in what has been reported. The end of the program begins the stopping of the rest.
    pub(super) fn listen(&mut self) {
        if let Guard::Keeper(orders) = &mut self.guard {
            orders.advance();
        }
        let mut buffer = [0; 128];
        let lines = String::from_utf8_lossy(self.reports.read(&mut buffer));
        for report in lines.lines().filter_map(Report::parse) {
            match report {
                Report::Gone => self.cleared = Some(Ok(())),
                status => self.status = Some(status),
            }
        }
        if self.status.is_some() || self.reports.fd().is_none() {
            self.stop();
        }
    }

    /// Carries on with the stopping, where that is the host's to do.
    pub(super) fn advance(&mut self) {
        let Some(kill_at) = self.kill_at else { return };
        if self.is_over() || (self.has_keeper() && kill_at.elapsed() < KEEPER_PATIENCE) {
            return;
        }
        let begin = || Sweep::new(Family::traced(self.id, self.leader), self.leader, kill_at);
        self.cleared = match self.sweep.get_or_insert_with(begin).step() {
            Progress::Working => None,
            Progress::Empty => Some(Ok(())),
            Progress::Stuck(pids) => Some(Err(pids)),
        };
    }

    /// What became of the program, if that is known; or the processes that are left.
    pub(super) fn finish(self) -> Result<Option<Report>, Vec<i32>> {
        if let Some(Err(pids)) = self.cleared {
            let _ = waitpid(Some(self.leader), WaitOptions::NOHANG);
            return Err(pids);
        }
        // A process that has become another user's can be hidden, and so still be running.
        if kill_process(self.leader, Signal::CONT) == Err(rustix::io::Errno::PERM)
            && self.status.is_none()
        {
            return Err(vec![self.leader.as_raw_pid()]);
        }
        direct::reap(self.leader);
        Ok(self.status)
    }
}
