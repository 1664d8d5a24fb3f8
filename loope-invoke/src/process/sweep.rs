//! Stopping a job's processes: SIGTERM, a grace period, SIGKILL. It never blocks, so that its
//! caller can keep reading their output.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitOptions, kill_process_group, test_kill_process_group, waitpid,
};

use super::family::Family;
use super::table::{Entry, Identity};

pub(super) const GRACE: Duration = Duration::from_secs(3);
/// How long processes may take to die of SIGKILL; a large one needs seconds to free its memory.
const KILL_PATIENCE: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(40);

pub(super) enum Progress {
    /// No process is in sight.
    Empty,
    Working,
    /// These have outlived SIGKILL for too long.
    Stuck(Vec<i32>),
}

pub(super) struct Sweep {
    family: Family,
    /// The program's process group: all that can be reached where processes cannot be listed.
    group: Pid,
    kill_at: Instant,
    first_killed: Option<Instant>,
    /// `None` until the first step.
    warned: Option<HashSet<Identity>>,
    pause: Duration,
    next_step: Instant,
}

impl Sweep {
    pub(super) fn new(family: Family, group: Pid, kill_at: Instant) -> Self {
        let next_step = Instant::now();
        Self {
            family,
            group,
            kill_at,
            first_killed: None,
            warned: None,
            pause: FIRST_PAUSE,
            next_step,
        }
    }

    /// Cuts what is left of the grace period to at most `grace`.
    pub(super) fn hurry(&mut self, grace: Duration) {
        let kill_at = Instant::now() + grace;
        if kill_at < self.kill_at {
            (self.kill_at, self.next_step) = (kill_at, self.next_step.min(kill_at));
        }
    }

    /// The time until the next step has something to do.
    pub(super) fn pause(&self) -> Duration {
        self.next_step.saturating_duration_since(Instant::now())
    }

    pub(super) fn step(&mut self) -> Progress {
        let now = Instant::now();
        if now < self.next_step {
            return Progress::Working;
        }
        if now >= self.kill_at && self.first_killed.is_none() {
            (self.first_killed, self.pause) = (Some(now), FIRST_PAUSE);
        }
        let members = self.family.members();
        let any = match &members {
            Some(members) => self.signal_members(members),
            None => self.signal_group(),
        };
        self.warned.get_or_insert_default();
        self.next_step = Instant::now() + self.pause;
        if self.first_killed.is_none() {
            self.next_step = self.next_step.min(self.kill_at);
        }
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        if !any {
            Progress::Empty
        } else if self.is_out_of_patience() {
            Progress::Stuck(members.iter().flatten().map(|entry| entry.identity.pid).collect())
        } else {
            Progress::Working
        }
    }

    pub(super) fn is_out_of_patience(&self) -> bool {
        self.first_killed.is_some_and(|since| since.elapsed() > KILL_PATIENCE)
    }

    fn signal_members(&mut self, members: &[Entry]) -> bool {
        let first = self.warned.is_none();
        let warned = self.warned.get_or_insert_default();
        let pids: HashSet<_> = members.iter().map(|entry| entry.identity.pid).collect();
        for member in members {
            // What a process starts in order to clean up is left alone while that process lives.
            let is_cleaning_up = !first && pids.contains(&member.parent);
            if self.first_killed.is_some() {
                member.identity.signal(Signal::KILL);
            } else if !is_cleaning_up && warned.insert(member.identity) {
                member.identity.signal(Signal::TERM);
                member.identity.signal(Signal::CONT);
            }
        }
        !members.is_empty()
    }

    fn signal_group(&self) -> bool {
        if self.first_killed.is_some() {
            let _ = kill_process_group(self.group, Signal::KILL);
        } else if self.warned.is_none() {
            let _ = kill_process_group(self.group, Signal::TERM);
            let _ = kill_process_group(self.group, Signal::CONT);
        }
        // A keeper reaps for itself. Elsewhere the leader's zombie would keep the group in being.
        if matches!(self.family, Family::Traced(_)) {
            let _ = waitpid(Some(self.group), WaitOptions::NOHANG);
        }
        test_kill_process_group(self.group).is_ok()
    }
}
