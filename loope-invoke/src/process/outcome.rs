//! What a job says, how it ended, or why it could not be run.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use loope_core::host::Exit;

/// Receives a job's output as it arrives, in chunks of any size.
///
/// It is called on the thread that called [`Supervisor::run`](super::Supervisor::run), and no deadline is served while it
/// runs, so it must not block. After an error or a panic it is not called again.
pub trait Watcher {
    /// Takes the next bytes of standard output.
    fn stdout(&mut self, bytes: &[u8]) -> io::Result<Flow>;
    /// Takes the next bytes of standard error.
    fn stderr(&mut self, bytes: &[u8]) -> io::Result<Flow>;
    /// The bytes to give a job that [converses](super::Job::converse), after the latest output. They
    /// are kept in memory until the job ends.
    fn reply(&mut self) -> Vec<u8> {
        Vec::new()
    }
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

/// A job that has ended and left no process behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finished {
    /// What ended it.
    pub ending: Ending,
    /// From its start until its last process was gone.
    pub elapsed: Duration,
}

impl Finished {
    /// The exit code, if the program exited by itself.
    pub fn code(&self) -> Option<i32> {
        match self.ending {
            Ending::Exited(code) => Some(code),
            _ => None,
        }
    }

    /// Whether the program exited by itself with code 0.
    pub fn success(&self) -> bool {
        self.code() == Some(0)
    }
}

/// What ended a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The program exited with this code.
    Exited(i32),
    /// The program died of this signal, which the supervisor did not send.
    Signalled(i32),
    /// It ran past its timeout.
    TimedOut,
    /// It was silent for its idle timeout.
    Idle,
    /// It wrote more than its limit; the rest was dropped.
    OutputLimit,
    /// It had answered, and did not exit within 5 s or before one of its timeouts.
    Lingered,
    /// The watcher asked to stop it.
    Stopped,
    /// Its [`Cancel`](super::Cancel) was used.
    Cancelled,
}

impl Ending {
    /// The same, for `loope-core` to say what it means.
    pub(crate) fn exit(self) -> Exit {
        match self {
            Self::Exited(code) => Exit::Code(code),
            Self::Signalled(signal) => Exit::Signal(signal),
            Self::TimedOut => Exit::TimedOut,
            Self::Idle => Exit::Idle,
            Self::OutputLimit => Exit::OutputLimit,
            Self::Lingered | Self::Stopped => Exit::Stopped,
            Self::Cancelled => Exit::Cancelled,
        }
    }
}

/// Why a job has no [`Ending`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProcessError {
    /// The program was not found, or the system refused to start it.
    #[error("cannot start `{program}`: {source}")]
    #[non_exhaustive]
    CannotStart {
        /// The program, as the job names it.
        program: String,
        /// [`io::ErrorKind::NotFound`] if there is no such program.
        source: io::Error,
    },
    /// The job's working folder is missing or cannot be entered.
    #[error("cannot work in {}: {source}", dir.display())]
    #[non_exhaustive]
    CannotEnter {
        /// The folder.
        dir: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// The watcher failed, on a full disk for example. The processes were stopped first.
    #[error("cannot record the output: {0}")]
    Output(#[source] io::Error),
    /// Something killed the process that was waiting for the program, or took its exit status.
    /// The job's processes were stopped.
    #[error(
        "cannot tell how `{program}` ended: the process that waited for it was interfered with"
    )]
    #[non_exhaustive]
    StatusLost {
        /// The program, as the job names it.
        program: String,
    },
    /// A process outlived SIGKILL: it belongs to another user, or is stuck in the kernel.
    #[error("`{program}` left processes that cannot be killed: {pids:?}")]
    #[non_exhaustive]
    Unkillable {
        /// The program, as the job names it.
        program: String,
        /// The survivors, where the system shows them.
        pids: Vec<i32>,
    },
}
