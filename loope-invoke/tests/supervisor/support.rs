//! What the cases share.

use std::io;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use loope_invoke::process::{Captured, Finished, Flow, Job, ProcessError, Supervisor, Watcher};
use rustix::process::{Pid, WaitId, WaitIdOptions, test_kill_process, waitid};

pub(crate) const GRACE: Duration = Duration::from_secs(3);
/// Far more than anything here needs; it turns a hang into a failure.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);
pub(crate) const SOON: Option<Duration> = Some(Duration::from_millis(300));

pub(crate) type Case = (&'static str, fn(&Host));

/// Lists cases with their names.
macro_rules! cases {
    ($list:ident: $($case:ident),* $(,)?) => {
        pub(crate) const $list: &[crate::support::Case] = &[$((stringify!($case), $case)),*];
    };
}
pub(crate) use cases;

pub(crate) struct Host {
    pub(crate) supervisor: Supervisor,
    pub(crate) name: &'static str,
    /// Whether this process has the signal settings of `programs::make_awkward`.
    pub(crate) awkward: bool,
}

impl Host {
    pub(crate) fn has_keeper(&self) -> bool {
        self.name == "keeper"
    }

    pub(crate) fn capture(&self, job: Job) -> Captured {
        self.supervisor.capture(job, 1 << 26).unwrap()
    }

    /// Runs `job`, and asks `decide` after each chunk with all of its standard output so far.
    pub(crate) fn watch(
        &self,
        job: Job,
        decide: impl FnMut(&str) -> io::Result<Flow>,
    ) -> (Result<Finished, ProcessError>, String) {
        let mut watcher = Transcript { text: String::new(), decide };
        (self.supervisor.run(job, &mut watcher), watcher.text)
    }

    /// Runs `job`, and stops it once it has printed `ready`.
    pub(crate) fn stop_when_ready(&self, job: Job) -> (Finished, String) {
        let decide =
            |text: &str| Ok(if text.contains("ready") { Flow::Stop } else { Flow::Continue });
        let (result, text) = self.watch(job, decide);
        (result.unwrap(), text)
    }
}

struct Transcript<Decide> {
    text: String,
    decide: Decide,
}

impl<Decide: FnMut(&str) -> io::Result<Flow>> Watcher for Transcript<Decide> {
    fn stdout(&mut self, bytes: &[u8]) -> io::Result<Flow> {
        self.text.push_str(&String::from_utf8_lossy(bytes));
        (self.decide)(&self.text)
    }

    fn stderr(&mut self, _: &[u8]) -> io::Result<Flow> {
        Ok(Flow::Continue)
    }
}

/// A shell script, in which `"$0" program NAME` runs one of `programs`.
pub(crate) fn sh(script: &str) -> Job {
    Job::new("sh")
        .args(["-c", script])
        .arg(std::env::current_exe().unwrap())
        .timeout(Some(PATIENCE))
}

pub(crate) fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

/// The numbers in a job's output.
pub(crate) fn pids(text: &str) -> Vec<Pid> {
    text.split_whitespace().filter_map(|word| Pid::from_raw(word.parse().ok()?)).collect()
}

/// The state letter of a process, where there is a `/proc`.
pub(crate) fn state(pid: Pid) -> Option<char> {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_pid())).ok()?;
    stat.rsplit_once(") ")?.1.chars().next()
}

pub(crate) fn is_alive(pid: Pid) -> bool {
    !matches!(state(pid), Some('Z' | 'X')) && test_kill_process(pid).is_ok()
}

#[track_caller]
pub(crate) fn assert_gone(text: &str, count: usize) {
    let mut pids = pids(text);
    assert_eq!(pids.len(), count, "{text}");
    pids.retain(|&pid| is_alive(pid));
    assert_eq!(pids, []);
}

#[track_caller]
pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "the condition never came true");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether this process has any child, live or zombie.
pub(crate) fn has_children() -> bool {
    waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT)
        .is_ok()
}

/// A child of the host that is no part of any job.
pub(crate) struct Bystander(pub(crate) Child);

impl Bystander {
    pub(crate) fn start() -> Self {
        Self(Command::new("sleep").arg("600").spawn().unwrap())
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_child(&self.0)
    }
}

impl Drop for Bystander {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
