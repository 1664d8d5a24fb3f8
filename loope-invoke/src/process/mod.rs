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
mod confinement;
mod deadlines;
mod detached;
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
mod table;
mod watch;

use std::time::Duration;

pub use cancel::Cancel;
pub use capture::Captured;
pub(crate) use confinement::can_close_sockets;
#[doc(hidden)]
pub use detached::Detached;
pub use job::Job;
pub use outcome::{Ending, Finished, Flow, ProcessError, Watcher};
pub use sys::ignores_hangups;

/// The labels of the jobs that this process runs inside, outermost first.
///
/// They come from the environment and, on Linux, from the keepers among this process's ancestors,
/// which clearing the environment does not hide.
#[doc(hidden)]
pub fn enclosing_labels() -> Vec<String> {
    let ancestors = procfs::ancestors_arguments();
    marker::labels(ancestors.iter().rev().filter_map(|arguments| keeper::chain_in(arguments)))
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
