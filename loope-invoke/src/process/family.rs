//! Deciding which processes belong to a job.

use std::collections::HashSet;

use rustix::process::{Pid, Signal, getpid, kill_process};

use super::table::{Entry, Identity};
use super::{marker, procfs, ps};

impl Identity {
    pub(super) fn signal(self, signal: Signal) {
        if cfg!(target_os = "linux") {
            procfs::signal(self, signal);
        } else if let Some(pid) = Pid::from_raw(self.pid) {
            let _ = kill_process(pid, signal);
        }
    }
}

pub(super) enum Family {
    /// Everything below this process, which is a keeper.
    Adopted,
    /// What can be traced to a job from outside.
    Traced(Trace),
}

#[derive(Default)]
pub(super) struct Trace {
    id: u64,
    /// Forgotten once it is empty, since its number can then be used again.
    session: Option<i32>,
    /// No process of the job is older.
    since: u64,
    /// Members stay members when their parents die.
    known: HashSet<Identity>,
    adopters: Option<HashSet<i32>>,
    /// Looked at once, and found without the mark.
    unmarked: HashSet<Identity>,
}

impl Family {
    /// The job with this id, whose session `leader` began.
    pub(super) fn traced(id: u64, leader: Pid) -> Self {
        let since = procfs::started(leader).unwrap_or(0);
        Self::Traced(Trace { id, session: Some(leader.as_raw_pid()), since, ..Trace::default() })
    }

    /// The live members, or `None` if the system does not show its processes.
    pub(super) fn members(&mut self) -> Option<Vec<Entry>> {
        match self {
            Self::Adopted => {
                let own = getpid().as_raw_pid();
                Some(with_descendants(procfs::table(0, |_| false)?, |entry| entry.parent == own))
            }
            Self::Traced(trace) => trace.members(),
        }
    }
}

impl Trace {
    fn members(&mut self) -> Option<Vec<Entry>> {
        let mut undecided = Vec::new();
        let members = self.scan(&mut undecided)?;
        if !members.is_empty() || undecided.is_empty() {
            return Some(members);
        }
        procfs::await_settled(&undecided);
        self.scan(&mut undecided)
    }

    /// Adds to `undecided` the processes whose mark cannot be read just now.
    fn scan(&mut self, undecided: &mut Vec<i32>) -> Option<Vec<Entry>> {
        let is_marked = |Entry { identity: process, parent, .. }| {
            // Only an orphan needs its mark read; the others are found through their parents.
            if !self.adopters.get_or_insert_with(procfs::adopters).contains(&parent)
                || self.unmarked.contains(&process)
            {
                return false;
            }
            let Some(environment) = procfs::environment(process.pid) else {
                undecided.push(process.pid);
                return false;
            };
            let marked = marker::is_in(&environment, self.id)
                || procfs::lock_limit(process.pid) == Some(self.id);
            if !marked {
                self.unmarked.insert(process);
            }
            marked
        };
        let mut table = match procfs::is_usable() {
            true => procfs::table(self.since, is_marked)?,
            // There, `ps` reads the same unusable `/proc`.
            false if cfg!(target_os = "linux") => return None,
            false => ps::table(self.id)?,
        };
        let own = getpid().as_raw_pid();
        table.retain(|entry| entry.identity.pid != own);
        Some(self.select(table))
    }

    fn select(&mut self, table: Vec<Entry>) -> Vec<Entry> {
        self.session = self.session.filter(|&id| table.iter().any(|entry| entry.session == id));
        let members = with_descendants(table, |entry| {
            entry.marked
                || Some(entry.session) == self.session
                || self.known.contains(&entry.identity)
        });
        self.known = members.iter().map(|entry| entry.identity).collect();
        members
    }
}

/// The entries that are roots or descend from one, parents before their children: a shell that
/// saw its command die first would go on to the next.
fn with_descendants(table: Vec<Entry>, is_root: impl Fn(&Entry) -> bool) -> Vec<Entry> {
    let (mut members, mut others): (Vec<_>, Vec<_>) = table.into_iter().partition(is_root);
    let mut pids: HashSet<_> = members.iter().map(|entry| entry.identity.pid).collect();
    members.sort_by_key(|entry| pids.contains(&entry.parent));
    loop {
        let children: Vec<_> =
            others.extract_if(.., |entry| pids.contains(&entry.parent)).collect();
        if children.is_empty() {
            return members;
        }
        pids.extend(children.iter().map(|entry| entry.identity.pid));
        members.extend(children);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(pid: i32, parent: i32, session: i32) -> Entry {
        Entry { identity: Identity { pid, started: 1 }, parent, session, marked: false }
    }

    fn trace_of_session(session: i32) -> Trace {
        Trace { session: Some(session), ..Trace::default() }
    }

    fn select(trace: &mut Trace, table: &[Entry]) -> Vec<i32> {
        trace.select(table.to_vec()).iter().map(|entry| entry.identity.pid).collect()
    }

    #[test]
    fn members_are_found_by_session_mark_and_descent() {
        let marked = Entry { marked: true, ..entry(30, 1, 30) };
        let table = [
            entry(5, 1, 5),
            entry(9, 11, 9),
            entry(10, 5, 10),
            entry(11, 10, 11),
            entry(20, 5, 20),
            marked,
        ];
        assert_eq!(select(&mut trace_of_session(10), &table), [10, 30, 11, 9]);
    }

    #[test]
    fn an_orphan_stays_a_member_but_the_next_holder_of_its_id_is_none() {
        let mut trace = trace_of_session(10);
        assert_eq!(select(&mut trace, &[entry(10, 5, 10), entry(11, 10, 11)]), [10, 11]);
        assert_eq!(select(&mut trace, &[entry(11, 1, 11)]), [11]);
        let reused = |pid| Entry { identity: Identity { pid, started: 2 }, ..entry(pid, 1, pid) };
        assert_eq!(select(&mut trace, &[reused(10), reused(11)]), [0; 0]);
    }
}
