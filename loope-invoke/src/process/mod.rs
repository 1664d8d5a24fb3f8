//! The supervisor: runs a program within its deadlines and stops everything that it started.
//!
//! ```
//! use loope_invoke::process::{Job, Supervisor};
//! use std::time::Duration;
//!
//! let job = Job::new("sh")
//!     .args(["-c", "sleep 600 & echo started"])
//!     .timeout(Some(Duration::from_secs(60)));
//! let captured = Supervisor::new().capture(job, 1024)?;
//! assert!(captured.finished.success());
//! assert_eq!(captured.stdout, b"started\n"); // and the `sleep` is gone
//! # Ok::<(), loope_invoke::process::ProcessError>(())
//! ```

mod cancel;
mod capture;
mod deadlines;
mod direct;
mod family;
mod job;
mod keeper;
mod launch;
mod marker;
mod outcome;
mod pipes;
mod procfs;
mod ps;
mod report;
mod running;
mod sweep;
mod sys;
mod watch;

use std::io;
use std::time::Duration;

pub use cancel::Cancel;
pub use capture::Captured;
pub use job::Job;
pub use marker::enclosing_labels;
pub use outcome::{Ending, Finished, ProcessError};
pub use sys::ignores_hangups;

/// Receives a job's output as it arrives, in chunks of any size.
///
/// It is called on the thread that called [`Supervisor::run`], and no deadline is served while it
/// runs, so it must not block. After an error or a panic it is not called again.
pub trait Watcher {
    /// Takes the next bytes of standard output.
    fn stdout(&mut self, bytes: &[u8]) -> io::Result<Flow>;
    /// Takes the next bytes of standard error.
    fn stderr(&mut self, bytes: &[u8]) -> io::Result<Flow>;
}

/// What a [`Watcher`] makes of the output so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// The job is still at work.
    Continue,
    /// The job has said all that matters. While this is the latest value, from either stream, the
    /// job has 5 s from when it first became so to exit, and then ends as [`Ending::Lingered`].
    Answered,
    /// End the job now, as [`Ending::Stopped`].
    Stop,
}

/// Runs [`Job`]s, any number at once, from any thread.
///
/// It installs no signal handler and changes nothing in the process that uses it.
#[derive(Clone, Debug, Default)]
pub struct Supervisor {
    keeper: bool,
}

impl Supervisor {
    /// A supervisor that never re-executes this program.
    ///
    /// It finds a job's processes by session, ancestry and a mark in their environment, so it
    /// misses a daemon that sheds all three. [`Supervisor::with_keeper`] does not.
    pub fn new() -> Self {
        Self::default()
    }

    /// A supervisor that runs each job under a keeper: a copy of this program that adopts the
    /// job's orphans, and stops them even if this process is killed.
    ///
    /// Call it first thing in `main`. In a copy that was started as a keeper, it does that work
    /// and never returns. Keepers need Linux and `/proc`; elsewhere this is [`Supervisor::new`].
    pub fn with_keeper() -> Self {
        keeper::serve_if_asked();
        Self { keeper: procfs::is_usable() }
    }

    /// Runs `job` to its end, and returns once every process that it started is gone.
    ///
    /// A panic in `watcher` carries on from here, after the processes are gone.
    pub fn run(&self, job: Job, watcher: &mut dyn Watcher) -> Result<Finished, ProcessError> {
        if job.cancel.is_cancelled() {
            return Ok(Finished { ending: Ending::Cancelled, elapsed: Duration::ZERO });
        }
        watch::run(job, self.keeper, watcher)
    }

    /// Runs `job` and keeps its standard output, and the last 64 KiB of its standard error.
    ///
    /// More than `limit_bytes` of standard output ends it as [`Ending::OutputLimit`].
    pub fn capture(&self, job: Job, limit_bytes: usize) -> Result<Captured, ProcessError> {
        let mut collector = capture::Collector::new(limit_bytes);
        let finished = self.run(job, &mut collector)?;
        Ok(collector.finish(finished))
    }
}
