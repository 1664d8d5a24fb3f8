//! Linux's table of processes.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::time::{Duration, Instant};

use loope_core::project::FirstProcess;
use rustix::process::{Pid, Signal, getpid, kill_process};

use super::table::{Entry, Identity};

/// A process that forks and exits during a scan hides its child from that listing.
const LISTINGS: usize = 4;
/// How long a process in the middle of `exec` may take to show its environment.
const EXEC_PATIENCE: Duration = Duration::from_millis(200);
const KERNEL_THREAD: u64 = 0x0020_0000;

/// Whether `/proc` is there and numbers processes as this process does. One that was mounted for
/// another PID namespace does not, and acting on it would hit strangers.
pub(super) fn is_usable() -> bool {
    let shown = fs::read_link("/proc/self").ok().and_then(|link| link.to_str()?.parse().ok());
    cfg!(target_os = "linux") && shown == Some(std::process::id())
}

struct Stat {
    entry: Entry,
    /// Neither a zombie nor a kernel thread.
    runs: bool,
    /// False during `exec` and exit.
    has_image: bool,
}

fn parse_stat(pid: i32, text: &[u8]) -> Option<Stat> {
    // The name before the fields may hold anything, spaces and parentheses included.
    let after_name = &text[text.iter().rposition(|&byte| byte == b')')? + 1..];
    let fields: Vec<_> =
        str::from_utf8(after_name).ok()?.split_ascii_whitespace().take(24).collect();
    // Numbered as in proc_pid_stat(5).
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    // A process whose first thread has ended shows as a zombie while the others run.
    let zombie = matches!(*fields.first()?, "Z" | "X") && field(20)? <= 1;
    let entry = Entry {
        identity: Identity { pid, started: field(22)? },
        parent: field(4)?.try_into().ok()?,
        session: field(6)?.try_into().ok()?,
        marked: false,
    };
    Some(Stat {
        entry,
        runs: !zombie && field(9)? & KERNEL_THREAD == 0,
        has_image: field(26)? != 0,
    })
}

fn stat(pid: i32) -> Option<Stat> {
    let mut text = [0; 1024];
    let count = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut text).ok()?;
    parse_stat(pid, &text[..count])
}

/// When a process started, in the unit of [`Identity::started`].
pub(super) fn started(pid: Pid) -> Option<u64> {
    Some(stat(pid.as_raw_pid())?.entry.identity.started)
}

/// The live processes that started at or after `since`.
pub(super) fn table(since: u64, mut is_marked: impl FnMut(Entry) -> bool) -> Option<Vec<Entry>> {
    let (mut listed, mut entries) = (HashSet::new(), Vec::new());
    for _ in 0..LISTINGS {
        let names = fs::read_dir("/proc").ok()?.flatten().map(|entry| entry.file_name());
        let pids = names.filter_map(|name| name.to_str()?.parse().ok());
        let new: Vec<i32> = pids.filter(|&pid| listed.insert(pid)).collect();
        if new.is_empty() {
            break;
        }
        let live = new.into_iter().filter_map(stat).filter(|stat| stat.runs).map(|stat| stat.entry);
        let recent = live.filter(|entry| entry.identity.started >= since);
        entries.extend(recent.map(|entry| Entry { marked: is_marked(entry), ..entry }));
    }
    Some(entries)
}

/// The environment that a process started with: empty if it is not ours to see, and `None` while
/// it is in the middle of `exec` or exit. Reading it can block on that process.
pub(super) fn environment(pid: i32) -> Option<Vec<u8>> {
    let read = || fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    Some(read()).filter(|text| !text.is_empty()).or_else(|| (!is_changing(pid)).then(read))
}

fn is_changing(pid: i32) -> bool {
    stat(pid).is_some_and(|stat| stat.runs && !stat.has_image)
}

/// Waits briefly for these processes to get through `exec` or exit.
pub(super) fn await_settled(pids: &[i32]) {
    let began = Instant::now();
    while pids.iter().copied().any(is_changing) && began.elapsed() < EXEC_PATIENCE {
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// The soft limit on file locks, in which a keeper leaves its job's id.
pub(super) fn lock_limit(pid: i32) -> Option<u64> {
    let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
    let values = limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?;
    values.split_ascii_whitespace().next()?.parse().ok()
}

/// Signals a process, unless its id has passed to another.
pub(super) fn signal(process: Identity, signal: Signal) {
    let Some(pid) = Pid::from_raw(process.pid) else { return };
    // Opened before the check, the descriptor can only mean the process that passes it.
    #[cfg(target_os = "linux")]
    let handle = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty());
    if started(pid) != Some(process.started) {
        return;
    }
    #[cfg(target_os = "linux")]
    if let Ok(handle) = handle
        && let Ok(()) | Err(rustix::io::Errno::SRCH) =
            rustix::process::pidfd_send_signal(handle, signal)
    {
        return;
    }
    let _ = kill_process(pid, signal);
}

/// This process's ancestors, nearest first.
fn ancestors() -> impl Iterator<Item = i32> {
    let parent = |&pid: &i32| Some(stat(pid)?.entry.parent);
    let own = is_usable().then(|| getpid().as_raw_pid());
    let mut seen = HashSet::new();
    std::iter::successors(own, parent).skip(1).take_while(move |&pid| seen.insert(pid))
}

/// The command lines of this process's ancestors, nearest first, as `/proc` separates them.
pub(super) fn ancestors_arguments() -> Vec<Vec<u8>> {
    ancestors().filter_map(|pid| fs::read(format!("/proc/{pid}/cmdline")).ok()).collect()
}

/// Process 1 of this PID namespace.
pub(super) fn first_process() -> Option<FirstProcess> {
    if !is_usable() {
        return None;
    }
    let own = getpid().as_raw_pid();
    let arguments = fs::read("/proc/1/cmdline").ok()?;
    let program = arguments.split(|&byte| byte == 0).next()?;
    let name = program.rsplit(|&byte| byte == b'/').next()?;
    Some(FirstProcess {
        name: String::from_utf8_lossy(name).into(),
        is_this_one: own == 1,
        shares_the_session: stat(1)?.entry.session == stat(own)?.entry.session,
    })
}

/// The processes that may adopt an orphan from below this one.
pub(super) fn adopters() -> HashSet<i32> {
    #[cfg(target_os = "linux")]
    let adopts = rustix::process::child_subreaper() != Ok(None);
    #[cfg(not(target_os = "linux"))]
    let adopts = false;
    ancestors().chain([1]).chain(adopts.then(|| getpid().as_raw_pid())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(name: &str, state: &str, threads: u32) -> String {
        format!(
            "7 ({name}) {state} 5 7 6 0 -1 4194304 0 0 0 0 0 0 0 0 20 0 {threads} 0 900 1 1 1 4096 8192"
        )
    }

    #[test]
    fn a_name_cannot_pose_as_the_fields() {
        let entry = parse_stat(7, line("a) Z 1 1 1 (b", "S", 1).as_bytes()).unwrap().entry;
        assert_eq!((entry.parent, entry.session, entry.identity.started), (5, 6, 900));
    }

    #[test]
    fn a_zombie_with_other_threads_still_runs() {
        assert!(!parse_stat(7, line("a", "Z", 1).as_bytes()).unwrap().runs);
        assert!(parse_stat(7, line("a", "Z", 2).as_bytes()).unwrap().runs);
    }
}
